"""Tunes a FAQ's encoder. It reads the mined dataset alone, and so never sees dev or test."""

from pathlib import Path

from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.progress import say
from pipeline.core.tables import read_about, read_table
from pipeline.features.faq.params import FaqEncoderParams, TuneParams
from pipeline.learning.faq.batches import TrainingTexts


def run(job: Job) -> None:
    base = job.params(FaqEncoderParams, f"faqs.{job.key}.encoder")
    params = job.params(TuneParams, f"faqs.{job.key}.tune")
    source, folder = Path(f"data/pairs/{job.key}_mined.parquet"), Path("data/faq", job.key, "tuned")
    rows = read_table(source, "pairs", ["left", "right", "label"]).to_pylist()
    losses: list[float] = []
    if params.epochs and not read_about(source, "pairs")["too_small"]:
        from pipeline.compute.device import choose
        from pipeline.features.faq.conversion import SentenceEncoder
        from pipeline.features.pretrained.hub import locate
        from pipeline.learning.faq.tuning import tune

        compute, pretrained = choose(params.device, params.precision), locate(base)
        wrong, right = ([(r["left"], r["right"]) for r in rows if r["label"] == n] for n in (0, 1))
        encoder = SentenceEncoder(pretrained, base)
        losses = tune(encoder, TrainingTexts(right, wrong), params, compute)
        encoder.write(folder)
        job.note(pretrained=[pretrained.describe()], **compute.describe())
    elif params.epochs:
        say(f"{job.key} is not tuned: its dev split is too small to tell whether that helps.")
    write_json(folder / "tuning.json", stamped("faq_tuning", {"losses": losses}))
    job.count_rows(len(rows), len(rows))
    job.note(seeds=[params.seed], losses=losses)
