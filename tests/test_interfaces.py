"""The benchmark of every command, call and route leaves none out, and notices one that outgrows."""

from benchmarks.interfaces import coverage, routes, table


def test_every_command_call_and_route_is_timed_or_excused(monkeypatch):
    assert coverage.gaps() == []
    monkeypatch.delitem(routes.REVIEW, "POST /problems")
    monkeypatch.delitem(coverage.NOT_TIMED, "pairflow search stop")
    assert coverage.gaps() == ["pairflow search stop", "review: POST /problems"]


def test_what_grows_faster_than_its_input_is_named():
    small = {"wall_s": 0.5, "cpu_s": 0, "peak_mb": 50}
    large = {
        "linear": {"wall_s": 50, "cpu_s": 1, "peak_mb": 5000},
        "slow": {"wall_s": 70, "cpu_s": 1, "peak_mb": 50},
        "greedy": {"wall_s": 1, "cpu_s": 1, "peak_mb": 7000},
    }
    figures = {name: {"small": small, "large": large[name]} for name in large}
    assert table.outgrowing(figures) == ["slow", "greedy"]
