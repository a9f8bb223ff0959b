"""Trains a run's model, once for each seed."""
