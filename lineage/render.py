"""A trace as a tree, as Mermaid, and as W3C PROV."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from rich.text import Text
from rich.tree import Tree

from pipeline.learning.differences import flattened

Trace = dict[str, Any]


def as_tree(trace: Trace) -> Tree:
    """A stage that several paths lead to is spelled out once."""
    where = f"at {trace['commit'][:10]}" if trace["commit"] else "in the workspace"
    tree = Tree(Text(f"{trace['artifact']} {where}", "bold"))
    shown = set()

    def add(parent: Tree, name: str) -> None:
        if name in shown or name not in trace["stages"]:
            parent.add(Text(f"{name} ({'see above' if name in shown else 'no record'})"))
            return
        shown.add(name)
        stage = trace["stages"][name]
        node = parent.add(Text.assemble((name, "bold"), *(f"\n{line}" for line in _facts(stage))))
        by_maker: dict[tuple[str, ...], list[str]] = {}
        for item in stage["inputs"]:
            by_maker.setdefault(tuple(item["made_by"]), []).append(
                _hashed(item["path"], item["md5"])
            )
        for makers, paths in by_maker.items():
            branch = node.add(Text(f"{'reads' if makers else 'source'}: {', '.join(paths)}"))
            for maker in makers:
                add(branch, maker)

    top = tree.add(Text(", ".join(_hashed(*pair) for pair in trace["hashes"].items())))
    for name in trace["made_by"]:
        add(top, name)
    return tree


def _hashed(path: str, md5: str) -> str:
    return f"{path} {md5[:8]}"


def _facts(stage: dict[str, Any]) -> Iterator[str]:
    for section, value in stage["params"].items():
        if section != "runs":  # the report's: each run's own stages show them
            pairs = (f"{key or section}={shown}" for key, shown in flattened(value))
            yield f"params {section}: {', '.join(pairs)}"
    if stage["code"]:
        yield f"code: {', '.join(_hashed(*pair) for pair in stage['code'].items())}"
    if not stage.get("has_receipt", True):
        yield f"command: {stage['command']}"
        yield "no receipt: the stage writes none, so this is all that dvc.lock records"
        return
    if (receipt := stage["receipt"]) is None:
        yield "receipt: not pulled; `dvc pull` adds sources, libraries, device, rows and times"
        return
    for source in receipt.get("sources", []):
        if "file" in source:
            yield f"file: {source['file']}, sha256 {source['sha256']}, {source['url'] or 'no URL'}"
    for terms in dict.fromkeys(s["terms"] for s in receipt.get("sources", []) if "terms" in s):
        yield f"terms: {terms}"
    for model in receipt.get("pretrained", []):
        yield f"pretrained: {model['name']}, revision {model['revision'] or 'as hashed'}"
    if server := receipt.get("server"):
        yield f"server: {server['distribution']} {server['version']} at {server['url']}"
    if rows := receipt.get("rows"):
        dropped = "".join(f"; {count:,} left out: {why}" for why, count in rows["dropped"].items())
        yield f"rows: {rows['in']:,} in, {rows['out']:,} out{dropped}"
    if seeds := receipt.get("seeds"):
        yield f"seeds: {', '.join(map(str, seeds))}"
    yield f"libraries: {', '.join(f'{name} {v}' for name, v in receipt['libraries'].items())}"
    machine = receipt["machine"]
    device = [receipt.get("device_name", machine["processor"]), receipt.get("precision")]
    yield (
        f"ran: {receipt['started']}, {receipt['duration_s']} s, {receipt['peak_memory_mb']} MB, "
        f"{', '.join(filter(None, device))}, threads: {machine['threads']}"
    )


def as_mermaid(trace: Trace) -> str:
    ids: dict[str, str] = {}
    lines = ["flowchart LR"]

    def node(label: str, opening: str = "[", closing: str = "]") -> str:
        if label not in ids:
            ids[label] = f"n{len(ids)}"
            text = "".join(c if c.isalnum() or c in " ./_-" else f"#{ord(c)};" for c in label)
            lines.append(f'  {ids[label]}{opening}"{text}"{closing}')
        return ids[label]

    for name, stage in trace["stages"].items():
        this = node(name)
        sources = [item["path"] for item in stage["inputs"] if not item["made_by"]]
        sources += [s["file"] for s in (stage["receipt"] or {}).get("sources", []) if "file" in s]
        makers = dict.fromkeys(maker for item in stage["inputs"] for maker in item["made_by"])
        for origin in [*(node(source, "[(", ")]") for source in sources), *map(node, makers)]:
            lines.append(f"  {origin} --> {this}")
    artifact = node(trace["artifact"], "([", "])")
    return "\n".join([*lines, *(f"  {node(name)} --> {artifact}" for name in trace["made_by"])])


def as_prov(trace: Trace) -> str:
    """Files are entities named by path and hash; stages are activities."""
    from prov.model import ProvDocument

    document = ProvDocument()
    document.add_namespace("pf", "urn:pairflow:")
    entities: dict[str, Any] = {}

    def entity(kind: str, name: str, version: str | None, **facts: Any) -> Any:
        if (key := f"pf:{kind}/{quote(name)}/{version}") not in entities:
            known = {f"pf:{fact}": value for fact, value in facts.items() if value is not None}
            entities[key] = document.entity(key, {"prov:label": name, "pf:kind": kind, **known})
        return entities[key]

    for name, stage in trace["stages"].items():
        receipt = stage["receipt"] or {}
        started = ended = None
        if receipt:
            started = datetime.fromisoformat(receipt["started"])
            ended = started + timedelta(seconds=receipt["duration_s"])
        facts = {"command": stage["command"], "params": stage["params"], **receipt}
        attributes = {
            f"pf:{key}": json.dumps(value, ensure_ascii=False, default=str)
            if isinstance(value, dict | list)
            else value
            for key, value in facts.items()
        }
        activity = document.activity(f"pf:stage/{quote(name)}", started, ended, attributes)
        used = [entity("code", path, md5, md5=md5) for path, md5 in stage["code"].items()]
        for item in stage["inputs"]:
            used.append(read := entity("file", item["path"], item["md5"], md5=item["md5"]))
            for maker in item["made_by"]:
                for path, md5 in trace["stages"].get(maker, {}).get("outputs", {}).items():
                    if path.startswith(f"{item['path']}/"):
                        document.hadMember(read, entity("file", path, md5, md5=md5))
        for source in receipt.get("sources", []):
            if "file" in source:
                used.append(entity("source", source["file"], source["sha256"], **source))
        for model in receipt.get("pretrained", []):
            used.append(
                entity("model", model["name"], model["revision"], revision=model["revision"])
            )
        for source_entity in used:
            document.used(activity, source_entity)
        for path, md5 in stage["outputs"].items():
            document.wasGeneratedBy(entity("file", path, md5, md5=md5), activity)
    return str(document.serialize(format="json", indent=1))
