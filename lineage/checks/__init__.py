"""The check of a result, which everything that states or ships a score calls."""
