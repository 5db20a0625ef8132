"""What a benchmark is to run: plans, presets, splits and cells."""
