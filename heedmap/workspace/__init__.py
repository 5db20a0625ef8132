"""What a user keeps: datasets and models, and what may be done to them."""
