"""This joins PropBank's skeletons, which hold no words, with the treebank's sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.readers.sources.lines import SourceLine, numbered

_PART_OF_SPEECH, _ROLESET, _FIRST_FRAME = 4, 7, 8
_BRACKET = re.compile(r"(?:\(([^()*]+))?\*(\))?")


def read_frames(files: Mapping[str, bytes], dropped: Counter[str]) -> Iterator[dict[str, Any]]:
    """Yields a row for each sentence, with its verbs' frames. `files` holds both repositories."""

    def lines(name: str) -> Iterator[SourceLine]:
        if name not in files:
            raise UserError(f"The EWT source has no {name}.")
        return numbered(name, files[name], keep_blank=True)

    for split in SPLITS:
        for entry in lines(f"docs/evaluation/ewt.{split}.txt"):
            document = entry.text.strip().removesuffix(".conllu")
            if not document:
                continue
            genre, name = document.split("/")[0], document.split("/")[-1]
            sentences = _blocks(lines(f"not-to-release/sources/{genre}/{name}.conllu"))
            if (skeleton_file := f"data/google/ewt/{document}.gold_skel") not in files:
                dropped["PropBank leaves the document out"] += len(sentences)
                continue
            skeletons = _blocks(lines(skeleton_file))
            if len(skeletons) != len(sentences):
                raise entry.fault(
                    f"{name} has {len(skeletons)} sentences in PropBank and {len(sentences)} in "
                    "the treebank; only release 2.2 of the treebank lines up"
                )
            for skeleton, sentence in zip(skeletons, sentences, strict=True):
                rows = [line.fields(10) for line in sentence]
                words = [row[1] for row in rows if row[0].isdigit()]
                if len(words) != len(skeleton):
                    dropped["PropBank and the treebank differ in length"] += 1
                    continue
                place = {"source_file": skeleton[0].file, "source_line": skeleton[0].number}
                yield {"split": split, "words": words, **_verb_frames(skeleton), **place}


def _blocks(lines: Iterator[SourceLine]) -> list[list[SourceLine]]:
    content = (line for line in lines if not line.text.startswith("#"))
    runs = groupby(content, lambda line: bool(line.text.strip()))
    return [list(block) for filled, block in runs if filled]


def _verb_frames(skeleton: list[SourceLine]) -> dict[str, Any]:
    rows = [line.text.split() for line in skeleton]
    for line, row in zip(skeleton, rows, strict=True):
        if len(row) < _FIRST_FRAME or len(row) != len(rows[0]):
            raise line.fault(
                f"expected {max(_FIRST_FRAME, len(rows[0]))} columns, found {len(row)}"
            )
    predicates = [position for position, row in enumerate(rows) if row[_ROLESET] != "-"]
    if predicates and len(predicates) != len(rows[0]) - _FIRST_FRAME:
        raise skeleton[0].fault("the sentence does not have one column for each predicate")
    verbs = {
        position: _tags(skeleton, [row[column] for row in rows])
        for column, position in enumerate(predicates, _FIRST_FRAME)
        if rows[position][_PART_OF_SPEECH].startswith("VB")
    }
    return {"predicates": list(verbs), "tags": list(verbs.values())}


def _tags(skeleton: list[SourceLine], cells: list[str]) -> list[str]:
    tags = []
    role = None
    for line, cell in zip(skeleton, cells, strict=True):
        match = _BRACKET.fullmatch(cell)
        if not match or (match[1] and role) or (match[2] and not (match[1] or role)):
            raise line.fault(f"the bracket {cell!r} is malformed or unbalanced")
        role = match[1] or role
        tags.append(f"{'B' if match[1] else 'I'}-{role}" if role else "O")
        if match[2]:
            role = None
    if role:
        raise skeleton[-1].fault(f"the span {role} is never closed")
    return tags
