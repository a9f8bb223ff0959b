from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.core.hashing import Hasher
from pipeline.core.job import Job
from pipeline.core.machine import cores, loaded_libraries, processor
from pipeline.core.tables import write_table
from pipeline.features.roles.params import RoleParams
from pipeline.features.roles.taggers import open_roles
from pipeline.features.roles.texts import label_texts
from pipeline.features.tokens.words import read_words, require_english, tokens_path
from pipeline.stages.srl.cache import CachedLabels

SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "predicates": pa.list_(pa.int32()),
        "tags": pa.list_(pa.list_(pa.string())),
    }
)


def run(job: Job) -> None:
    params = job.params(RoleParams, f"srl.{job.key}")
    require_english(job.key, "Semantic roles")
    words = read_words(job.key)
    with open_roles(params, job.facts) as roles:
        label = CachedLabels(roles.label, _identity(job))
        predicates, tags = label_texts(list(words.values()), label, params.by_sentence)
    table = pa.table([list(words), predicates, tags], schema=SCHEMA)
    write_table(Path(f"data/srl/{job.key}.parquet"), "roles", table)
    job.count_rows(len(words), len(words))
    job.note(predicates=sum(map(len, predicates)), texts_without_predicate=predicates.count([]))
    job.note(sentences=label.counts)


def _identity(job: Job) -> list[Any]:
    """Names the labeler, the code and the arithmetic. Datasets that agree on it share a cache."""
    read = [path for path in job.declaration.deps if Path(path) != tokens_path(job.key)]
    facts = job.facts | {"settings": job.facts["settings"][f"srl.{job.key}"]}
    return [list(map(Hasher(), read)), facts, loaded_libraries(), processor(), cores()]
