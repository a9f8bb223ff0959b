"""Device choice, batching and optimisation, shared by the trainer and the labeler."""
