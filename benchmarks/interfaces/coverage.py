"""Lists the commands, calls and routes from the program itself, and finds any that is not timed."""

import inspect
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import MagicMock

from benchmarks.interfaces import calls, commands, routes

_SEARCH = "It needs OpenSearch, which is a download."
NOT_TIMED = {
    "pairflow serve": "It runs until it is stopped, and does the work of `run` and `audit`.",
    "pairflow worker": "It runs until it is stopped, and does the stages of `run`.",
    "pairflow deploy": "It needs a Prefect server of the user's, and reads no data.",
    "pairflow install-allennlp": "It is a download of 2.7 GB.",
    **dict.fromkeys((f"pairflow search {verb}" for verb in ("start", "stop", "prune")), _SEARCH),
}


def timed():
    lines = (line for script in commands.SCRIPTS for line in script.splitlines())
    names = {*filter(None, map(commands.command_of, lines)), "init", "api", "review"}
    tables = {
        "Python": [name for group in calls.CALLS.values() for name in group],
        "service": [*routes.FAQ_SERVICE, *routes.PAIR_SERVICE],
        "review": routes.REVIEW,
    }
    listed = {f"{title}: {routes.route_of(name)}" for title in tables for name in tables[title]}
    return listed | {f"pairflow {name}" for name in names}


def offered():
    import typer

    from pairflow.cli import app

    return {*_commands(typer.main.get_command(app), "pairflow"), *_calls(), *_routes()}


def gaps():
    """Lists what is neither timed nor excused, and what is listed here and is no more."""
    return sorted(offered() ^ (timed() | NOT_TIMED.keys()))


def _commands(command, name):
    if not hasattr(command, "commands"):
        yield name
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{name} {word}")


def _calls():
    import pairflow

    for name in pairflow.__all__:
        if inspect.isfunction(public := getattr(pairflow, name)):
            yield f"Python: {name}"
        elif not issubclass(public, tuple | Exception):
            members = inspect.getmembers(public, lambda m: callable(m) or isinstance(m, property))
            yield from (f"Python: {name}.{member}" for member, _ in members if member[0] != "_")


def _routes():
    """The apps get stand-ins for their models, since only their tables of routes are read."""
    from pairflow.review import routes as review
    from pairflow.review.access import Access
    from pairflow.service import routes as service

    with TemporaryDirectory() as root:
        Path(root, ".pairflow").mkdir()
        apps = [("review", review.make_app(MagicMock(root=Path(root)), Access("a password")))]
    for ask in (True, None):
        apps.append(("service", service.make_app("", MagicMock(**{"served.ask": ask}))))
    for title, app in apps:
        for route in app.routes:
            for method in route.methods - {"HEAD"}:
                is_file = route.path.endswith((".css", ".js"))
                yield f"{title}: {routes.FILES if is_file else f'{method} {route.path}'}"
