"""Takes a trained run from its scores to an export or to production."""
