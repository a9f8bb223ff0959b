"""Formats turn the bytes of a file into a grid of text cells, and give the cells no meaning."""
