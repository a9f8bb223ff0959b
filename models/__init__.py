"""Torch modules, one model a file. Nothing here reads or writes a file."""
