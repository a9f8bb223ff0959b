"""Builds the model that a FAQ ships, and records how its held-out questions fare."""

from pathlib import Path
from typing import Any

from pipeline.core.job import Job
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.core.tables import write_table
from pipeline.features.faq.bank import read_built_bank
from pipeline.features.faq.migration import OUTCOMES_VERSION
from pipeline.features.faq.params import FaqEncoderParams, SelectParams, UnanswerableParams
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import read_dictionary
from pipeline.learning.faq.encoded import read_faq, regime_of
from pipeline.learning.faq.priors import prior_for, survives_int8
from pipeline.serving.faq.reranker import remembering_reranker, write_reranker
from pipeline.serving.faq.store import ModelConfig, write_model
from pipeline.stages.faq_select.check import wants_check, write_check
from pipeline.stages.faq_select.examiner import Examiner
from pipeline.stages.faq_select.selection import Selection


def run(job: Job) -> None:
    params = job.params(SelectParams, f"faqs.{job.key}.select")
    dataset = job.params(str, f"faqs.{job.key}.dataset")
    encoder = job.params(FaqEncoderParams, f"faqs.{job.key}.encoder")
    unanswerable = job.params(UnanswerableParams, f"faqs.{job.key}.unanswerable").model_dump()
    sources = job.params(dict[str, Any], f"datasets.{dataset}.ingest").get("path", NONE)
    segment = job.params(SegmentParams, f"datasets.{dataset}.segment")
    job.require_wired([segment.dictionary])
    checked = wants_check(params, encoder, segment.tokenizer == "english")
    dictionary = [] if segment.dictionary == NONE else read_dictionary(Path(segment.dictionary))
    segmentation = {"segment": segment.model_dump(mode="json"), "dictionary": dictionary}
    bank = read_built_bank(dataset)
    prior = prior_for(encoder.name, regime_of(bank)) if bank.too_small else None
    named = prior.weights if prior else ()
    faq = read_faq(job.key, dataset, bank, segmentation, unanswerable, named)

    folder, model = Path("data/faq", job.key), Path("runs", job.key, "model")
    selection = Selection(faq, model, prior, bool(faq.later and params.parts))
    if params.parts == "auto" and faq.later and not prior:
        selection.try_starts()
    chosen = folder / selection.kept.encoder
    selection.choose_precision(chosen, params.precision, survives_int8(encoder.name))
    pretrained: list[Any] = []
    if params.rerank.name or params.rerank.path != NONE:
        pretrained += write_reranker(params.rerank, model / "reranker", selection.int8)
        selection.try_reranker(params.rerank.depth)
    if checked:
        pretrained.append(write_check(model / "check"))
    selection.notes.append(f"First answers are {'' if checked else 'not '}checked for near misses.")
    say("\n".join(f"{job.key}: {note}" for note in selection.notes))

    ranker, parts = selection.kept.ranker, selection.parts
    shipped = faq.fit(selection.kept.encoder, faq.folds.shipped(), ranker.uses_heads)
    entries = [
        e if sources == NONE or e.appended else e._replace(file=f"{sources}/{e.file}")
        for e in bank.answers
    ]
    config = ModelConfig(ranker=ranker, segmentation=segmentation, parts=parts)
    write_model(model, config, entries, shipped.with_parts(parts))

    about: dict[str, Any] = {
        "answers": len(entries),
        "known_questions": len(shipped.questions),
        "selection": selection.describe(),
        "baselines": {name: t.ranker.model_dump() for name, t in selection.baselines.items()},
        "prior": prior.model_dump() if prior else {},
        "lost": faq.lost,
        "checked": checked,
    }
    with remembering_reranker(model, parts, bank.texts) as reranker:
        outcomes = Examiner(faq, model, about, reranker).outcomes()
    about["version"] = OUTCOMES_VERSION
    write_table(folder / "outcomes.parquet", "faq_outcomes", outcomes, **about)
    job.count_rows(len(faq.texts), len(faq.texts))
    job.note(encoded=faq.newly_encoded, pretrained=pretrained)
