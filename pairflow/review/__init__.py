"""The page on which somebody labels real questions, and keeps the entries up to date."""
