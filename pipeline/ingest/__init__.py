"""Reads a source's labelled pairs into one table."""
