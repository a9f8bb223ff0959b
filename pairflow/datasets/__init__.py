"""Brings a user's rows into a project, keeps them, and takes them out."""
