"""The contract that a model keeps, what more it may offer, and what is recorded of it."""
