"""Validates all of params.yaml at once. Each stage validates its own part again."""

from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.graph import Declaration, expand
from pipeline.core.params import Params, read_yaml, validate
from pipeline.graph.params import GraphParams
from pipeline.ingest.params import IngestParams
from pipeline.matcher.params import RunParams
from pipeline.segment.params import SegmentParams
from pipeline.sources.params import SourceParams
from pipeline.srl.params import RoleParams
from pipeline.srl_train.params import LabelerParams
from pipeline.three_class.params import RetrievalParams, ThreeClassParams
from pipeline.word2vec.params import VectorParams
from pipeline.wordnet.params import WordNetParams


class DatasetParams(Params):
    ingest: IngestParams
    segment: SegmentParams


SECTIONS: dict[str, Any] = {
    "datasets": dict[str, DatasetParams],
    "vectors": dict[str, VectorParams],
    "retrieval": RetrievalParams,
    "three_class": dict[str, ThreeClassParams],
    "ewt": SourceParams,
    "srl_train": LabelerParams,
    "srl": dict[str, RoleParams],
    "wordnet": dict[str, WordNetParams],
    "graph": dict[str, GraphParams],
    "runs": dict[str, RunParams],
}


def check(params: dict[str, Any], root: Path, models: bool = True) -> dict[str, Declaration]:
    """Returns the graph. Checking the `models`' options loads torch, which takes seconds."""
    from pipeline.ingest.stage import reader_named

    graph = expand(read_yaml(root / "dvc.yaml"), params)
    valid = {name: validate(schema, params[name], name) for name, schema in SECTIONS.items()}
    for dataset in valid["datasets"].values():
        reader_named(dataset.ingest.reader)
    _check_paths(graph, root)
    if models:
        from pipeline.matcher.registry import checked_architecture

        for name, run in valid["runs"].items():
            checked_architecture(run, f"runs.{name}")
    return graph


def _check_paths(graph: dict[str, Declaration], root: Path) -> None:
    makers: dict[str, str] = {}
    for stage in graph.values():
        for path in stage.outs:
            if makers.setdefault(path, stage.name) != stage.name:
                raise UserError(
                    f"params.yaml: {makers[path]} and {stage.name} both write {path}. Rename one."
                )
    for stage in graph.values():
        for path in stage.deps:
            made = path in makers or any(out.startswith(f"{path}/") for out in makers)
            if not made and not (root / path).exists() and not (root / f"{path}.dvc").exists():
                raise UserError(
                    f"params.yaml: {stage.name} needs {path}, which does not exist and which no "
                    "stage writes. Check the names that it is given."
                )
