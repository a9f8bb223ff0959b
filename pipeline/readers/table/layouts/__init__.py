"""Layouts turn a table into records, as its reading says. They guess nothing about the table."""
