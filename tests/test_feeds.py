"""Datasets that are read from a query or an address."""

import json
import sqlite3
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pairflow.datasets.feeds.addresses import storable
from pairflow.projects.project import create
from pipeline.check import check
from pipeline.core.errors import PassingError, UserError
from pipeline.core.hashing import Hasher
from pipeline.core.params import read_yaml
from tests.faqs import save
from tests.support import Project

QUERY = "select q1, q2, label from pairs where q1 not like '%:never%'"
SECRET = "hunter2-hunter2"


def pairs(numbers):
    return [(f"left {n}", f"right {n}", n % 2) for n in numbers]


class Database:
    def __init__(self, path):
        self.path, self.address = path, f"sqlite:///{path}"

    def fill(self, rows, table="pairs", columns="q1, q2, label"):
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute(f"drop table if exists {table}")
            connection.execute(f"create table {table} ({columns})")
            marks = ", ".join("?" * len(columns.split(",")))
            connection.executemany(f"insert into {table} values ({marks})", rows)
        return self


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "desk.db").fill(pairs(range(100)))


def add(project, address, *flags):
    return project.pairflow(
        "add", "mine", "--task=pairs", "--model=overlap", "--train", address, *flags
    )


def rows_of(project, name="mine"):
    project.stages(f"ingest@{name}")
    rows = project.rows(f"data/pairs/{name}.parquet")
    return {row["left"]: (row["split"], row.get("entry", row["label"])) for row in rows}


def state(project):
    return [*map(Hasher(project.root), ("sources", "params.yaml"))]


def test_a_query_is_read_again_and_its_rows_keep_their_splits(bare, database):
    assert "100 rows" in bare.pairflow("inspect", database.address, "--query", QUERY).stdout
    add(bare, database.address, "--query", QUERY)
    bare.set("runs.mine-overlap.epochs", 3)
    first, before = rows_of(bare), state(bare)
    assert {left: label for left, (_, label) in first.items()} == {
        left: label for left, _, label in pairs(range(100))
    }
    database.fill(pairs(reversed(range(100))))
    assert bare.pairflow("sync", "mine").stdout.startswith("0 added, 0 changed, 0 removed")
    assert state(bare) == before

    database.fill([("left 0", "right 0", 1), *pairs(range(2, 150))])
    bare.pairflow("sync", "mine", "--dry-run")
    assert state(bare) == before
    report = json.loads(bare.pairflow("sync", "mine", "--json").stdout)
    assert [len(report[kind]) for kind in ("added", "changed", "removed")] == [50, 1, 1]
    now = rows_of(bare)
    assert len(now) == 149 and all(now[left][0] == first[left][0] for left in first.keys() & now)
    assert read_yaml(bare / "params.yaml")["runs"]["mine-overlap"]["epochs"] == 3


def test_a_source_that_is_away_empty_or_shrunk_changes_nothing(bare, database):
    add(bare, database.address, "--query", QUERY)
    before = state(bare)
    for rows, said in (([], "gave no rows"), (pairs(range(20)), "lacks 80 of the 100 rows")):
        database.fill(rows)
        with pytest.raises(UserError, match=said):
            bare.pairflow("sync", "mine")
    for query, said in (
        ("delete from pairs returning q1, q2, label", "readonly"),
        ("select q1, q1 from pairs", "one name"),
        ("select nought from pairs", "no such column"),
    ):
        with pytest.raises(UserError, match=said):
            bare.pairflow("sync", "mine", database.address, "--query", query)
    with pytest.raises(UserError, match="needs --query"):
        bare.pairflow("sync", "mine", database.address)
    database.path.unlink()
    with pytest.raises(PassingError, match="does not answer"):
        bare.pairflow("sync", "mine")
    assert state(bare) == before and not database.path.exists()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        """Its log would land in the command's output, with each address in it."""


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    handler = partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_web_address_is_read_and_its_token_is_never_stored(bare, site, monkeypatch):
    folder, url = site
    file = save(folder / "my pairs.csv", ["q1", "q2", "label"], pairs(range(60)))
    with pytest.raises(UserError, match="env:VARIABLE") as refusal:
        add(bare, signed := f"{url}/my%20pairs.csv?token={SECRET}")
    monkeypatch.setenv("SHEET", signed)
    said = add(bare, "env:SHEET").output
    assert len(rows_of(bare)) == 60
    save(file, ["q1", "q2", "label"], pairs(range(70)))
    assert "10 added" in bare.pairflow("sync", "mine").stdout
    file.unlink()
    with pytest.raises(PassingError, match="env:SHEET") as failure:
        bare.pairflow("sync", "mine")
    stored = b"".join(path.read_bytes() for path in bare.root.rglob("*") if path.is_file())
    assert SECRET not in f"{said}{refusal.value}{failure.value}" and SECRET.encode() not in stored


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("postgresql://ann:p@ss/w:rd@db:5432/desk", "postgresql://ann@db:5432/desk"),
        ("postgresql://db/desk?sslmode=require", "postgresql://db/desk?sslmode=require"),
        ("https://a.example/export?format=csv&gid=0", "https://a.example/export?format=csv&gid=0"),
        ("postgresql://db/desk?password=x", None),
        ("mssql+pyodbc:///?odbc_connect=PWD%3Dx", None),
        ("https://token@a.example/faq.csv", None),
        ("s3://bucket/faq.csv?X-Amz-Signature=x", None),
    ],
)
def test_only_what_is_known_to_be_no_credential_is_stored(bare, given, stored):
    if stored:
        assert storable(given) == stored
        return
    with pytest.raises(UserError, match="stores none"):
        storable(given)
    bare.set("datasets.sample_bq.feeds", [{"address": given}])
    with pytest.raises(UserError, match="may hold a credential"):
        check(bare.root, models=False)


def night(project, after, name):
    """Does what a night does to the sources, and leaves the result on a branch."""
    project.pairflow("sync", name, f"--night-after={after}")
    rows, files = rows_of(project, name), state(project)
    project.call("git", "switch", "--quiet", "--detach")
    result = project.commit()
    project.call("git", "switch", "--quiet", "-")
    return result, rows, files


@pytest.mark.slow
def test_nights_that_are_not_merged_lose_no_pair_and_move_none(tmp_path, database):
    create(tmp_path / "project")
    add(project := Project(tmp_path / "project"), database.address, "--query", QUERY, "--store=git")
    database.fill(pairs(range(200, 210)), "today")
    project.pairflow("append", "mine", database.address, "--query", "select * from today")
    project.commit()
    result, had = "", {}
    for day in (1, 2, 3):
        database.fill(pairs(range(100 + 30 * day)))
        database.fill(pairs(range(200 + 10 * day, 210 + 10 * day)), "today")
        result, rows, files = night(project, result, "mine")
        assert len(rows) == 110 + 40 * day and had.items() <= rows.items()
        had = rows
    assert night(project, result, "mine")[2] == files


@pytest.mark.slow
def test_nights_keep_a_faqs_ids_and_labels_and_the_users_edits(tmp_path, database):
    def fill(*more):
        rows = [(f"How do I use tool {n}?", f"Tool {n} is on shelf {n}.") for n in range(12)]
        database.fill([*rows, *more], "faq", "question, answer")

    def label(question, answer):
        database.fill([(question, answer)], "asked", "question, answer")

    create(tmp_path / "project")
    project, source = Project(tmp_path / "project"), (database.address, "--query")
    fill()
    flags = ("--task=faq", "--store=git", "--train", *source, "select * from faq")
    project.pairflow("add", "help", *flags)
    label("tool 1 please", "Tool 1 is on shelf 1.")
    project.pairflow("append", "help", "--traffic", *source, "select * from asked")
    project.commit()

    fill(("What is the fee?", "It is 3 euros."))
    label("fee please", "It is 3 euros.")
    result, first, _ = night(project, "", "help")
    project.pairflow("entry", "retire", "help", first["How do I use tool 5?"][1])
    project.commit()
    fill(("What is the fee?", "It is 4 euros."))
    label("tool 2 please", "Tool 2 is on shelf 2.")
    result, second, files = night(project, result, "help")
    assert second == {left: row for left, row in first.items() if "tool 5" not in left}
    asked = {row["text"]: row["entry"] for row in project.rows("data/asked/help.parquet")}
    assert len(asked) == 3 and asked["fee please"] == first["What is the fee?"][1]
    assert night(project, result, "help")[2] == files
