"""The side-by-side heatmaps, and striking words out of them."""
