"""What a night builds, keeps and sends, with a real Prefect server and real remotes."""

import csv
import json
import random
import shutil

import pytest

from lineage.recorded import Recorded
from lineage.releases import production
from tests.desks import FaqDesk
from tests.faqs import save
from tests.servers.nights_support import (
    REJECTED,
    RUN,
    SCHEDULED,
    Office,
    add_tickets,
    keep_stages,
    tickets,
)
from tests.servers.prefect_support import api, background, query, wait_for, working_in
from tests.support import Project

SHARED = {"push": True, "git_remote": "origin", "promote": [RUN]}
SECRET = "never-shared"
SOURCE = "sources/tickets/train.csv"


@pytest.fixture(scope="module")
def founded(tmp_path_factory):
    return Office.start(tmp_path_factory.mktemp("office")).root.parent


@pytest.fixture
def url(prefect_api, monkeypatch):
    for name, value in prefect_api.items():
        monkeypatch.setenv(name, value)
    return prefect_api["PREFECT_API_URL"]


@pytest.fixture
def office(founded, tmp_path, url):
    return Office(shutil.copytree(founded, tmp_path / "office") / "ours")


def keep_secrets(office, mark):
    """Leaves an untracked file, an uncommitted edit, and a commit of an unpushed branch."""
    (office / "models/scratch.env").write_text(f"KEY={SECRET}")
    office.git("switch", "--create", f"idea-{mark}")
    office.commit_file("idea.txt", f"{SECRET} {mark}")
    with (office / "params.yaml").open("a") as params:
        params.write(f"# {SECRET}\n")


def test_a_commit_during_a_night_survives_the_merge(office):
    office.commit_file("topic.txt", "the second day")
    with office.held_night() as (finish, _):
        office.commit_file("meanwhile.txt", "written during the night")
        assert finish().state == "Completed"
    office.git("merge", "--no-edit", SCHEDULED)
    assert (office / "meanwhile.txt").read_text() == "written during the night"
    assert Recorded(office.root).path("open.out").read_text() == "open notes on the second day\n"


@pytest.fixture(scope="module")
def pushed(founded, tmp_path_factory, prefect_api):
    """One night that pushes, after a colleague's commit, new rows, and much that must stay."""
    office = Office(shutil.copytree(founded, tmp_path_factory.mktemp("pushed") / "office") / "ours")
    office.colleague.set(f"runs.{RUN}.epochs", 3)
    base = office.colleague.commit()
    office.colleague.git("push")
    office.commit_file("unpushed.txt", SECRET)
    office.pairflow("append", "tickets", tickets(office.root.with_name("more.csv"), 40, 2))
    for name in (f"{RUN}@v0.0.2", f"{RUN}#production#2"):  # as a promotion by hand tags it
        office.git("tag", "--annotate", "--message=By hand", name)
    (office / "models/scratch.env").write_text(f"KEY={SECRET}")
    office.replace("params.yaml", "datasets:", f"# {SECRET}\ndatasets:")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in prefect_api.items():
            patch.setenv(name, value)
        night = office.night(**SHARED)
    assert night.state == "Completed", night.message
    return office, base, night


def test_only_pushed_commits_added_rows_and_results_reach_origin(pushed):
    office, _, night = pushed
    assert SECRET.encode() not in office.on_origin()
    [batch] = office.root.glob("sources/tickets/train-0001-*.jsonl")
    assert office.git("diff", "--name-only", "origin/main", f"origin/{SCHEDULED}").split() == [
        "dvc.lock",
        f"runs/{RUN}/metrics.json",
        "sources/tickets/splits.ledger",
        f"sources/tickets/{batch.name}",
    ]
    left_out = "1 commit of main that origin/main lacks; the uncommitted models/scratch.env, params"
    assert f"Left out: {left_out}.yaml." in night.message


def test_a_version_of_an_unpushed_commit_is_neither_sent_nor_replaced(pushed):
    office, _, night = pushed
    there = office.git("ls-remote", "--tags", "origin")
    assert "v0.0.1" in there and "v0.0.2" not in there and "`pairflow share`" in night.message
    assert "v0.0.2 is of a commit that origin/main lacks" in night.message
    assert production(office.root, RUN).version == "v0.0.2"


def test_a_colleagues_commit_is_fetched_and_built(pushed):
    office, base, night = pushed
    trained = Recorded(office.root, SCHEDULED).receipt(f"train@{RUN}")
    assert trained["params"][f"runs.{RUN}"]["epochs"] == 3
    assert office.descends(SCHEDULED, base) and f"Built origin/main at {base[:10]}" in night.message


def test_each_output_goes_where_dvc_yaml_says(pushed):
    store, annex = map(pushed[0].on_remote, ("store", "annex"))
    assert b"private notes" not in store and b"elsewhere notes" not in store
    assert b"open notes" in store and annex == b"elsewhere notes on the first day\n"


def test_prefect_shows_a_nights_tags_changes_and_assets(pushed, url):
    office, base, night = pushed
    result = office.git("rev-parse", SCHEDULED)
    tags = [f"commit:{base[:7]}", f"result:{result[:7]}", "dataset:tickets", f"run:{RUN}"]
    assert [r["id"] for r in query(url, "flow_runs", flow_runs={"tags": {"all_": tags}})] == [
        night.id
    ]
    chosen = {"key": {"any_": ["changes"]}, "flow_run_id": {"any_": [night.id]}}
    rows = json.loads(query(url, "artifacts", artifacts=chosen)[0]["data"])
    changes = {(row["kind"], row["name"]): (row["before"], row["after"]) for row in rows}
    assert changes["param", f"runs.{RUN}.epochs"] == ("2", "3")
    assert {("input", "sources/tickets"), ("dataset", "tickets")} < changes.keys()

    def assets():
        wanted = {
            "event": {"name": ["prefect.asset.materialization.succeeded"]},
            "related": {"id": [f"prefect.flow-run.{night.id}"]},
        }
        events = api("POST", f"{url}/events/filter", filter=wanted)["events"]
        named = {event["resource"]["prefect.resource.name"]: event for event in events}
        return f"runs/{RUN}/metrics.json" in named and named

    events, built = wait_for(assets, "the assets", 60), Recorded(office.root, SCHEDULED)
    assert all(event["payload"]["md5"] == built.hash_of(path) for path, event in events.items())
    upstream = {
        item["prefect.resource.id"] for item in events["data/tokens/tickets.parquet"]["related"]
    }
    assert "pairflow://ours/data/pairs/tickets.parquet" in upstream


def test_the_audit_checks_what_the_nights_built(pushed, url, tmp_path):
    office = Office(shutil.copytree(pushed[0].root.parent, tmp_path / "office") / "ours")
    office.set(f"runs.{RUN}.epochs", 9)
    audit = office.flow("audit")
    assert audit.state == "Completed" and "no finding" in audit.message, audit.message
    (office / ".pairflow/scheduled/data/pairs/tickets.parquet").write_text("damaged")
    audit = office.flow("audit")
    assert audit.state == "Failed" and "tickets.parquet: it was changed" in audit.message


def test_replaced_answers_are_rejected_and_hold_back_no_other_run(tmp_path, url):
    """The spoilt FAQ is committed as built, so that only production can show what it was."""
    desk = FaqDesk.start(tmp_path / "ours")
    desk.pairflow("promote", desk.run)
    add_tickets(desk)
    keep_stages(desk, ["report"])
    desk.rewrite(lambda rows: [[question, f"Withdrawn: {answer}"] for question, answer in rows])
    (office := Office(desk.root)).add_remotes()
    desk.build()
    desk.commit()
    office.git("push", "origin", "main")
    night = office.night(**SHARED | {"promote": [desk.run, RUN]})
    assert night.state == "Rejected" and "answers are gone or rewritten" in night.message
    assert not office.git("branch", "--list", SCHEDULED)
    there = office.git("ls-remote", "origin")
    assert "pairflow/" not in there and f"{RUN}#production#1" in there
    assert production(desk.root, desk.run).version == "v0.0.1"
    assert production(desk.root, RUN).commit == office.git("rev-parse", REJECTED)
    spoilt = Recorded(desk.root, REJECTED).path("data/answers/desk.parquet").read_bytes()
    assert office.on_remote("store") and spoilt not in office.on_remote("store")


class Play:
    """The things that happen to a served project, and what must hold after each."""

    def __init__(self, office):
        self.office, self.colleague = office, office.colleague
        self.pushed, self.private = {}, {}
        """The files that commits have added, on origin's main and on the user's branches."""
        self.results, self.number = [], 0

    def ran(self, night):
        assert night.state == "Completed", night.message
        self.results.append(self.office.git("rev-parse", SCHEDULED))
        assert f"{self.results[-1]}\trefs/heads/{SCHEDULED}" in self.office.git("ls-remote")

    def night(self):
        self.ran(self.office.night(branch="main", **SHARED))
        assert self.office.descends(SCHEDULED, self.colleague.git("rev-parse", "origin/main"))

    def colleagues_push(self):
        self.pushed[name := f"theirs-{self.number}.txt"] = f"step {self.number}"
        self.colleague.push_file(name, self.pushed[name])

    def commits_during_a_night(self):
        self.colleague.push_file("topic.txt", f"day {self.number}")
        with self.office.held_night(branch="main", **SHARED) as (finish, _):
            self.colleagues_push()
            self.private[name := f"ours-{self.number}.txt"] = self.office.git(
                "branch", "--show-current"
            )
            self.office.commit_file(name, SECRET)
            self.ran(finish())

    def secrets(self):
        keep_secrets(self.office, self.number)

    def kill(self):
        self.colleague.push_file("topic.txt", f"day {self.number}")
        with self.office.held_night(branch="main", **SHARED) as (_, kill):
            kill()
        wait_for(lambda: not working_in(self.office.root), "the processes' end", 60)

    def rejection_and_acceptance(self):
        with (self.colleague / SOURCE).open() as file:
            header, *rows = csv.reader(file)
        save(self.colleague / SOURCE, header, [[a, b, 1 - int(label)] for a, b, label in rows])
        self.colleague.commit()
        self.colleague.git("push")
        before = self.office.git("ls-remote", "origin", "pairflow/*")
        assert self.office.night(branch="main", **SHARED).state == "Rejected"
        assert self.office.git("ls-remote", "origin", "pairflow/*") == before
        self.office.git("branch", "--force", SCHEDULED, REJECTED)
        self.night()

    def clean(self):
        self.office.pairflow("clean", "--keep=1")

    def check(self):
        office = self.office
        assert SECRET.encode() not in office.on_origin()
        assert b"private notes" not in office.on_remote("store") + office.on_remote("annex")
        assert all(office.descends(SCHEDULED, result) for result in self.results)
        # What would a merge of the results leave of everyone's commits?
        office.git("fetch", "--quiet")
        merges = {"origin/main": self.pushed} | {branch: {} for branch in self.private.values()}
        for name, branch in self.private.items():
            merges[branch][name] = SECRET
        for branch, files in merges.items():
            tree = office.git("merge-tree", "--write-tree", branch, SCHEDULED)
            assert {name: office.git("show", f"{tree}:{name}") for name in files} == files
        asked = tickets(office.root.with_name("asked.csv"), 40, 3)
        scores = office.pairflow("evaluate", RUN, asked, "--rev=production", "--json").stdout
        assert json.loads(scores)["accuracy"] > 0.9


def test_twenty_steps_in_random_order_lose_nothing_and_share_nothing_private(office):
    play = Play(office)
    steps = [play.night] * 3 + [play.colleagues_push] * 5 + [play.secrets] * 3 + [play.clean] * 4
    steps += [play.commits_during_a_night] * 2 + [play.kill] * 2 + [play.rejection_and_acceptance]
    random.Random(39).shuffle(steps)
    for step in [play.night, *steps, play.night]:
        play.number += 1
        print(play.number, step.__name__)
        step()
        play.check()
    assert office.flow("audit").state == "Completed"


def test_clean_keeps_two_of_ten_retrainings_and_all_that_is_published_or_promoted(office):
    office.pairflow("publish", "ours")
    first = office.commit()
    for day in range(10):
        office.set(f"runs.{RUN}.seeds", [day + 2])
        assert office.night(margin=1).message.startswith("Ran 2 stages")
    office.git("restore", "params.yaml")

    def cached():
        return {
            "".join(p.parts[-2:]) for p in (office / ".dvc/cache/files").rglob("*") if p.is_file()
        }

    def files_of(commit):
        recorded = Recorded(office.root, commit)
        outs = (out for record in recorded.snapshot.records.values() for out in record.outs.items())
        return {md5 for path, whole in outs for md5 in recorded.objects(path, whole)}

    before, wanted = cached(), set().union(*map(files_of, [first, SCHEDULED, f"{SCHEDULED}~"]))
    assert "Would remove" in office.pairflow("clean", "--keep=2", "--dry-run").stdout
    assert cached() == before > wanted
    office.pairflow("clean", "--keep=2")
    assert cached() == wanted
    assert office.json("pairflow", "audit")["findings"] == []
    assert office.flow("audit").state == "Completed"
    office.set(f"runs.{RUN}.seeds", [11])
    assert office.night().message.startswith("Ran 0 stages; 0 came from the cache")

    office.call("dvc", "gc", "--workspace", "--force")
    night = office.night()
    assert night.state == "Completed" and night.message.startswith("Ran 0 stages; 0 came")


def test_workers_get_and_send_only_what_may_be_pushed(office, tmp_path):
    def copying(source, target, **options):
        command = f"sed s/^/{target}:/ {source} > {target}"
        return {
            "cmd": command,
            "deps": [source],
            "outs": [{target: options} if options else target],
        }

    stages = {
        "far": copying("topic.txt", "far.out", remote="annex"),
        "near": copying("far.out", "near.out"),
        "uncached": copying("topic.txt", "uncached.out", cache=False),
        "unpushed": copying("topic.txt", "unpushed.out", push=False),
        "counted": {
            "cmd": "wc -c mine.txt > counted.out",
            "deps": ["mine.txt"],
            "outs": ["counted.out"],
        },
    }
    keep_stages(office, **stages)
    office.replace(".dvc/config", "../../store", str(office.root.with_name("store")))
    office.replace(".dvc/config", "../../annex", str(office.root.with_name("annex")))
    office.commit()
    office.git("push")
    (office / "mine.txt").write_text(SECRET)
    office.call("pairflow", "deploy")
    (home := tmp_path / "office" / "worker").mkdir()
    command = ("pairflow", "worker", office.root.with_name("origin").as_uri())
    env = {"TMPDIR": str(home), "PREFECT_WORKER_QUERY_SECONDS": "1"}
    with background(Project(home), *command, log=tmp_path / "log", env=env):
        said = office.call("pairflow", "run", *stages, "--workers")
    assert said.stdout.startswith("Ran 5 stages") and said.stderr.count("Handed to") == 2
    assert office.on_remote("annex") == b"far.out:the first day"
    assert office.on_remote("store") == b"near.out:far.out:the first day"
    assert office.json("dvc", "status", *stages) == {}
