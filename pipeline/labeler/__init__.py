"""The semantic role labeler: word pieces, decoding, scoring, and its files."""
