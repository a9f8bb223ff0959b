"""The report, with what git knows of each run: its scores over time, its promotions, its flips.

No stage may read git, since DVC could not tell when that stage is out of date.
"""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from lineage.checks.finding import OTHER_CODE, UNCHECKED
from lineage.checks.result import require_sound
from lineage.history import Version, predecessor, versions
from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, runs_of
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.releases import PRODUCTION, Release, recorded_at, releases, standing
from lineage.rivalry import flipped
from pairflow.projects.repro import refresh_report
from pairflow.releases.flips import served_flips
from pairflow.releases.standing import standing_of
from pairflow.releases.week import week_tables
from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.learning.bootstrap import FAQ_TITLES, TITLES
from pipeline.stages.report.charts import Chart, chart
from pipeline.stages.report.pages import HISTORY, PRODUCTION_MARK, render
from pipeline.stages.report.tables import Cell, Line, Table, percent

_TITLES = TITLES | FAQ_TITLES
_FLIPS_SHOWN = 10
_TIME = "%Y-%m-%d %H:%M"


def write_weekly(root: Path, since: str | None = None, log: Path | None = None) -> Path:
    """`since` is the revision to compare with; else each run's production or previous model."""
    refresh_report(root)
    source, target = root / "reports" / "index.html", root / "reports" / "weekly.html"
    page = source.read_text(encoding="utf-8") if source.exists() else ""
    before, mark, rest = page.partition(HISTORY[0])
    if not mark:
        raise UserError("There is no report of this release yet. Run `dvc repro`, or `dvc pull`.")
    now, released = Recorded(root), releases(root)
    scored = [run for run in runs_of(now) if run.is_scored]
    for run in scored:
        require_sound(run, tolerated=(UNCHECKED, OTHER_CODE))
    runs = [_run(run, since, released) for run in progress(scored, "reading git")]
    history = render("history.html", runs=runs, promotions=_promotions(root, released))
    weeks = week_tables(log, scored) if log else []
    opening = render("production.html", standings=[*map(standing_of, scored)], weeks=weeks)
    before = before.replace(PRODUCTION_MARK, opening, 1)
    target.write_text(before + history + rest.partition(HISTORY[1])[2], encoding="utf-8")
    return target


def _run(run: Run, since: str | None, released: list[Release]) -> dict[str, Any]:
    now, promoted = run.recorded, [version for version in released if version.run == run.name]
    history, rival, flips = versions(now, run.name), None, None
    if not since:
        rival = predecessor(now, run.name, history)
    elif any(since in (PRODUCTION, version.version) for version in promoted) or not any(
        since in (PRODUCTION, version.version) for version in released
    ):
        rival = since, recorded_at(now.root, run.name, since)
    if rival := rival if rival and run.scoring in rival[1].snapshot.records else None:
        old = find_run(run.name, rival[1])
        flips = served_flips(old, run) if isinstance(run, FaqRun) else flipped(old, run)

    def shown(change: str) -> list[dict[str, Any]]:
        return (
            [row for row in flips["rows"] if row["change"] == change][:_FLIPS_SHOWN]
            if flips
            else []
        )

    many = history and len(history[-1].scores["dev"].get("classes", ())) > 2
    key = "macro_f1" if many else run.SCORES[0]
    return {
        "name": run.name,
        "columns": run.FLIP_COLUMNS,
        "named": run.name_of,
        "table": _scores(history, key, {version.commit: version.version for version in promoted}),
        "charts": [_trend(history, key)]
        if sum(key in version.scores["dev"] for version in history) > 1
        else [],
        "rival": rival and rival[0],
        "flips": flips and flips | {change: shown(change) for change in ("fixed", "broken")},
    }


def _scores(history: list[Version], key: str, tags: dict[str, str]) -> Table:
    title, lines = _TITLES[key], []
    for number, version in enumerate(history, 1):
        other_rows = number > 1 and history[number - 2].data != version.data
        name = version.commit[:7] if version.commit else "workspace"
        cells = [
            Cell(f"{number}. {name}", tags.get(version.commit or "", "")),
            Cell(f"{version.time:{_TIME}}" if version.time else ""),
            Cell(version.subject[:80]),
            *(Cell(percent(version.scores[split].get(key))) for split in ("dev", "test")),
            Cell(version.data[:8], "changed" if other_rows else ""),
        ]
        lines.append(Line(cells, "best" if version is history[-1] else ""))
    head = ["version", "committed, UTC", "message", f"dev {title}", f"test {title}", "data"]
    note = (
        "Percent, the newest first. Where the data changed, two scores are of different rows: "
        "`pairflow diff REV` compares them on the rows that both have."
    )
    return Table("Scores across commits", head, lines[::-1], [note])


def _trend(history: list[Version], key: str) -> Chart:
    series = {
        split: [
            (float(number), 100 * version.scores[split][key])
            for number, version in enumerate(history, 1)
            if key in version.scores[split]
        ]
        for split in ("dev", "test")
    }
    breaks = tuple(n for n, (a, b) in enumerate(pairwise(history), 2) if a.data != b.data)
    note = "No line joins two versions whose rows differ." * bool(breaks)
    series = {split: points for split, points in series.items() if points}
    trend = chart("From version to version", "version", f"{_TITLES[key]}, %", series, note=note)
    return replace(trend, breaks=breaks)


def _promotions(root: Path, released: list[Release]) -> Table:
    live = [release for held in standing(root).values() for release in held[-1:]]
    lines = []
    for release in reversed(released):
        texts = [
            f"{release.run} {release.version}",
            f"{release.time:{_TIME}}",
            release.reason,
            release.commit[:7],
        ]
        state, kind = (
            ("in production", "best") if release in live else ("withdrawn" * release.withdrawn, "")
        )
        lines.append(Line([*map(Cell, [*texts, state])], kind))
    notes = [] if lines else ["Nothing has been promoted. `pairflow promote RUN` does that."]
    return Table("Promotions", ["version", "time, UTC", "why", "commit", "now"], lines, notes)
