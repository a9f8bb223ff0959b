"""Reads PropBank frames on the English Web Treebank, to train the labeler on."""
