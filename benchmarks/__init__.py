"""Measurements behind the figures in the docs. Run them from the project root: `python -m benchmarks.NAME`."""
