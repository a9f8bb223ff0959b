"""This package finds source files, checks them, and reads them line by line."""
