"""Draws the benchmark's files from a seed, and makes a tiny encoder that knows their words."""

import csv
import random
import re
import string
from collections import Counter
from functools import cache
from itertools import accumulate
from pydoc_data.topics import topics

SCALES = {"small": 1, "large": 100}
ENTRIES, WORDINGS, PAIRS, QUESTIONS = 20, 4, 200, 32
"""These are the small sizes. `QUESTIONS` is for logs, uploads and files to ask or score."""
PLANTED = "my lodger zebediah has mislaid the key"
"""One question has this text, for `uses` and `forget`."""


@cache
def vocabulary():
    """Lists English words, the commonest first. Every Python has them, in its `help`."""
    counts = Counter(re.findall("[a-z]{2,}", " ".join(topics.values()).lower()))
    return [word for word, _ in counts.most_common()]


class Inputs:
    """Each entry has three words of its own, which stand among common ones in its texts."""

    def __init__(self, scale, seed):
        self.scale, self._draw = scale, random.Random(seed)
        self._zipf = list(accumulate(1 / rank for rank in range(1, len(vocabulary()) + 1)))
        self._subjects = [self._draw.sample(vocabulary(), 3) for _ in range(ENTRIES * scale)]
        self._answers = [f"{self._text(entry, 20)}." for entry in range(ENTRIES * scale)]

    def write(self, folder):
        entries, count = range(len(self._answers)), QUESTIONS * self.scale
        faq = [[f"kb-{n}", *self._asked(n), n % 7] for n in entries for _ in range(WORDINGS)]
        faq[-1][1] = PLANTED
        _save(folder / "faq.csv", ["id", "question", "answer", "product"], faq)
        for row in faq[:WORDINGS]:
            row[2] += " It costs 4 euros."
        _save(folder / "faq-edited.csv", ["id", "question", "answer", "product"], faq)
        for name in ("faq-more", "faq-labelled"):
            rows = (self._asked(self._draw.choice(entries[1:])) for _ in range(count))
            _save(folder / f"{name}.csv", ["question", "answer"], rows)
        for name in ("questions", "uploaded"):
            _save(folder / f"{name}.csv", ["question"], zip(self.questions(count)))
        pairs = self.pairs(PAIRS * self.scale)
        _save(folder / "pairs.csv", ["left", "right", "label"], pairs)
        pairs[0][2] ^= 1
        _save(folder / "pairs-edited.csv", ["left", "right", "label"], pairs)
        for name in ("pairs-more", "pairs-labelled"):
            _save(folder / f"{name}.csv", ["left", "right", "label"], self.pairs(count))

    def questions(self, count):
        return [self._asked(self._draw.randrange(len(self._answers)))[0] for _ in range(count)]

    def pairs(self, count):
        rows = []
        for number in range(count):
            entry, other = self._draw.sample(range(len(self._answers)), 2)
            texts = self._text(entry, 6), self._text(entry if number % 2 else other, 6)
            rows.append([*texts, number % 2])
        return rows

    def sentence(self):
        """Its length grows with the scale's root, since its words are compared in pairs."""
        return " ".join(self._draw.sample(vocabulary(), round(5 * self.scale**0.5)))

    def _asked(self, entry):
        return f"{self._text(entry, 6)}?", self._answers[entry]

    def _text(self, entry, common):
        words = self._draw.choices(vocabulary(), cum_weights=self._zipf, k=common)
        words += self._subjects[entry]
        return " ".join(self._draw.sample(words, len(words))).capitalize()


def write_encoder(folder):
    """Writes a BERT of one narrow layer with random weights, so that the rest is what is timed."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [f"{mark}{c}" for mark in ("", "##") for c in string.ascii_lowercase + string.digits]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *vocabulary(), *letters])
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(folder)


def _save(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
