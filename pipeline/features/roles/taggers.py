"""Puts together what finds the predicates and what tags them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pipeline.compute.device import choose
from pipeline.core.params import NONE
from pipeline.features.roles.checkpoint import fetch_tagger, read_checkpoint
from pipeline.features.roles.external import allennlp_tagger
from pipeline.features.roles.labeler import Labeler
from pipeline.features.roles.native import NativeTagger
from pipeline.features.roles.params import RoleParams
from pipeline.features.roles.passes import Words
from pipeline.features.roles.texts import Frames


@dataclass(frozen=True)
class Roles:
    find_predicates: Callable[[Sequence[Words]], list[list[int]]]
    tag: Callable[[Sequence[Words], Sequence[Sequence[int]]], list[list[list[str]]]]
    both: Callable[[Sequence[Words]], list[Frames]] | None = None
    """Where one model does the two, and can share the work."""

    def label(self, sentences: Sequence[Words]) -> list[Frames]:
        if self.both:
            return self.both(sentences)
        predicates = self.find_predicates(sentences)
        return list(zip(predicates, self.tag(sentences, predicates), strict=True))


@contextmanager
def open_roles(params: RoleParams, facts: dict[str, Any]) -> Iterator[Roles]:
    """Adds to `facts` what a receipt should say of them."""
    compute = choose(params.device, "fp32" if params.backend == "allennlp" else params.precision)
    facts.update(backend=params.backend, **compute.describe())
    labeler = None if params.labeler == NONE else Labeler.load(Path(params.labeler), compute)
    with TemporaryDirectory(prefix="pairflow-") as scratch, ExitStack() as stack:
        if not params.origins:
            assert labeler is not None
            yield Roles(labeler.find_predicates, labeler.tag, labeler.label)
            return
        folder, origin = fetch_tagger(params, Path(scratch, "archive"), facts)
        if (
            labeler is not None
            and params.backend == "native"
            and (folder / "labeler.json").exists()
        ):
            yield Roles(labeler.find_predicates, Labeler.load(folder, compute).tag)
            return
        checkpoint = read_checkpoint(folder, origin, params, facts)
        if params.backend == "native":
            assert labeler is not None
            yield Roles(labeler.find_predicates, NativeTagger(checkpoint, compute).tag)
            return
        real, libraries = stack.enter_context(allennlp_tagger(checkpoint, compute, Path(scratch)))
        facts.update(libraries=libraries)
        yield Roles((labeler or real).find_predicates, real.tag)
