"""Models built on a pretrained transformer: a text is cut into windows, and a network joins their vectors."""
