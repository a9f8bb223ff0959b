"""The stages: plain functions from files to files."""
