"""Looking for faults: a model's shortcuts, and a dataset's wrong labels."""
