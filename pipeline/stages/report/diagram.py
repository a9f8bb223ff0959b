"""The graph of stages with their durations, laid out from the receipts.

Each stage has a row, and rails beside the rows join them, as in `git log --graph`. So the picture
grows downwards only, and fits a phone or a sheet of paper.
"""

from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from pipeline.stages.report.tables import duration

WIDTH, HEIGHT = 14, 28
"""The size of a rail's lane, and of a row."""


@dataclass(frozen=True)
class Node:
    kind: str
    key: str
    time: str
    share: float
    """Its duration as a share of the longest stage's."""
    x: int
    y: int

    def path_to(self, other: "Node") -> str:
        """In SVG: down this stage's lane, then across to the other."""
        turn = other.y - HEIGHT // 2
        return f"M{self.x} {self.y}V{turn}Q{self.x} {other.y} {other.x} {other.y}"


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[tuple[Node, Node]]
    width: int
    height: int
    total: str

    def rails(self, node: Node) -> str:
        """The SVG path of the edges that touch a stage's row."""
        passing = {a: b for a, b in self.edges if a.y <= node.y < b.y}
        ending = [(a, b) for a, b in self.edges if b is node]
        return "".join(a.path_to(b) for a, b in (*passing.items(), *ending))

    def sources(self, node: Node) -> list[str]:
        return [f"{a.kind} {a.key}".strip() for a, b in self.edges if b is node]


def lay_out(receipts: dict[str, dict[str, Any]]) -> Graph:
    direct = _direct_parents(receipts)
    order: list[str] = []

    def visit(name: str) -> None:
        """Depth first, so that a chain of stages stays together and few rails run side by side."""
        if name not in order and all(parent in order for parent in direct[name]):
            order.append(name)
            for child in (other for other in direct if name in direct[other]):
                visit(child)

    for name in direct:
        if not direct[name]:
            visit(name)
    longest = max((receipt["duration_s"] for receipt in receipts.values()), default=0) or 1
    last_child = {parent: row for row, name in enumerate(order) for parent in direct[name]}
    taken_until: dict[int, int] = {}
    nodes: dict[str, Node] = {}
    for row, name in enumerate(order):
        lane = next(lane for lane in count() if taken_until.get(lane, 0) <= row)
        taken_until[lane], seconds = last_child.get(name, row), receipts[name]["duration_s"]
        kind, _, key = name.partition("@")
        x, y = lane * WIDTH + WIDTH // 2, row * HEIGHT + HEIGHT // 2
        nodes[name] = Node(kind, key, duration(seconds), seconds / longest, x, y)
    return Graph(
        list(nodes.values()),
        [(nodes[parent], nodes[name]) for name in nodes for parent in direct[name]],
        len(taken_until) * WIDTH,
        len(nodes) * HEIGHT,
        duration(sum(receipt["duration_s"] for receipt in receipts.values())),
    )


def _direct_parents(receipts: dict[str, dict[str, Any]]) -> dict[str, list[str]]:
    """An edge that a longer path implies would only clutter the picture."""
    makers = {path: name for name, receipt in receipts.items() for path in receipt["outputs"]}
    parents = {
        name: sorted({makers[path] for path in receipt["inputs"] if path in makers})
        for name, receipt in receipts.items()
    }

    @cache
    def above(name: str) -> frozenset[str]:
        return frozenset(parents[name]).union(*map(above, parents[name]))

    return {
        name: [parent for parent in sources if not any(parent in above(other) for other in sources)]
        for name, sources in parents.items()
    }
