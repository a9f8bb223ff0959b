"""Opens what any release stored of a FAQ run, in today's formats. No other code knows older ones.

A model of version 3 keeps its entries and questions in Parquet. Version 2 also names no public
fields and no dates of expiry. Version 1 also has no ids, and reads a question as it was typed.
Calibrations before version 3, and outcomes before version 2, hold their signals by position. Before
version 4, a calibration has no near-miss check to trust.
"""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.core.formats import checked, read_json, write_json
from pipeline.core.tables import read_about, read_table
from pipeline.readers.ids import mint_all

if TYPE_CHECKING:
    import pyarrow as pa

MODEL_VERSION, CALIBRATION_VERSION, OUTCOMES_VERSION = 4, 4, 2
ANSWERS, QUESTIONS = "answers.json", "questions.json"
_BY_POSITION = ("dense", "bm25", "head", "words", "rerank", "lead", "over_unanswerable")
_BY_POSITION_WITH_VETO = (*_BY_POSITION, "other_code")


def current_model(folder: Path, make_scratch: Callable[[], Path]) -> Path:
    """Gives a model's folder. An older one gets a new one, which links to its unchanged files."""
    config = checked(read_json(path := folder / "faq.json"), "faq", path, MODEL_VERSION)
    if config["version"] == MODEL_VERSION:
        return folder
    scratch = make_scratch()
    entries = _as_entries(read_table(folder / "answers.parquet", "faq_answers")).to_pydict()
    questions = read_table(folder / "questions.parquet", "faq_questions")
    if config["version"] == 1:
        known = questions.to_pylist()[::-1]
        first = {answer: row["text"] for row in known for answer in row["answers"]}
        entries["id"] = mint_all((text, first.get(n)) for n, text in enumerate(entries["text"]))
        write_json(scratch / "unanswerable.json", [])
        write_json(scratch / "words.json", None)
        for graph in folder.glob("*/tokenizer.json"):  # the encoder's, and a hub reranker's
            as_typed = {"query": "", "document": "", "as_typed": True}
            write_json(scratch / graph.parent.name / "prefixes.json", as_typed)
    write_json(scratch / ANSWERS, entries)
    write_json(scratch / QUESTIONS, questions.to_pydict())
    write_json(scratch / "faq.json", config | {"version": MODEL_VERSION})
    replaced = shutil.ignore_patterns("answers.parquet", "questions.parquet")
    shutil.copytree(
        folder, scratch, ignore=replaced, copy_function=_link_if_missing, dirs_exist_ok=True
    )
    return scratch


def read_calibration(path: Path) -> dict[str, Any]:
    content = checked(read_json(path), "faq_calibration", path, CALIBRATION_VERSION)
    calibration: dict[str, Any] = content["calibration"]
    if content["version"] < 3:
        calibration["weights"] = dict(zip(_BY_POSITION, calibration["weights"], strict=False))
    return calibration


def read_answers(path: Path) -> "pa.Table":
    """Reads a dataset's answers. They are entries if they have ids."""
    answers = read_table(path, "answers")
    return _as_entries(answers) if "id" in answers.column_names else answers


def read_outcomes(path: Path) -> tuple["pa.Table", dict[str, Any]]:
    """Reads how each held-out question fared, and the table's settings."""
    import pyarrow as pa

    table = read_table(path, "faq_outcomes", newest=OUTCOMES_VERSION)
    about = read_about(path, "faq_outcomes", OUTCOMES_VERSION)
    about.setdefault("checked", False)
    if pa.types.is_struct(table["signals"].type):
        return table, about
    for column in ("signals", "hidden_signals"):
        named = [row and _named(row) for row in table[column].to_pylist()]
        at = table.column_names.index(column)
        table = table.set_column(at, column, pa.array(named))
    if prior := about.get("prior"):
        rows = [_named(row[:-1]) | {"bias": row[-1]} for row in prior["confidence"]]
        prior["confidence"] = {name: [row[name] for row in rows] for name in rows[0]}
    return table, {"lost": 0, "baselines": {}} | about | {"prior": prior or {}}


def read_predictions(path: Path, ids: Mapping[str, str] | None = None) -> "pa.Table":
    """Reads a run's predictions. Those of pairflow 0.2 get the `ids` of their answers' texts."""
    import pyarrow as pa

    table = read_table(path, "faq_predictions")
    if "stored" not in table.column_names:
        for column in ("expected", "answer"):
            texts = table[column].to_pylist()
            table = table.append_column(f"{column}_id", [[*map((ids or {}).get, texts)]])
    return _with(table, {"stored": (False, pa.bool_())})


def current_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """Adds what the scores of pairflow 0.2 lack. Its precision assumed no unanswerable question."""
    for split in ("dev", "test"):
        metrics[split]["declining"].setdefault("share", 0)
    return {"headline": "test", "cuts": []} | metrics


def _named(signals: Sequence[float]) -> dict[str, float]:
    return dict(zip(_BY_POSITION_WITH_VETO, signals, strict=False))


def _as_entries(table: "pa.Table") -> "pa.Table":
    import pyarrow as pa

    lists = dict.fromkeys(("aliases", "former", "public"), ((), pa.list_(pa.string())))
    return _with(table, {"fields": ("{}", pa.string()), "expires": (None, pa.string()), **lists})


def _with(table: "pa.Table", defaults: Mapping[str, tuple[Any, "pa.DataType"]]) -> "pa.Table":
    """Adds the columns that a table lacks, each with one value of its type."""
    import pyarrow as pa

    for name, default in defaults.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(*default), len(table)))
    return table


def _link_if_missing(source: str, target: str) -> None:
    if not Path(target).exists():
        Path(target).symlink_to(Path(source).resolve())
