"""The vector of each answer, part and question, from the untrained and the tuned encoder."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from pipeline.core.job import Job
from pipeline.features.faq.bank import read_bank
from pipeline.features.faq.encoder import MODEL, Reader
from pipeline.features.faq.vectors import encode


def run(job: Job) -> None:
    bank, folder = read_bank(job.params(str, f"faqs.{job.key}.dataset")), Path("data/faq", job.key)
    cut, texts = Reader(folder / "untrained", "document").later_parts, bank.texts
    later = [(n, part) for n, entry in enumerate(bank.answers) for part in cut(entry.text)]
    vectors: dict[str, Any] = {"later": np.array([n for n, _ in later], np.int64)} if later else {}
    encoded, parts = {}, [part for _, part in later]
    documents = {*range(len(bank.answers)), *range(len(texts), len(texts) + len(parts))}
    for encoder in ("untrained", "tuned"):
        if (folder / encoder / MODEL).exists():
            every, encoded[encoder] = encode(folder / encoder, texts + parts, documents)
            vectors[encoder] = every[: len(texts)]
            vectors |= {f"{encoder}.later": every[len(texts) :]} if later else {}
    save_file(vectors, folder / "vectors.safetensors")
    job.count_rows(len(texts), len(texts))
    job.note(encoded=encoded, later_parts=len(later))
