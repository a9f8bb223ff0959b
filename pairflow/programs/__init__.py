"""Installs and runs the optional outside programs: OpenSearch and AllenNLP."""
