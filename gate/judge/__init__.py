"""Judges: a case and rules in, verified verdicts out."""
