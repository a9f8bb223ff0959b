"""Reads the segment stage's tables."""

import sys
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.core.tables import read_about, read_table


def tokens_path(dataset: str) -> Path:
    return Path(f"data/tokens/{dataset}.parquet")


def read_words(dataset: str) -> dict[str, list[str]]:
    """Each distinct text's words."""
    words = {}
    for batch in read_table(tokens_path(dataset), "tokens").to_batches(10_000):
        for text, row in zip(batch["text"].to_pylist(), batch["words"].to_pylist(), strict=True):
            words[text] = list(map(sys.intern, row))
    return words


def require_english(dataset: str, feature: str) -> None:
    if (language := read_about(tokens_path(dataset), "tokens")["language"]) != "en":
        raise UserError(
            f"{feature} exist for English only, and {dataset} is in '{language}'. "
            "Remove it from that section of params.yaml."
        )
