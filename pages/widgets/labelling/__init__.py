"""Mending labels on a page."""
