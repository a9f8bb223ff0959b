"""The two kinds of run, pairs and FAQ. All that differs between them outside the stages is here."""
