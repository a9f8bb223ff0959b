"""Asks the held-out questions of the whole bank, with the chosen mix and with the baselines."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.core.formats import checked, read_json
from pipeline.core.job import Job
from pipeline.core.progress import progress
from pipeline.core.tables import write_table
from pipeline.features.faq.bank import Question
from pipeline.features.faq.encoder import Network
from pipeline.features.faq.index import Numbers
from pipeline.features.faq.params import TRAFFIC, UnanswerableParams
from pipeline.features.faq.queries import Queries, words_of
from pipeline.features.faq.ranking import Mix, Rerank, shortlist
from pipeline.learning.faq.exams import Exam
from pipeline.learning.faq.knowledge import RunMaterials
from pipeline.learning.faq.ranks import rank_of
from pipeline.readers.spelling import wording
from pipeline.serving.faq.reranker import open_reranker, remembering
from pipeline.serving.faq.store import Config, read_config

Row = dict[str, Any]
_SCHEMA = pa.schema(
    dict.fromkeys(["split", "question", "expected", "answer"], pa.string())
    | dict.fromkeys(["source_file", "answer_file", "expected_id", "answer_id"], pa.string())
    | dict.fromkeys(["row", "source_line", "answer_line", "rank"], pa.int64())
    | dict.fromkeys(["rank_bm25", "rank_untrained", "rank_untrained_head"], pa.int64())
    | dict.fromkeys(["signals", "hidden_signals"], pa.list_(pa.float64()))
    | {"answerable": pa.bool_()}
)


def run(job: Job) -> None:
    examples = job.params(UnanswerableParams, f"faqs.{job.key}.unanswerable").model_dump()
    made = RunMaterials(job.key, job.params(str, f"faqs.{job.key}.dataset"), examples)
    model, path = Path("runs", job.key, "model"), made.folder / "selection.json"
    chosen = checked(read_json(path), "faq_selection", path)
    if not (config := read_config(model)).parts:
        made.later = {}
    with open_reranker(model, config.parts) as judge:
        rerank = judge and remembering(judge, made.bank.texts)
        examiner = _Examiner(made, model, config, rerank, chosen)
        rows = [
            row for exam in progress(made.exams.for_scoring(), "exams") for row in examiner(exam)
        ]
    rows += map(examiner.looked_up, made.exams.looked_up())
    known = sum(bool(made.questions[n].answers) for n in made.exams.shipped())
    about = {"answers": len(made.bank.answers), "known_questions": known}
    about |= {"selection": chosen["selection"], "prior": chosen["prior"], "lost": made.lost}
    table = pa.Table.from_pylist(rows, _SCHEMA)
    write_table(made.folder / "outcomes.parquet", "faq_outcomes", table, **about)
    job.count_rows(len(rows), len(rows))


@dataclass
class _Examiner:
    made: RunMaterials
    model: Path
    config: Config
    rerank: Rerank | None
    chosen: dict[str, Any]

    @cached_property
    def query(self) -> Queries:
        return Queries(Network(self.model / "encoder"), self.config.segmenter(), None)

    def __call__(self, exam: Exam) -> Iterator[Row]:
        """Asks the questions. Ours go through the very encoder that is shipped."""
        if not exam.asked:
            return
        made, mix = self.made, self.config.mix
        encoder, heads = self.chosen["selection"]["encoder"], mix.uses_heads
        baselines = {name: Mix(**one) for name, one in self.chosen["baselines"].items()}
        plain = made.knowledge("untrained", exam.known)
        same = encoder == "untrained" and heads == bool(plain.heads)
        known = plain if same else made.knowledge(encoder, exam.known, heads)
        starts, texts = plain.by_starts(), made.bank.texts[: len(made.bank.answers)]
        query = replace(self.query, words=words_of(texts + [q.text for q in known.questions]))
        both = (made.queries(exam.asked, e) for e in (self.model / "encoder", "untrained"))
        for number, ours, theirs in zip(
            progress(exam.asked, f"asking {exam.split}"), *both, strict=True
        ):
            if query.readings((question := made.questions[number]).text) != [question.text]:
                ours = query(question.text, known.index)
            listed = shortlist(known.index, known.heads, ours)
            ranking = mix.rank(listed, ours.text, self.rerank, known.codes)
            row = self._row(question, exam.split, ranking.answers) | {"signals": ranking.signals}
            if question.answers and len((rest := listed.without(question.answers)).answers):
                hidden = mix.rank(rest, ours.text, self.rerank, known.codes)
                row["hidden_signals"] = hidden.signals
            listed = shortlist(starts.index, plain.heads, theirs)
            yield row | {
                f"rank_{name}": rank_of(other.rank(listed).answers, question.answers)
                for name, other in baselines.items()
            }

    def looked_up(self, number: int) -> Row:
        """Gives the reply to a question that the FAQ holds, which every baseline finds too."""
        question = self.made.questions[number]
        stored = self.made.questions[self.made.exams.stored[wording(question.text)]]
        row = self._row(
            question, "test" if question.split == "test" else "dev", np.array(stored.answers)
        )
        return row | {f"rank_{name}": row["rank"] for name in self.chosen["baselines"]}

    def _row(self, question: Question, split: str, ranked: Numbers) -> Row:
        answers, right = self.made.bank.answers, question.answers
        return {
            "row": question.row,
            "split": TRAFFIC if question.split == TRAFFIC else split,
            "question": question.text,
            "answerable": bool(right),
            "expected": answers[right[0]].text if right else None,
            "answer": answers[ranked[0]].text,
            "expected_id": answers[right[0]].id if right else None,
            "answer_id": answers[ranked[0]].id,
            "rank": rank_of(ranked, right),
            "source_file": question.file,
            "source_line": question.line,
            "answer_file": answers[ranked[0]].file,
            "answer_line": answers[ranked[0]].line,
        }
