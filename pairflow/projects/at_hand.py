"""Cuts a preset down to the public sources that are on this machine."""

from collections.abc import Iterable
from typing import Any

from lineage.status import parents_of, with_ancestors
from pairflow.projects.wiring.draft import Draft
from pipeline.readers.params import IngestParams
from pipeline.readers.sources.fetch import Files, is_at_hand
from pipeline.readers.sources.params import Download, SourceParams
from pipeline.stages import ingest, ingest_ewt


def lacking_sources(params: dict[str, Any]) -> dict[str, list[str]]:
    """Gives the files that each stage would download, as paths in PAIRFLOW_DATA."""
    files = {"ingest_ewt": Files(ingest_ewt.ORIGIN, SourceParams(**params["ewt"])).lacking()}
    for name, dataset in params["datasets"].items():
        source = IngestParams(**dataset["ingest"])
        files[f"ingest@{name}"] = Files(ingest.reader_named(source.reader).ORIGIN, source).lacking()
    for section, kind in (("vectors", "word2vec"), ("srl", "srl")):
        for name, entry in params[section].items():
            single = entry.get("download") and Download(**entry["download"])
            if single and not is_at_hand(single.file, single.url, single.folder):
                files[f"{kind}@{name}"] = [f"{single.folder}/{single.file}"]
    return {stage: paths for stage, paths in files.items() if paths}


def keep_at_hand(draft: Draft) -> list[str]:
    """Drops every entry that needs a file which is not at hand. Returns what to tell the user."""
    lacking, graph = lacking_sources(draft.params), draft.check(models=False)
    parents, runs = parents_of(graph), len(draft.params["runs"])
    left_out: dict[str, list[str]] = {}
    for name, stage in graph.items():
        wanted = [path for a in with_ancestors([name], parents) for path in lacking.get(a, ())]
        for path in stage.params if wanted and "@" in name else ():
            section, key = [*path.split("."), ""][:2]
            if draft.params[section].pop(key, None) and section in ("datasets", "runs"):
                left_out.setdefault(folders_of(wanted), []).append(key)
    if not left_out:
        return ["Every source is at hand."]
    files = sorted({path for paths in lacking.values() for path in paths})
    return [
        *(f"Left out, for want of {why}: {', '.join(names)}" for why, names in left_out.items()),
        f"Kept {len(draft.params['runs'])} of {runs} runs. For the rest, put these in "
        "PAIRFLOW_DATA and choose the preset again with `pairflow use`:",
        *(f"  {file}" for file in files),
    ]


def folders_of(paths: Iterable[str]) -> str:
    return ", ".join(sorted({path.partition("/")[0] for path in paths}))
