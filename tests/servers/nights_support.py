"""A very small project with a git remote, two DVC remotes and a colleague, and its nights."""

import json
import os
import random
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from ruamel.yaml import YAML

from pairflow.projects.project import create
from pipeline.core.params import read_yaml
from tests.faqs import save
from tests.servers.prefect_support import background, wait_for
from tests.support import Project

RUN = "tickets-overlap"
SCHEDULED, REJECTED = "pairflow/scheduled", "pairflow/rejected"

NOTES = """
if [ -n "$HOLD" ]; then touch "$HOLD.reached"; fi
while [ -e "$HOLD" ]; do sleep 0.1; done
for kind in open private elsewhere; do echo "$kind notes on $(cat topic.txt)" > $kind.out; done
"""
"""A stage of the user's own, which takes no time unless a test holds it."""

FLOW = """
import importlib, json, sys
name, options = sys.argv[1], json.loads(sys.argv[2])
state = getattr(importlib.import_module(f"flows.{name}"), name)(**options, return_state=True)
print(json.dumps([state.name, state.message, str(state.state_details.flow_run_id)]))
"""


def tickets(file, rows, seed):
    """Two texts are alike if they share most of their words."""
    draw, lines = random.Random(seed), []
    for number in range(rows):
        words = draw.sample([f"w{n}" for n in range(60)], 8)
        right = words[1:5] if number % 2 else words[4:]
        lines.append([" ".join(words[:4]), " ".join(right), number % 2])
    return save(file, ["q1", "q2", "label"], lines)


def add_tickets(project, *flags):
    first = tickets(project.root.with_name("tickets.csv"), 400, 1)
    project.pairflow("add", "tickets", "--task=pairs", "--train", first, "--model=overlap", *flags)
    project.drop_baselines()
    project.set(f"runs.{RUN}.epochs", 2)


def keep_stages(project, leave_out=(), **added):
    definition = read_yaml(project / "dvc.yaml")
    stages = {name: body for name, body in definition["stages"].items() if name not in leave_out}
    YAML().dump(definition | {"stages": stages | added}, project / "dvc.yaml")


@dataclass
class Ended:
    state: str
    message: str
    id: str


class Office(Project):
    """Its remotes lie beside it, under relative paths, so that a copy of their folder works."""

    @classmethod
    def start(cls, folder):
        create(folder / "ours")
        add_tickets(office := cls(folder / "ours"), "--only")
        office.set("checks.tickets", {"max_test_changed": 1})  # so that the gate gets to judge
        (office / "notes.sh").write_text(NOTES)
        (office / "topic.txt").write_text("the first day")
        outs = [
            "open.out",
            {"private.out": {"push": False}},
            {"elsewhere.out": {"remote": "annex"}},
        ]
        notes = {"cmd": "sh notes.sh", "deps": ["notes.sh", "topic.txt"], "outs": outs}
        keep_stages(office, ["report", "card"], notes=notes)
        office.add_remotes()
        office.repro()
        office.commit()
        office.pairflow("promote", RUN)
        office.git("push", "--set-upstream", "origin", "main")
        office.git("clone", "--branch=main", "../origin", "../theirs")
        office.colleague.git("remote", "set-url", "origin", "../origin")
        return office

    def add_remotes(self):
        self.git("branch", "--move", "main")
        self.git("init", "--bare", "--initial-branch=main", "../origin")
        self.git("remote", "add", "origin", "../origin")
        with (self / ".dvc/config").open("a") as config:
            config.write("    remote = store\n")
            for name in ("store", "annex"):
                config.write(f"['remote \"{name}\"']\n    url = ../../{name}\n")

    @property
    def colleague(self):
        return Office(self.root.with_name("theirs"))

    def git(self, *arguments):
        return self.call("git", *arguments).stdout.strip()

    def commit_file(self, path, text):
        (self / path).write_text(text)
        self.git("add", path)
        self.git("commit", "--message", f"Write {path}", path)
        return self.git("rev-parse", "HEAD")

    def push_file(self, path, text):
        self.git("pull", "--no-rebase", "--no-edit")
        commit = self.commit_file(path, text)
        self.git("push")
        return commit

    def descends(self, later, earlier):
        return not self.git("rev-list", earlier, "--not", later)

    def on_origin(self):
        """Gives every object that the git remote holds, whether a reference names it or not."""
        dump = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return subprocess.check_output(dump, cwd=self.root.with_name("origin"))

    def on_remote(self, name):
        files = self.root.with_name(name).rglob("*")
        return b"".join(path.read_bytes() for path in files if path.is_file())

    def flow(self, name, **options):
        said = self.call(sys.executable, "-c", FLOW, name, json.dumps(options)).stdout
        return Ended(*json.loads(said.splitlines()[-1]))

    def night(self, **options):
        return self.flow("reproduce", unattended=True, **options)

    @contextmanager
    def held_night(self, **options):
        """Starts a night that must run the stage `notes`, and holds it there."""
        (hold := self.root.with_name("hold")).touch()
        (reached := hold.with_suffix(".reached")).unlink(missing_ok=True)
        (log := hold.with_suffix(".log")).unlink(missing_ok=True)
        command = (
            sys.executable,
            "-c",
            FLOW,
            "reproduce",
            json.dumps(options | {"unattended": True}),
        )
        with background(self, *command, log=log, env={"HOLD": str(hold)}) as process:
            wait_for(lambda: reached.exists() or process.poll() is not None, "the held stage")
            assert reached.exists()

            def finish():
                hold.unlink()
                assert process.wait(300) == 0
                lines = log.read_text().splitlines()
                return Ended(*json.loads(next(line for line in lines if line.startswith('["'))))

            yield finish, lambda: os.killpg(process.pid, signal.SIGKILL)
