"""Changes params.yaml, and writes what follows from it there, in dvc.yaml and in wiring.yaml."""
