"""Datasets whose rows come from a database or an address."""
