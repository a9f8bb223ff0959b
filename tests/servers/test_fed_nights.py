"""Nights whose dataset is a query of a real PostgreSQL."""

import csv
import json
import subprocess
import sys

import pytest

from pairflow.projects.project import create
from pipeline.core.errors import UserError
from tests.servers.conftest import free_port
from tests.servers.nights_support import FLOW, RUN, SCHEDULED, Ended, Office, keep_stages, tickets
from tests.servers.postgres import PASSWORD, Postgres
from tests.servers.prefect_support import query

QUERY = "select q1, q2, label from tickets where q1 not like '%:never%'"
IMPATIENT = "import flows.dispatch; flows.dispatch.RETRY_WAITS_S[:] = [0.1]"
SAVE = (
    "import sys; from prefect.blocks.system import Secret; Secret(value=sys.argv[1]).save('desk')"
)


@pytest.fixture
def database(open_folder):
    (folder := open_folder / "postgres").mkdir()
    (server := Postgres(folder, free_port())).start()
    try:
        server.execute("create table tickets (id serial, q1 text, q2 text, label boolean)")
        yield server
    finally:
        server.stop()


def insert(database, folder, count, seed):
    with tickets(folder / "rows.csv", count, seed).open() as file:
        rows = [(left, right, label == "1") for left, right, label in [*csv.reader(file)][1:]]
    database.execute("insert into tickets (q1, q2, label) values (%s, %s, %s)", rows)


def test_nights_against_postgresql(database, prefect_api, tmp_path, monkeypatch):
    for name, value in prefect_api.items():
        monkeypatch.setenv(name, value)
    create(tmp_path / "ours")
    office, url = Office(tmp_path / "ours"), prefect_api["PREFECT_API_URL"]
    insert(database, tmp_path, 400, 1)
    flags = ("--task=pairs", "--model=overlap", "--only", "--query", QUERY)
    said = office.pairflow("add", "tickets", "--train", database.address, *flags).stderr
    assert "password is not stored" in said
    with pytest.raises(UserError, match="no password"):
        office.pairflow("sync", "tickets")
    deleting = "with gone as (delete from tickets returning *) select * from gone"
    with pytest.raises(UserError, match="The query failed"):
        office.pairflow("sync", "tickets", database.address, "--query", deleting)
    office.call(sys.executable, "-c", SAVE, database.address)
    office.call("pairflow", "sync", "tickets", "block:desk", "--query", QUERY)
    office.drop_baselines()
    office.set(f"runs.{RUN}.epochs", 2)
    keep_stages(office, ["report", "card"])
    office.build()
    office.commit()

    def night():
        options = json.dumps({"unattended": True})
        done = office.call(sys.executable, "-c", IMPATIENT + FLOW, "reproduce", options)
        assert PASSWORD not in done.stdout + done.stderr
        return Ended(*json.loads(done.stdout.splitlines()[-1]))

    def checks_of(ended):
        artifacts = query(url, "artifacts", artifacts={"flow_run_id": {"any_": [ended.id]}})
        [table] = (artifact["data"] for artifact in artifacts if artifact["key"] == "checks")
        return {row["check"]: row["status"] for row in json.loads(table)}

    insert(database, tmp_path, 100, 2)
    ended = night()
    assert ended.state == "Completed" and checks_of(ended)["max_fall"] == "passed"
    result = office.git("rev-parse", SCHEDULED)
    counts = office.json("pairflow", "diff", "HEAD", SCHEDULED)["datasets"]["tickets"]["counts"]
    assert [sum(count[kind] for count in counts) for kind in ("added", "removed")] == [100, 0]

    database.execute("update tickets set label = label where id % 3 = 0")  # which reorders them
    ended = night()
    assert ended.state == "Completed" and ended.message.startswith("Ran 0 stages; 0 came")

    database.execute("delete from tickets where id % 5 < 2")
    ended = night()
    assert ended.state == "Failed" and "it had 500 rows, and has 300" in ended.message
    assert f"train@{RUN}" in ended.message.partition("Not run")[2]
    assert checks_of(ended)["max_fall"] == checks_of(ended)["max_test_changed"] == "error"

    database.stop()
    ended = night()
    assert ended.state == "Failed" and "does not answer" in ended.message
    assert office.git("rev-parse", SCHEDULED) == result and not office.git("status", "--porcelain")
    assert PASSWORD not in office.git("log", "--all", "--patch")
    assert subprocess.run(["grep", "-rq", PASSWORD, office.root]).returncode == 1
