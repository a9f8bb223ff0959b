from pathlib import Path

import pyarrow as pa

from pipeline.core.job import Job
from pipeline.core.tables import write_table
from pipeline.srl.params import RoleParams
from pipeline.srl.taggers import open_roles
from pipeline.srl.texts import label_texts
from pipeline.tokens import read_words, require_english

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
    with open_roles(params, job) as roles:
        predicates, tags = label_texts(list(words.values()), roles.label, params.by_sentence)
    table = pa.table([list(words), predicates, tags], schema=SCHEMA)
    write_table(Path(f"data/srl/{job.key}.parquet"), "roles", table)
    job.count_rows(len(words), len(words))
    job.note(predicates=sum(map(len, predicates)), texts_without_predicate=predicates.count([]))
