"""A data card and its dataset's checks as tables."""

from collections.abc import Iterator
from typing import Any

from pipeline.learning.bootstrap import TITLES
from pipeline.learning.checks.outcome import Outcome
from pipeline.stages.report.tables import NOTHING, Table, percent, plain

_SHARED = (
    "How many different texts, on either side, and how many whole pairs stand in both splits. "
    "Texts count as the same if their words are."
)
_OF_A_FAQ = " A FAQ's answers are shared by design; a shared pair would be a leak."


def check_tables(dataset: str, receipts: dict[str, dict[str, Any]]) -> Iterator[Table]:
    for stage in receipts.keys() & {f"check@{dataset}", f"derived_check@{dataset}"}:
        outcomes = (Outcome(**outcome) for outcome in receipts[stage]["checks"])
        lines = [plain(outcome.check, outcome.status, outcome) for outcome in outcomes]
        yield Table("Checks", ["check", "status", "finding"], lines, texts=True)


def card_tables(card: dict[str, Any]) -> list[Table]:
    splits = card["splits"].values()

    def counts(title: str, key: str) -> Any:
        return plain(title, *(NOTHING if s[key] is None else f"{s[key]:,}" for s in splits))

    labels = [
        plain(
            f"label {index} ({name})",
            *(
                f"{s['labels'][index]:,} ({s['labels'][index] / max(1, s['rows']):.0%})"
                for s in splits
            ),
        )
        for index, name in enumerate(card["classes"])
    ]
    contents = [
        counts("rows", "rows"),
        *([counts("questions", "questions")] if card["task"] == "qa" else []),
        *labels,
        counts("distinct texts", "distinct_texts"),
        counts("duplicate rows", "duplicate_rows"),
        counts("rows with an empty text", "rows_with_an_empty_text"),
        plain("words unseen in training, %", *(percent(s["unknown_word_rate"]) for s in splits)),
    ]
    conflicts = f"Pairs that stand with more than one label: {card['conflicting_pairs']:,}."
    if entries := card.get("entries"):
        with_one = plain(
            "entries with a wording here", *(f"{n:,}" for n in entries["by_split"].values())
        )
        contents = [counts("wordings", "questions"), with_one, contents[-1]]
        sizes = zip(
            ("none", "one", "2 to 4", "5 to 19", "20 or more"), entries["by_wordings"], strict=True
        )
        listed = "; ".join(f"{count:,} with {name}" for name, count in sizes if count)
        conflicts = f"{entries['count']:,} entries, by their wordings: {listed}."
    sides = card["lengths"].values()
    lengths = [
        plain("mean", *(f"{side['mean']:.1f}" for side in sides)),
        plain("median", *(f"{side['median']:g}" for side in sides)),
        plain("longest", *(f"{side['most']:,}" for side in sides)),
        *(
            plain(f"truncated at {limit}, %", *(percent(s["truncated_at"][limit]) for s in sides))
            for limit in card["lengths"]["left"]["truncated_at"]
        ),
    ]
    shared = [plain(k, f"{v['texts']:,}", f"{v['pairs']:,}") for k, v in card["shared"].items()]
    tables = [
        Table("Contents", ["", *card["splits"]], contents, [conflicts]),
        Table(
            "Lengths in words",
            ["", *(("question", "answer") if entries else card["lengths"])],
            lengths,
        ),
        Table(
            "Shared between splits",
            ["", "texts", "pairs"],
            shared,
            [_SHARED + _OF_A_FAQ * bool(entries)],
        ),
    ]
    if baseline := card["overlap_baseline"]:
        names = [name for name in TITLES if all(name in scores for scores in baseline.values())]
        lines = [plain(TITLES[n], *(percent(s[n]) for s in baseline.values())) for n in names]
        note = "Gradient boosting on overlap and length alone."
        tables.append(Table("Word-overlap baseline", ["", *baseline], lines, [note]))
    return tables
