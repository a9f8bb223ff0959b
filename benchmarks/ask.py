"""Banking77's test questions, one at a time, against sentence-transformers with the same encoder.

Both find the nearest of the 10,003 known questions. Ours is the whole of `ask`, which also
searches by BM25, works out a confidence and writes the reply; only its ranking is held to the
cosine alone, so that the two can be compared.
"""

import csv
import os
from pathlib import Path

from benchmarks.inputs import need, timed
from pairflow.datasets.add import Request, add
from pairflow.projects.wiring.draft import Draft
from pipeline.core.params import read_yaml
from pipeline.core.tables import read_table
from pipeline.features.faq.ranking import Mix
from pipeline.readers.table.params import Layout
from pipeline.serving.faq.asker import open_asker
from pipeline.serving.faq.store import read_index

RUN = "banking77-faq"
MODEL = Path("runs", RUN, "model")


def source(split):
    return Path(os.environ["PAIRFLOW_DATA"], "banking77", f"{split}.csv")


def questions():
    with source("test").open(encoding="utf-8", newline="") as file:
        return list(zip(*list(csv.reader(file))[1:], strict=True))


def prepare(name):
    files = {"train": source("train")}
    add(Path.cwd(), Request("banking77", "faq", files, Layout(), [], replace=True))
    draft = Draft(Path.cwd())
    draft.params["faqs"][RUN]["tune"]["epochs"] = 0
    draft.save()
    kinds = ("encoder", "mine", "train", "index", "select", "ask", "calibrate")
    need("ingest@banking77", "segment@banking77", *(f"faq_{kind}@{RUN}" for kind in kinds))


def ours(name):
    with open_asker(MODEL, MODEL.with_name("calibration.json")) as asker:
        asker.mix = Mix(weights={"dense": 20})
        texts = questions()[0]
        return timed(lambda: [asker([text])[0]["answers"][0]["answer"] for text in texts])


def peer(name):
    import torch
    from sentence_transformers import SentenceTransformer, util

    encoder = read_yaml(Path("params.yaml"))["faqs"][RUN]["encoder"]
    model = SentenceTransformer(encoder["name"], revision=encoder["revision"], device="cpu")
    intents = read_table(MODEL / "answers.parquet", "faq_answers")["text"].to_pylist()
    known = read_table(MODEL / "questions.parquet", "faq_questions")["answers"].to_pylist()
    names = intents + [intents[own[0]] for own in known]
    vectors, texts = torch.from_numpy(read_index(MODEL).vectors), questions()[0]

    def ask(text):
        # The vectors have unit length, so the peer is spared normalising them for each question.
        asked = model.encode(text, convert_to_tensor=True)
        [hits] = util.semantic_search(asked, vectors, top_k=3, score_function=util.dot_score)
        return names[hits[0]["corpus_id"]]

    return timed(lambda: [*map(ask, texts)])


def compare(name, ours, peer):
    right = questions()[1]
    first, second = (sum(map(str.__eq__, side, right)) / len(right) for side in (ours, peer))
    facts = {"questions": len(right), "ours_p_at_1": first, "peer_p_at_1": second}
    return abs(first - second) <= 0.005, {key: round(value, 4) for key, value in facts.items()}
