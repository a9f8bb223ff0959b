"""The service answers over HTTP with a trained model."""
