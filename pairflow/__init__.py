"""pairflow: a reproducible pipeline for text matching."""
