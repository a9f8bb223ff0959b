"""Shows the figures of both sizes side by side, and finds what grew faster than its input."""

from benchmarks.interfaces.inputs import SCALES

_NOISE = 1.25  # else what is exactly linear, such as `ask_many`, would fail every other time
_GROWTH = _NOISE * SCALES["large"] / SCALES["small"]
_TICK_S = 0.01  # the system counts CPU time in these


def outgrowing(figures):
    """Lists the names whose time or memory grew by more than the input did."""
    return [
        name
        for name, sizes in figures.items()
        if any(sizes["large"][key] > _GROWTH * max(v, _TICK_S) for key, v in sizes["small"].items())
    ]


def markdown(figures):
    lines = ["| work | seconds, small | large | CPU seconds, small | large | MB, small | large |"]
    lines.append("|---|" + "--:|" * 6)
    for name, sizes in figures.items():
        cells = [
            format(sizes[size][key], form)
            for key, form in (("wall_s", ".3f"), ("cpu_s", ".2f"), ("peak_mb", ","))
            for size in SCALES
        ]
        lines.append(f"| {name.replace('*', '…')} | {' | '.join(cells)} |")
    return "\n".join(lines)
