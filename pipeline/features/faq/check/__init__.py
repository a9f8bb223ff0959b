"""The near-miss check: whether a question only looks like the entry that ranks first."""
