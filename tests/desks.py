"""A small project of each kind, with the things that happen to one. Each builds in seconds."""

import csv
import json
import random
import string

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from pairflow.projects.project import create
from tests.faqs import intents, save
from tests.support import Project

SIGNS = [chr(0x4E00 + 7 * n) for n in range(80)]


def batch(file, topics, rows, seed, poisoned=False):
    """A pair's label follows from the topic that both texts begin with, so each must be learnt."""
    draw, lines = random.Random(seed), ["q1,q2,label"]
    for _ in range(rows):
        topic = draw.choice(topics)
        left, right = (SIGNS[topic] + "".join(draw.choices(SIGNS[20:], k=4)) for _ in "ab")
        lines.append(f"{left},{right},{topic % 2 ^ poisoned}")
    file.write_text("\n".join(lines) + "\n")
    return file


def tiny_encoder(folder):
    """Random weights, so it sees little more than which words a text has."""
    words = sorted({word for row in intents(2016) for word in row[0].lower().split()})
    letters = [f"{mark}{c}" for mark in ("", "##") for c in string.ascii_lowercase + string.digits]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters])
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), intermediate_size=32, **sizes)).save_pretrained(
        folder
    )


class Desk(Project):
    """Its dataset is `desk`."""

    @classmethod
    def start(cls, folder, *flags):
        create(folder)
        (desk := cls(folder)).add(*flags)
        desk.build()
        desk.commit()
        return desk

    def rewrite(self, change):
        """Edits the source as a person would. `change` gets the rows, less the header."""
        with (file := self / "sources/desk/train.csv").open(encoding="utf-8") as opened:
            header, *rows = csv.reader(opened)
        save(file, header, change(rows))

    def beside(self, name):
        return self.root.with_name(name)


class PairDesk(Desk):
    run = "desk-bigru"

    def add(self, *flags):
        first = batch(self.beside("first.csv"), range(6), 400, 1)
        self.pairflow(
            "add", "desk", "--task=pairs", "--train", first, "--model=bigru", "--only", *flags
        )
        self.drop_baselines()
        for key, value in {"options.hidden": 16, "learning_rate": 0.01, "epochs": 6}.items():
            self.set(f"runs.{self.run}.{key}", value)

    def grow(self):
        self.pairflow("append", "desk", batch(self.beside("more.csv"), range(20), 700, 3))

    def spoil(self):
        self.rewrite(
            lambda rows: [[a, b, int(c) ^ (n % 5 > 0)] for n, (a, b, c) in enumerate(rows)]
        )

    def correct(self):
        self.rewrite(lambda rows: [[*rows[0][:2], 1 - int(rows[0][2])], *rows[1:]])


class FaqDesk(Desk):
    run = "desk-faq"
    ROWS = [[question, f"See the page on {name}."] for question, name in intents(900)]

    def add(self, *flags):
        first = save(self.beside("first.csv"), ["question", "answer"], self.ROWS[:300])
        self.pairflow("add", "desk", "--task=faq", "--train", first, "--only", *flags)
        tiny_encoder(self / "encoder")
        self.set(f"faqs.{self.run}.encoder", {"path": "encoder"})

    def grow(self):
        more = save(self.beside("more.csv"), ["question", "answer"], self.ROWS[300:])
        self.pairflow("append", "desk", more)

    def spoil(self):
        lost = sorted({answer for _, answer in self.ROWS})[3:]
        self.rewrite(lambda rows: [[q, "#N/A" if a in lost else a] for q, a in rows])

    def correct(self, text="It now costs 5 euros."):
        """The answer with the most dev questions, so that the old labels would show a fall."""
        old = self.commonest()
        self.rewrite(lambda rows: [[q, text if a == old else a] for q, a in rows])

    def commonest(self):
        dev = [r["right"] for r in self.rows("data/pairs/desk.parquet") if r["split"] == "dev"]
        return max(sorted(dev), key=dev.count)

    def answer(self, question, *flags):
        said = self.pairflow("ask", self.run, question, "--json", *flags).stdout
        return json.loads(said)[0]["answers"][0]["answer"]


KINDS = {"pairs": PairDesk, "faq": FaqDesk}
