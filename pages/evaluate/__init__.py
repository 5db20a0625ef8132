"""The Evaluate page and its views."""
