"""Finds where a text went in a project, and removes it from there."""
