"""Choosing a model, a dataset, a document or a file."""
