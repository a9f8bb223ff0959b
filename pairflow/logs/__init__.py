"""The log of the questions that a service was asked."""
