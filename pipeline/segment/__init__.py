"""Cuts each distinct text into words."""
