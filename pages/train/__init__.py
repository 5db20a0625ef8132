"""The Train page and its form."""
