"""Explaining a text with any model, and testing the methods over a dataset."""
