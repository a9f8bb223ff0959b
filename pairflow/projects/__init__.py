"""Makes and upgrades a project, and writes its params.yaml and dvc.yaml."""
