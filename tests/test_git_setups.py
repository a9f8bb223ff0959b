"""Projects whose git is set up otherwise than `pairflow init` leaves it."""

import shutil

import pytest

from lineage.snapshot import Snapshot
from pairflow.projects.project import create
from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.hashing import Hasher
from pipeline.core.params import read_yaml
from tests.desks import FaqDesk
from tests.faqs import save
from tests.support import Project

ADD = ("add", "desk", "--task=faq", "--only", "--train")


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    create(folder := tmp_path_factory.mktemp("fresh") / "desk")
    return Project(folder)


def sheet(path, rows=slice(100)):
    return save(path, ["question", "answer"], FaqDesk.ROWS[rows])


def conflict(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other\n"


def test_in_a_subfolder_no_original_of_a_private_dataset_is_left_for_git(fresh, tmp_path):
    top, desk = Project(tmp_path), fresh.copy(tmp_path / "desk")
    shutil.rmtree(desk / ".git")
    top.call("git", "init", "--quiet")
    top.commit()
    desk.pairflow(*ADD, sheet(desk / "first.csv"), "--store=dvc")
    desk.pairflow("append", "desk", sheet(top / "beside.csv", slice(100, 110)))
    top.commit()
    for question, _ in (FaqDesk.ROWS[0], FaqDesk.ROWS[100]):
        top.call("git", "grep", "--fixed-strings", question, "HEAD", code=1)
    assert "desk/sources/desk.dvc" in top.call("git", "ls-files").stdout


def test_a_sheet_that_a_personal_rule_ignores_is_kept_by_dvc(fresh, tmp_path):
    desk, file = fresh.copy(tmp_path / "desk"), sheet(tmp_path / "first.csv")
    (rules := tmp_path / "personal").write_text("*.csv\n")
    desk.call("git", "config", "core.excludesFile", rules)
    with pytest.raises(UserError, match=r"train\.csv, by `\*\.csv` in .*`!/sources/desk/\*\*`"):
        desk.pairflow(*ADD, file, "--store=git")
    said = desk.pairflow(*ADD, file).stderr
    assert "goes into git" not in said and "kept in DVC" in said
    assert Snapshot(desk.root).cached(Hasher()(str(file))).exists()

    with (desk / ".gitignore").open("a") as project_rules:
        project_rules.write("!/sources/desk/**\n")
    assert "goes into git" in desk.pairflow(*ADD, file, "--replace", "--store=git").stderr
    assert "sources/desk/train.csv" in desk.call("git", "ls-files").stdout


def test_a_shallow_clone_names_no_commit_that_it_cannot_know(desk_of, tmp_path):
    desk = desk_of("faq")
    entry = desk.rows("data/pairs/desk.parquet")[0]["entry"]
    added = desk.call("git", "rev-parse", "HEAD").stdout.strip()
    desk.commit("Somebody else's work")
    clone = desk.copy(tmp_path / "clone")
    clone.call("git", "fetch", "--quiet", "--depth=1", desk.root.as_uri())

    def trace():
        return clone.pairflow("lineage", desk.run, "--entry", entry, "--json")

    assert '"commit": null' in (said := trace()).stdout and "--unshallow" in said.stderr
    clone.call("git", "fetch", "--quiet", "--unshallow", desk.root.as_uri())
    assert added in (said := trace()).stdout and "--unshallow" not in said.stderr


def test_a_folder_is_hashed_as_dvc_does_under_nested_ignore_files(tmp_path):
    (project := Project(tmp_path / "project")).root.mkdir()
    project.call("dvc", "init", "--no-scm", "--quiet")
    names = ["a.csv", "a.bak", "keep.bak", "a.tmp", "old/a.csv", "old/keep.bak", "deep/old/a.csv"]
    names += [".git/HEAD"]
    folders = ["sources/desk", "sources/more/desk", "other", "../outside"]
    for file in (project / folder / name for folder in folders for name in names):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(file.name)
    (project / ".dvcignore").write_text("*.bak\n")
    (project / "sources/.dvcignore").write_text("*.tmp\n/desk/old/\n!keep.bak\n")
    (project / "sources/more/.dvcignore").write_text("# all but these\n!*.tmp\ndeep\n")
    (project / "dvc.yaml").write_text(f"stages: {{look: {{cmd: 'true', deps: {folders}}}}}")
    project.call("dvc", "repro")
    recorded = read_yaml(project / "dvc.lock")["stages"]["look"]["deps"]
    hash_of = Hasher(project.root)
    assert {dep["path"]: dep["md5"] for dep in recorded} == {f: hash_of(f) for f in folders}


def test_a_merge_conflict_is_named_as_one(tmp_path):
    (params := tmp_path / "params.yaml").write_text("a: 1\n" + conflict("b: 1", "b: 2"))
    (scores := tmp_path / "metrics.json").write_text("{\n" + conflict('"a": 1', '"a": 2') + "}")
    (rows := tmp_path / "train.csv").write_text('q,"a"\n' + conflict("Fee?,1", "Fee?,2"))
    for read, file in ((read_yaml, params), (read_json, scores), (require_merged, rows)):
        with pytest.raises(UserError, match=f"{file.name} has a merge conflict at line 2"):
            read(file)
    rows.write_text(f'q,a\nWhat is a conflict?,"It looks so:\n{conflict("a", "b")}"\n')
    require_merged(rows)


def test_a_conflict_in_any_of_a_faqs_files_stops_its_ingest(fresh, tmp_path):
    desk = fresh.copy(tmp_path / "desk")
    desk.pairflow(*ADD, sheet(tmp_path / "first.csv"))
    desk.pairflow("append", "desk", sheet(tmp_path / "more.csv", slice(100, 110)))
    files = [*(desk / "sources/desk").iterdir()]
    assert len(files) >= 3
    for file in files:
        *lines, last = (text := file.read_text()).splitlines()
        file.write_text("\n".join([*lines, conflict(last, last + " ")]))
        with pytest.raises(UserError, match=f"{file.name} has a merge conflict at line"):
            desk.stages("ingest@desk")
        file.write_text(text)
