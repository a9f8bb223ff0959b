"""The derived dataset that students learn from: each pair with its teacher's probabilities."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.compute.device import choose
from pipeline.core.job import Job
from pipeline.core.tables import read_table, write_table
from pipeline.learning.distillation.extended import extended
from pipeline.learning.distillation.params import TeacherParams
from pipeline.learning.matcher.dataset import load_dataset
from pipeline.learning.matcher.origins import feature_path
from pipeline.learning.matcher.params import RunParams, lessons_path
from pipeline.learning.matcher.predict import predict
from pipeline.learning.matcher.store import SavedRun


def run(job: Job) -> None:
    params = job.params(TeacherParams, f"teachers.{job.key}")
    teacher = job.params(RunParams, f"runs.{job.key}")
    usual = teacher.device, teacher.scoring_precision
    compute = choose("cpu", "fp32") if params.int8 else choose(*usual)
    saved = SavedRun.load(folder := Path(f"runs/{job.key}/model"))
    table = read_table(Path(f"data/mined/{job.key}.parquet"), "mined_pairs")
    unlabelled = table["label"].is_null()
    table = _with_labels(table, table["label"].fill_null(0))
    features = [feature_path(name, teacher.dataset) for name in saved.needs & {"srl", "wordnet"}]
    job.require_wired([f"models/{saved.model}.py", *features])
    dataset = load_dataset(teacher.dataset, saved.needs, saved.characters)
    dataset = extended(dataset, table.filter(unlabelled), teacher.dataset)
    examples = saved.examples(dataset, folder, compute.device)

    by_seed = []
    for seed in saved.seeds:
        model = saved.load_model(folder, seed, compute.device)
        if params.int8:
            from pipeline.serving.int8 import use_int8, write_int8

            with TemporaryDirectory() as scratch:
                write_int8(model, file := Path(scratch, "encoder.onnx"))
                use_int8(model, file)
        by_seed.append(predict(model, examples, dataset.rows("train"), compute).probabilities)
    chances = np.mean(by_seed, 0).astype(np.float32)

    chosen, known = chances.argmax(1), ~unlabelled.to_numpy()
    agreement = float((chosen == table["label"].to_numpy())[known].mean())
    table = _with_labels(table, pc.if_else(unlabelled, pa.array(chosen), table["label"]))
    table = table.append_column("probabilities", pa.array(list(chances), pa.list_(pa.float32())))
    about = {key: dataset.about[key] for key in ("task", "language", "classes")}
    about |= {"derived_from": teacher.dataset, "teacher": job.key}
    write_table(Path(lessons_path(job.key)), "pairs", table, **about)
    job.count_rows(len(table), len(table))
    job.note(
        seeds=saved.seeds,
        agreement_with_labels=round(agreement, 4),
        mined_by_class=np.bincount(chosen[~known], minlength=len(saved.classes)).tolist(),
        **compute.describe(),
    )


def _with_labels(table: pa.Table, labels: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index("label"), "label", labels)
