"""This reads YAML as lists, objects and texts. Every value stays text, and no tag is acted on."""

from typing import Any

import yaml

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import DEPTH, require_nodes


def parse(name: str, text: str) -> Any:
    """Parses YAML within the limits, towards which an alias counts for all that it repeats."""
    anchors = dict[str, tuple[Any, int, int]]()
    opened: list[tuple[list[Any], str | None, int, int]] = [([], None, 0, 0)]
    nodes = size = 0
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            value: Any
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append(([], event.anchor, nodes, size))
                if len(opened) > DEPTH:
                    raise UserError(f"{name} is nested too deeply: the limit is {DEPTH} levels.")
                continue
            if isinstance(event, yaml.ScalarEvent):
                value, anchor, before = event.value, event.anchor, (nodes, size)
                size += len(value)
            elif isinstance(event, yaml.AliasEvent):
                (value, more, longer), anchor = anchors[event.anchor], None
                nodes, size = nodes + more, size + longer
            elif isinstance(event, yaml.CollectionEndEvent):
                value, anchor, *before = opened.pop()  # type: ignore[assignment]
                if isinstance(event, yaml.MappingEndEvent):
                    value = dict(zip(map(str, value[::2]), value[1::2], strict=True))
                    value = value.pop("<<") | value if isinstance(value.get("<<"), dict) else value
            else:
                continue
            require_nodes(name, nodes := nodes + 1, size)
            if anchor:
                anchors[anchor] = value, nodes - before[0], size - before[1]
            opened[-1][0].append(value)
    except (yaml.YAMLError, KeyError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", "an alias has no anchor")
        raise UserError(
            f"{name}{f', line {mark.line + 1}' if mark else ''}: malformed YAML ({cause})."
        ) from None
    documents = opened[0][0]
    return documents[0] if len(documents) == 1 else documents
