"""Serving the dashboard, and who gets in. Knows no page."""
