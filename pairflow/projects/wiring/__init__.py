"""Writes the parts of params.yaml and dvc.yaml that follow from the rest."""
