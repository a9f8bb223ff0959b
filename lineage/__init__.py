"""Reads git, dvc.lock and receipts: where an artifact came from, and whether that is true."""
