"""The stages, and all that they need to turn files into files."""
