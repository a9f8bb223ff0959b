"""A dataset's card, whether it was ingested or derived."""

from pathlib import Path

from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.tables import read_about, read_table
from pipeline.features.tokens.words import read_words
from pipeline.learning.cards.facts import Row, as_rows, entry_facts, facts
from pipeline.learning.cards.overlap import fitting_libraries, overlap_scores


def write_card(job: Job) -> None:
    path = Path(f"data/pairs/{job.key}.parquet")
    about, table = read_about(path, "pairs"), read_table(path, "pairs", list(Row._fields))
    rows = as_rows(table, read_words(job.key))
    classes, grouped = len(about["classes"]), about["task"] == "qa"
    symmetric = not (grouped or about.get("directed"))
    card = {"dataset": job.key, **about, **facts(rows, classes, symmetric)}
    if "entries" in about:
        card["entries"] = entry_facts(read_table(path, "pairs"), about["entries"])
    card["overlap_baseline"] = overlap_scores(rows, classes, grouped)
    write_json(Path(f"data/cards/{job.key}.json"), stamped("card", card))
    job.count_rows(len(rows), len(rows))
    job.note(seeds=[1], libraries=fitting_libraries())
