"""The real AllenNLP predictor, in a process of its own environment."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from pipeline.compute.buckets import sorted_batches
from pipeline.compute.device import Compute
from pipeline.core.errors import UserError
from pipeline.core.machine import cores
from pipeline.core.progress import progress
from pipeline.features.roles.checkpoint import Checkpoint
from pipeline.features.roles.environment import interpreter
from pipeline.features.roles.passes import Words, lengths_of, whole_sentences

_BATCH = 32
_OFFLINE = {"TRANSFORMERS_OFFLINE": "1", "HF_HUB_OFFLINE": "1", "WANDB_MODE": "disabled"}


class AllenNLPTagger:
    def __init__(self, checkpoint: Checkpoint, requests: IO[str], replies: IO[str], log: Path):
        self.cutter = checkpoint.cutter()
        self.requests = requests
        self.replies = replies
        self.log = log

    def ask(self, method: str, argument: Any) -> Any:
        """Calls a method of worker.py's `Worker`."""
        with suppress(BrokenPipeError):
            print(json.dumps([method, argument]), file=self.requests, flush=True)
        if not (reply := self.replies.readline()):
            said = self.log.read_text(errors="replace").strip().splitlines() or ["no message"]
            raise UserError(f"AllenNLP stopped ({said[-1]}). `backend: native` does not need it.")
        return json.loads(reply)

    def find_predicates(self, sentences: Sequence[Words]) -> list[list[int]]:
        starts = progress(range(0, len(sentences), _BATCH), "finding predicates")
        return [row for at in starts for row in self.ask("predicates", sentences[at : at + _BATCH])]

    def tag(
        self, sentences: Sequence[Words], predicates: Sequence[Sequence[int]]
    ) -> list[list[list[str]]]:
        """Tags in the native backend's windows, since AllenNLP fails past its encoder's."""
        passes = self.cutter.marked(sentences, predicates)
        decoded: dict[int, list[str]] = {}
        for rows in progress(sorted_batches(lengths_of(passes), _BATCH), "tagging roles"):
            chosen = [passes[row] for row in rows]
            asked = [
                [sentences[p.sentence][p.start : p.stop], p.predicate - p.start] for p in chosen
            ]
            decoded.update(zip(rows.tolist(), self.ask("tags", asked), strict=True))
        return whole_sentences(sentences, passes, [decoded[row] for row in range(len(passes))])


@contextmanager
def allennlp_tagger(
    checkpoint: Checkpoint, compute: Compute, scratch: Path
) -> Iterator[tuple[AllenNLPTagger, dict[str, Any]]]:
    """Starts AllenNLP's tagger, and names its libraries. It downloads nothing by itself."""
    if checkpoint.archive is None:
        raise UserError("`backend: allennlp` reads AllenNLP's archives only. Set `native`.")
    bert = "bert-uncased" if checkpoint.lowercase else "bert-cased"  # AllenNLP reads the name
    (scratch / bert).mkdir()
    pieces = "".join(
        f"{piece}\n" for piece in sorted(checkpoint.pieces, key=checkpoint.pieces.__getitem__)
    )
    (scratch / bert / "vocab.txt").write_text(pieces, encoding="utf-8")
    config = checkpoint.config.to_json_string()
    (scratch / bert / "config.json").write_text(config, encoding="utf-8")
    log = scratch / "allennlp.log"
    with log.open("wb") as errors:
        worker = subprocess.Popen(
            [interpreter(), "-I", Path(__file__).resolve().with_name("worker.py")],
            cwd=scratch,
            env=os.environ | _OFFLINE | {"OMP_NUM_THREADS": str(cores())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="ascii",
        )
    assert worker.stdin and worker.stdout
    try:
        tagger = AllenNLPTagger(checkpoint, worker.stdin, worker.stdout, log)
        cuda = compute.device.type == "cuda"
        yield tagger, tagger.ask("load", [str(checkpoint.archive.resolve()), bert, cuda])
    finally:
        worker.kill()
        with suppress(BrokenPipeError):
            worker.communicate()
