"""Which files and which history an unattended run gets. tests/servers runs the flows themselves."""

import pytest

from flows.checkout import Checkout
from flows.start import choose_start
from lineage.cleaning import find_garbage
from lineage.git_files import tree_of
from lineage.nights import BASE, BRANCH, REJECTED, SHAREABLE, SUBJECT, Branches
from lineage.tools import git
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.core.hashing import Hasher
from tests.support import Project

SHEET, LEDGER, BATCH = (f"sources/a/{name}" for name in ("train.csv", "splits.json", "1.jsonl"))


class Clone(Project):
    def git(self, *arguments):
        return git(self.root, *arguments)

    def write(self, path, text):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(text)

    def push(self, path, text):
        self.write(path, text)
        self.commit()
        self.git("push")

    def append(self, name=BATCH, rows="new rows"):
        """Changes a source as pairflow's commands do."""
        with editing(self.root):
            self.write(name, rows)
            self.write(LEDGER, f"{(self / LEDGER).read_text()} {rows}")

    def start(self, remote="origin"):
        return choose_start(self.root, "main", remote)

    def result(self, remote=None, accept=True):
        """Records a night whose stages change nothing."""
        start, branches = self.start(remote), Branches(self.root)
        before = branches.predecessors(start.commit, shared=bool(remote))
        message = f"{SUBJECT} a\n\n{BASE}: {start.commit}\n{SHAREABLE}: {'yes' if remote else 'no'}"
        commit = branches.commit(tree_of(self.root, start.files), start.commit, before, message)
        branches.accept(commit, branches.accepted) if accept else branches.reject(commit)
        return commit


@pytest.fixture
def ours(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=main", "origin")
    git(tmp_path, "init", "--initial-branch=main", "ours")
    clone = Clone(tmp_path / "ours")
    files = {".gitignore": "/.pairflow", "params.yaml": "a: 1", SHEET: "rows", LEDGER: "splits"}
    for path, text in files.items():
        clone.write(path, text)
    clone.commit()
    clone.git("remote", "add", "origin", str(tmp_path / "origin"))
    clone.git("push", "--set-upstream", "origin", "main")
    return clone


@pytest.fixture
def theirs(ours, tmp_path):
    git(tmp_path, "clone", "origin", "theirs")
    return Clone(tmp_path / "theirs")


def test_rows_go_whether_committed_or_not_and_edits_by_hand_do_not(ours, theirs):
    ours.write("sources/a/notes.txt", "a stray file")
    ours.append()
    assert ours.start().changed == [BATCH, LEDGER]
    theirs.push(SHEET, "their rows")
    ours.commit()
    ours.write(SHEET, "an edit by hand")
    result = ours.result("origin")
    assert ours.git("diff", "--name-only", "origin/main", result).split() == [BATCH, LEDGER]
    ours.git("restore", SHEET)
    ours.git("pull", "--no-rebase", "--no-edit")
    assert ours.start().changed == [BATCH, LEDGER]
    ours.git("switch", "--create", "elsewhere", "origin/main")
    assert ours.start().changed == [BATCH, LEDGER]


def test_rows_that_were_discarded_stay_out(ours):
    ours.append()
    ours.commit()
    ours.append("sources/a/2.jsonl", "spoilt rows")
    ours.git("add", "--all")
    ours.git("reset", "--hard")
    assert ours.start().changed == [BATCH, LEDGER]


def test_rows_that_may_repeat_an_edit_or_need_other_params_are_left_out_and_named(ours):
    with editing(ours.root):
        ours.write("params.yaml", "a: 2")
        ours.write(SHEET, "other columns")
    ours.append()
    start = ours.start()
    assert start.changed == [] and f"uncommitted params.yaml, {BATCH}, {LEDGER}" in str(start)


def test_rows_that_cannot_go_alone_stop_the_run(ours, theirs):
    ours.append()
    ours.write(BATCH, "an edit by hand")
    with pytest.raises(UserError, match="sources/a has edits by hand among the rows"):
        ours.start()
    ours.write(BATCH, "new rows")
    theirs.push(BATCH, "their rows")
    with pytest.raises(UserError, match="has changed both here and in origin/main"):
        ours.start()


def test_rows_that_a_colleague_has_merged_are_no_conflict(ours, theirs):
    ours.append()
    ours.git("push", "origin", f"{ours.result('origin')}:main")
    ours.append(second := "sources/a/2.jsonl", "more rows")
    assert ours.start().changed == [second, LEDGER]


def test_a_run_that_pushes_nothing_takes_edits_and_new_code_and_names_what_it_lacks(ours, theirs):
    for path in (SHEET, "models/mine.py", "models/scratch.env"):
        ours.write(path, "mine")
    theirs.push("params.yaml", "a: 2")
    start = ours.start(None)
    assert start.changed == ["models/mine.py", SHEET]
    assert "Left out: 1 commit of origin/main that main lacks" in str(start)


def test_results_of_uncommitted_edits_are_not_pushed_later(ours):
    ours.write("params.yaml", "password: 1")
    ours.result()
    with pytest.raises(UserError, match="holds commits that the remote lacks"):
        ours.result("origin")


def test_a_rejected_result_descends_from_the_accepted_one_until_that_moves_on(ours):
    accepted = ours.result()
    ours.write(SHEET, "spoilt")
    rejected = ours.result(accept=False)
    assert ours.git("rev-parse", f"{REJECTED}^@") == accepted
    assert ours.result(accept=False) == rejected
    ours.write(SHEET, "corrected")
    assert ours.result() == ours.result() != accepted
    assert Branches(ours.root).rejected is None


def test_a_new_clone_and_a_reset_branch_go_on_from_the_pushed_results(ours, theirs):
    first = ours.result("origin")
    ours.append()
    pushed = ours.result("origin")
    ours.git("push", "origin", BRANCH)
    assert theirs.git("rev-parse", f"{theirs.result('origin')}^") == pushed
    ours.git("branch", "--force", BRANCH, first)
    assert ours.git("rev-parse", f"{ours.result('origin')}^2") == pushed


def test_no_result_undoes_a_commit_that_some_branch_holds(ours):
    ours.write("idea.txt", "an idea")
    ours.commit()
    ours.result()
    ours.git("branch", "idea")
    ours.git("reset", "--hard", "HEAD~")
    with pytest.raises(UserError, match="holds commits of idea"):
        ours.result()
    ours.git("branch", "--delete", "--force", "idea")
    ours.result()
    ours.git("switch", BRANCH)
    ours.write("fix.txt", "a fix")
    ours.commit("Fix the result")
    ours.git("switch", "main")
    with pytest.raises(UserError, match="Someone has committed"):
        ours.result()
    ours.git("merge", BRANCH)
    assert ours.git("show", f"{ours.result()}:fix.txt") == "a fix"


def test_a_source_in_dvc_is_fetched_and_its_old_versions_outlast_clean(ours, theirs):
    ours.write("dvc.yaml", "stages: {count: {cmd: cp sources/b/1 n, deps: [sources/b], outs: [n]}}")
    ours.write(".dvc/config", "[core]\nremote = store\n['remote \"store\"']\nurl = ../../store\n")
    ours.write(".dvc/.gitignore", "/config.local\n/tmp\n/cache\n")
    ours.write("sources/b/1", "first")
    ours.call("dvc", "add", "sources/b")
    ours.push("sources/.gitignore", "/b\n")
    theirs.git("pull")
    theirs.write("sources/b/1", "second")
    theirs.call("dvc", "add", "sources/b")
    theirs.push("note.txt", "")
    checkout = Checkout(ours.root)
    with pytest.raises(UserError, match="Whoever changed it must run `dvc push`"):
        checkout.refresh(ours.start())
    theirs.call("dvc", "push")
    checkout.refresh(ours.start())
    assert Hasher(checkout.folder)("sources/b") == Hasher(theirs.root)("sources/b")

    ours.git("pull")
    ours.write("sources/b/1", "an edit by hand")
    with editing(ours.root):
        ours.write("sources/b/2", "new rows")
        ours.call("dvc", "add", "sources/b")
    assert ours.start().changed == []
    assert find_garbage(ours.root, 1).paths == []
