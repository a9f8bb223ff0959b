"""The sections of params.yaml, and the type that each must have."""

from typing import Any

from pipeline.core.params import Params
from pipeline.features.faq.params import FaqParams, UntrainedParams
from pipeline.features.retrieval.params import RetrievalParams, ThreeClassParams
from pipeline.features.roles.params import RoleParams
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.vectors.params import VectorParams
from pipeline.features.wordnet.params import WordNetParams
from pipeline.learning.checks.params import Limits
from pipeline.learning.distillation.params import TeacherParams
from pipeline.learning.matcher.params import RunParams
from pipeline.readers.feeds import Feed
from pipeline.readers.params import IngestParams
from pipeline.readers.sources.params import SourceParams
from pipeline.stages.graph.params import GraphParams
from pipeline.stages.srl_train.params import LabelerParams
from pipeline.stages.suspects.params import SuspectParams


class DatasetParams(Params):
    ingest: IngestParams
    segment: SegmentParams
    licence: str | None = None
    """No stage reads this or the feeds. Exports state it."""
    feeds: list[Feed] = []


SECTIONS: dict[str, Any] = {
    "datasets": dict[str, DatasetParams],
    "checks": dict[str, Limits],
    "vectors": dict[str, VectorParams],
    "retrieval": RetrievalParams,
    "three_class": dict[str, ThreeClassParams],
    "ewt": SourceParams,
    "srl_train": LabelerParams,
    "srl": dict[str, RoleParams],
    "wordnet": dict[str, WordNetParams],
    "graph": dict[str, GraphParams],
    "runs": dict[str, RunParams],
    "teachers": dict[str, TeacherParams],
    "faqs": dict[str, FaqParams],
    "suspects": dict[str, SuspectParams],
    "untrained": dict[str, UntrainedParams],
}
OPTIONAL = ("suspects", "faqs", "teachers", "untrained")
"""The sections that params.yaml may lack. dvc.yaml's `vars` give each an empty one."""
BY_NAME = [name for name, kind in SECTIONS.items() if getattr(kind, "__origin__", None) is dict]
"""The sections whose keys are names of the user's choosing."""
