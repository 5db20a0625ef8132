"""The dashboard: a file or a package for each page."""
