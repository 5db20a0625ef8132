"""The Datasets page and its health report."""
