"""Composes the sample corpora, in the real sources' formats: `python -m sample.build`."""

import random
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from sample import phrases

Files = Iterator[tuple[str, list[str]]]

TOWNS = [start + end for start, end in product(phrases.TOWN_STARTS, phrases.TOWN_ENDS)]


def bq(draw: random.Random) -> Files:
    seen = set()

    def question(intent: list[str]) -> str:
        return draw.choice(phrases.OPENINGS) + draw.choice(intent) + draw.choice(phrases.CLOSINGS)

    for split, size in (("train", 1600), ("dev", 200), ("test", 200)):
        rows: list[tuple[str, str, str]] = []
        while len(rows) < size:
            one, other = draw.sample(phrases.INTENTS, 2)
            same = len(rows) % 2
            pair = question(one), question(one if same else other)
            if pair not in seen and pair[0] != pair[1]:
                seen.add(pair)
                rows.append((*pair, str(same)))
        draw.shuffle(rows)
        yield f"bq/{split}.tsv", ["\t".join(row[:2] if split == "test" else row) for row in rows]
    yield "bq/test.csv", ["sentence1,sentence2,label", *map(",".join, rows)]


def filled(frames: list[str], town: str, draw: random.Random) -> list[str]:
    fillers = {name: draw.choice(options) for name, options in phrases.FILLERS.items()}
    return [frame.format(town=town, **fillers) for frame in frames]


def plain(frames: list[str]) -> str:
    return re.sub(r"\[\S+ |\]", "", frames[0])


def wikiqa(draw: random.Random) -> Files:
    towns = draw.sample(TOWNS, len(TOWNS))
    for split, chosen in (("train", towns[:34]), ("dev", towns[34:41]), ("test", towns[41:])):
        texts, references, number = [], [], 0
        for town in chosen:
            page = [plain(filled(draw.choice(facts), town, draw)) for _, facts in phrases.TOPICS]
            for topic in draw.sample(range(len(page)), 4):
                number += 1
                question = plain(filled(draw.choice(phrases.TOPICS[topic][0]), town, draw))
                for position, sentence in enumerate(page):
                    texts.append(f"{question}\t{sentence}\t{int(position == topic)}")
                    references.append(f"{number} 0 {position} {int(position == topic)}")
        yield f"wikiqa/WikiQA-{split}.txt", texts
        yield f"wikiqa/WikiQA-{split}.ref", references


def brackets(frame: str) -> list[str]:
    """PropBank's column for one predicate."""
    cells = []
    for role, inside, outside in re.findall(r"\[(\S+) ([^\]]+)\]|(\S+)", frame):
        span = ["*"] * len((inside or outside).split())
        if role:
            span[0] = f"({role}*"
            span[-1] += ")"
        cells += span
    return cells


def ewt(draw: random.Random) -> Files:
    templates = [frames for topic in phrases.TOPICS for side in topic for frames in side]
    for split, rounds in (("train", 6), ("dev", 1), ("test", 1)):
        skeleton, treebank = [], []
        for number, template in enumerate(templates * rounds):
            frames = filled(template, draw.choice(TOWNS), draw)
            columns = [brackets(frame) for frame in frames]
            for position, word in enumerate(plain(frames).split()):
                cells = [column[position] for column in columns]
                kind = f"VB * {word} {word}.01" if "(V*)" in cells else "XX * - -"
                skeleton.append(f"{split} {number} {position} [WORD] {kind} {' '.join(cells)}")
                treebank.append("\t".join([str(position + 1), word, *"_" * 8]))
            skeleton.append("")
            treebank.append("")
        yield f"ewt/docs/evaluation/ewt.{split}.txt", [f"towns/00/{split}.xml"]
        yield f"ewt/data/google/ewt/towns/00/{split}.xml.gold_skel", skeleton
        yield f"ewt/not-to-release/sources/towns/{split}.xml.conllu", treebank


def build(folder: Path) -> None:
    for corpus in (bq, wikiqa, ewt):
        for name, lines in corpus(random.Random(1)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes("".join(line + "\n" for line in lines).encode())


if __name__ == "__main__":
    build(Path(__file__).parent)
