"""The log keeps the questions that a service was asked."""
