"""A text as words and sentences, and deletions from it."""
