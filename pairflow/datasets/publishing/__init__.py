"""A dataset as a folder that other tools open, with its card and its terms."""
