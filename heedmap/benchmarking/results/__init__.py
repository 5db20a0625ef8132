"""Stored results, their ranking and their tables."""
