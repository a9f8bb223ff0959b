"""The semantic role tagger."""
