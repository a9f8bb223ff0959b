"""The README of an exported dataset. Hugging Face's `datasets` reads its front matter."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from pairflow.datasets.publishing.edition import COLUMNS, Edition
from pipeline.stages.report.pages import as_markdown

_TYPES = {"float": "float32"}


def data_file(split: str) -> str:
    return f"data/{split}.parquet"


def dataset_card(edition: Edition, splits: Mapping[str, pa.Table]) -> str:
    classes, schema = edition.about["classes"], next(iter(splits.values())).schema
    counts = [
        [split, f"{len(table):,}"]
        + [f"{pc.sum(pc.equal(table['label'], n)).as_py():,}" for n in range(len(classes))]
        for split, table in splits.items()
    ]
    warning = [f"**{as_markdown(edition.terms.warning)}**\n"] if edition.terms.warning else []
    checks = [[check.check, check.status, check.finding] for check in edition.checks]
    built = f"pairflow built it at commit {edition.commit}, where `pairflow lineage` traces it."
    return "\n".join(
        [
            f"---\n{_front_matter(edition, splits)}---\n",
            f"# {edition.name}\n\n{as_markdown(edition.summary)}\n",
            _table(["split", "rows", *classes], counts),
            "## Terms\n",
            *warning,
            f"{as_markdown(edition.terms.text)}\n",
            "## Construction\n",
            *(f"- {as_markdown(step)}" for step in edition.construction),
            f"- {built if edition.commit else 'pairflow built it, and no commit records it.'}",
            f"- In that project, the SHA-256 of its table is {edition.sha256}.\n",
            "## Columns\n",
            _table(["column", "meaning"], [[name, COLUMNS[name]] for name in schema.names]),
            "## Checks\n",
            _table(["check", "status", "finding"], checks) if checks else "It has passed none.\n",
        ]
    )


def _front_matter(edition: Edition, splits: Mapping[str, pa.Table]) -> str:
    classes = {"class_label": {"names": edition.about["classes"]}}
    features = [
        {"name": field.name, "dtype": classes}
        if field.name == "label"
        else {"name": field.name, "dtype": _TYPES.get(str(field.type), str(field.type))}
        for field in next(iter(splits.values())).schema
    ]
    files = [{"split": split, "path": data_file(split)} for split in splits]
    matter = {
        "pretty_name": edition.name,
        "language": [edition.about["language"].replace("mul", "multilingual")],
        "license": edition.terms.licence,
        "task_categories": ["text-classification"],
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features},
    }
    return str(yaml.safe_dump(matter, sort_keys=False, allow_unicode=True))


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [[*map(as_markdown, head)], ["---"] * len(head)]
    lines += [[*map(as_markdown, row)] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
