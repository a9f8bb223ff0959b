"""Merges the installed release into a project."""
