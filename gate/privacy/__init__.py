"""Redaction for what is published, and masking for what is sent to a model."""
