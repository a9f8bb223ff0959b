"""This reads users' files in four steps: formats, importers, detection and layouts."""
