"""A grid of datasets, models, folds and seeds: planning it, running its cells, and ranking the results."""
