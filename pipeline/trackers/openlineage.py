"""A stage as OpenLineage run events. They hold names, hashes, columns and counts, and no more."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import pyarrow.parquet as pq
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import (
    dataset_version_dataset,
    job_type_job,
    output_statistics_output_dataset,
    schema_dataset,
    set_producer,
)

from pipeline.core.declarations import Declaration, is_address, read_graph
from pipeline.core.hashing import Hasher, is_in, remembered_md5
from pipeline.core.machine import home_project
from pipeline.core.tracking import Event
from pipeline.core.witness import execution

set_producer("urn:pairflow")


@dataclass(frozen=True)
class Events:
    """Makes the events of one version of a project."""

    root: Path
    graph: Mapping[str, Declaration]
    version: Callable[[str], str | None]
    """Gives an output's hash."""
    locate: Callable[[str, str], Path | None]
    """Finds a file by its path and hash, if it is at hand."""

    def of(self, event: Event, receipt: Mapping[str, Any]) -> RunEvent:
        """Makes an event. Its run id follows from the receipt, so a later export has the same."""
        namespace = os.environ.get("OPENLINEAGE_NAMESPACE") or home_project(self.root).name
        name, time = receipt["stage"], datetime.fromisoformat(receipt["started"])
        inputs = [
            InputDataset(namespace, path, facets=self._facets(path, md5))
            for path, md5 in sorted(self._inputs(receipt["inputs"]).items())
        ]
        outputs = []
        if event == "COMPLETE":
            time += timedelta(seconds=receipt["duration_s"])
            outputs = [self._output(namespace, path) for path in self.graph[name].outs]
        kind = job_type_job.JobTypeJobFacet("BATCH", "PAIRFLOW", "STAGE")
        return RunEvent(
            eventType=RunState[event],
            eventTime=(datetime.now(UTC) if event == "FAIL" else time).isoformat(),
            run=Run(str(uuid5(NAMESPACE_URL, f"urn:pairflow:{execution(receipt)}"))),
            job=Job(namespace, name, {"jobType": kind}),
            inputs=inputs,
            outputs=outputs,
        )

    def _inputs(self, read: Mapping[str, str]) -> dict[str, str | None]:
        """Names each input as the stages that write it do, since names are what links two jobs."""
        outputs = [out for stage in self.graph.values() for out in stage.outs]
        inputs: dict[str, str | None] = {}
        for path, md5 in read.items():
            if made := [o for o in outputs if is_in(o, path) or is_in(path, o)]:
                inputs |= {out: md5 if out == path else self.version(out) for out in made}
            elif not (path.startswith(("pipeline/", "models/")) or is_address(path)):
                inputs[path] = md5
        return inputs

    def _output(self, namespace: str, path: str) -> OutputDataset:
        facets, statistics = self._facets(path, md5 := self.version(path)), dict[str, Any]()
        if table := self._table(path, md5):
            facet = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet
            statistics["outputStatistics"] = facet(rowCount=table.metadata.num_rows)
        return OutputDataset(namespace, path, facets=facets, outputFacets=statistics)

    def _facets(self, path: str, md5: str | None) -> dict[str, Any]:
        facets: dict[str, Any] = {}
        if md5:
            facets["version"] = dataset_version_dataset.DatasetVersionDatasetFacet(md5)
        if table := self._table(path, md5):
            field = schema_dataset.SchemaDatasetFacetFields
            columns = [field(column.name, str(column.type)) for column in table.schema_arrow]
            facets["schema"] = schema_dataset.SchemaDatasetFacet(columns)
        return facets

    def _table(self, path: str, md5: str | None) -> pq.ParquetFile | None:
        file = self.locate(path, md5) if md5 and path.endswith(".parquet") else None
        return pq.ParquetFile(file) if file and file.is_file() else None


def report(event: Event, receipt: Mapping[str, Any]) -> None:
    """Sends one event. The client's default retries would hold each stage up in an outage."""
    transport = {"type": "http", "url": os.environ["OPENLINEAGE_URL"], "retry": {"total": 1}}
    if endpoint := os.environ.get("OPENLINEAGE_ENDPOINT"):
        transport["endpoint"] = endpoint
    if key := os.environ.get("OPENLINEAGE_API_KEY"):
        transport["auth"] = {"type": "api_key", "apiKey": key}
    events = Events(Path(), read_graph(), Hasher(md5=remembered_md5), lambda path, _: Path(path))
    OpenLineageClient(config={"transport": transport}).emit(events.of(event, receipt))
