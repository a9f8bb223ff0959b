"""Tags WikiQA sentences with one BERT-base archive, natively and through AllenNLP's predictor.

Both get spaCy's predicates, and neither is timed while it loads. AllenNLP takes the instances in
their order, 32 at a time, as its batch predictor does. SENTENCES sets their number.
Ours runs at its default. Where that is bf16, `precision: fp32` is measured beside it.
"""

import os
import random
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import WIKIQA, need, timed
from pipeline.compute.device import choose, cpu_has_bf16
from pipeline.core.formats import read_json, write_json
from pipeline.core.progress import progress
from pipeline.features.roles.checkpoint import fetch_tagger, read_checkpoint
from pipeline.features.roles.external import allennlp_tagger
from pipeline.features.roles.native import NativeTagger
from pipeline.features.roles.params import RoleParams
from pipeline.features.tokens.words import read_words
from tests.allennlp.archive import train_archive
from tests.support import Project

BERT = "google-bert/bert-base-uncased"
SENTENCES, BATCH = int(os.environ.get("SENTENCES", 2000)), 32


def archive(encoder):
    return Path(f"{Path(encoder).name}.tar.gz")


def sentences():
    """With their predicates."""
    return read_json(Path(f"sentences-{SENTENCES}.json"))


@contextmanager
def unpacked(encoder=BERT):
    params = RoleParams(labeler="unused", path=str(archive(encoder)), bert=encoder)
    with TemporaryDirectory() as scratch:
        folder, origin = fetch_tagger(params, Path(scratch, "archive"), {})
        yield read_checkpoint(folder, origin, params, {}), Path(scratch)


def prepare(name, encoder=BERT, taught=900):
    need(*WIKIQA, "ingest_ewt")
    if not archive(encoder).exists():  # briefly trained, so that its tags vary
        train_archive(Project(Path.cwd()), encoder, sentences=taught, epochs=1, rate=0.0001)
        Path("trained/model.tar.gz").rename(archive(encoder))
    if not Path(f"sentences-{SENTENCES}.json").exists():
        chosen = random.Random(1).sample(list(read_words("wikiqa").values()), SENTENCES)
        with (
            unpacked(encoder) as (checkpoint, scratch),
            allennlp_tagger(checkpoint, choose("cpu"), scratch) as (real, _),
        ):
            write_json(Path(f"sentences-{SENTENCES}.json"), [chosen, real.find_predicates(chosen)])


def ours(name, precision="auto"):
    given = sentences()
    with unpacked() as (checkpoint, _):
        tagger = NativeTagger(checkpoint, choose("cpu", precision))
    seconds, frames = timed(lambda: tagger.tag(*given))
    return seconds, [tags for sentence in frames for tags in sentence]


def peer(name, encoder=BERT):
    given = sentences()
    passes = [[words, at] for words, found in zip(*given, strict=True) for at in found]
    starts = progress(range(0, len(passes), BATCH), "AllenNLP")
    with (
        unpacked(encoder) as (checkpoint, scratch),
        allennlp_tagger(checkpoint, choose("cpu"), scratch) as (real, _),
    ):
        return timed(lambda: [t for n in starts for t in real.ask("tags", passes[n : n + BATCH])])


def equal_share(first, second):
    tags = [pair for rows in zip(first, second, strict=True) for pair in zip(*rows, strict=True)]
    return sum(a == b for a, b in tags) / len(tags)


def compare(name, native, peer):
    equal = equal_share(native, peer)
    facts = {"sentences": SENTENCES, "predicates": len(native), "equal_tags": round(equal, 5)}
    if cpu_has_bf16():
        seconds, full = ours(name, "fp32")
        facts |= {"fp32_s": round(seconds, 3), "fp32_equal_tags": round(equal_share(full, peer), 5)}
    distinct = len(set().union(*peer))  # two taggers that say O to every word would agree too
    return equal >= 0.995 and distinct > 6, facts | {"distinct_tags": distinct}
