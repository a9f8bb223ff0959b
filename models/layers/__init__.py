"""Layers that the models share. None lets padding reach a real position."""
