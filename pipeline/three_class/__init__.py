"""Builds the 3-class answer sets by retrieval."""
