"""Counts, topics and paragraph vectors under a linear SVM."""
