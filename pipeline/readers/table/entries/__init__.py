"""A FAQ's rows as entries, whose ids outlast changes of its files."""
