"""Prefect flows over the graph that dvc.yaml defines. DVC alone decides what is stale."""
