"""Readers turn users' files and public corpora into rows that know their source line."""
