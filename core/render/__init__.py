"""Explanations for people and programs: reports, exports and shared wording."""
