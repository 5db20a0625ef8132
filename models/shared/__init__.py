"""What families of several kinds use."""
