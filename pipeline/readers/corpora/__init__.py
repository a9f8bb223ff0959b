"""Each source has a module here, with an `ORIGIN` and a `read(files)` that returns a Corpus."""
