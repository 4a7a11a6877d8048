"""Layouts of one result. A report decides nothing."""
