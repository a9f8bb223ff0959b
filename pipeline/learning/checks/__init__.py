"""The checks that a dataset must pass before anything is trained on it."""
