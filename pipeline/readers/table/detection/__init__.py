"""Detection guesses how a grid is to be read. Its result is a `Reading`, which is plain data."""
