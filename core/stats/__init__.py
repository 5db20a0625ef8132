"""Scores, splits, intervals and tests: arrays in, numbers out."""
