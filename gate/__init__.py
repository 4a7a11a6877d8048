"""A compliance gate for LLM applications."""
