"""Models over many texts: scores, mistakes, comparisons and predictions."""
