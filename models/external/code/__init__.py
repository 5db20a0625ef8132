"""Models that are Python objects: functions and pipelines."""
