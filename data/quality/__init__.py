"""What may be wrong with a dataset: its health, giveaways and boilerplate."""
