"""`uses` and `forget`. What is left is judged by a search that shares no code with theirs."""

import gzip
import io
import json
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lineage.audit import audit
from lineage.executions import Execution, executions_in, made_from
from lineage.releases import production
from lineage.text_search import Needle, in_bytes
from pairflow.logs.reading import LogReader
from pairflow.logs.retention import note_log
from pairflow.logs.writing import Log, LogSettings
from pairflow.privacy import forgetting
from pairflow.privacy.objects import Objects
from pairflow.privacy.sources import scrubbed
from pairflow.review.actions import Action
from pairflow.review.steps import Steps
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.readers.store.changes import Change, apply
from pipeline.readers.store.lines import write_store
from pipeline.readers.store.records import Wording
from pipeline.readers.store.source import read_plain_faq, read_source
from pipeline.readers.table.params import TableParams
from tests.desks import SIGNS, FaqDesk
from tests.faqs import save

SECRET = 'Zoë Quillfeather here, where is my "parcel"?'
SECRETS = {"faq": SECRET, "pairs": SIGNS[1] + "龘靐齉爩"}
RAREST = {"faq": "quillfeather", "pairs": "龘"}
"""No tokenizer cuts these, so the search finds them in a vocabulary too."""


def decoded(data):
    """Gives a file's bytes as text, and all that it holds in any format that it is in."""
    yield data.decode(errors="ignore")
    if data[:4] == b"PAR1":
        yield repr(pq.read_table(io.BytesIO(data)).to_pylist())
    elif data[:6] == b"SQLite":
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(data)
            yield from database.iterdump()
    elif data[:4] == b"PK\3\4":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from decoded(archive.read(name))
    elif data[:3] == b"\x1f\x8b\x08":
        yield from decoded(gzip.decompress(data))


def holders(word, *folders):
    forms = {word, json.dumps(word)[1:-1]}
    files = (p for folder in folders for p in folder.rglob("*") if ".git" not in p.parts)
    return [
        path
        for path in filter(lambda path: path.is_file(), files)
        if any(form in text.lower() for text in decoded(path.read_bytes()) for form in forms)
    ]


def ask_and_review(desk):
    """Puts the secret and another question into a log, an upload, and a step with its undo."""
    log = Log(LogSettings(folder := desk.beside("log")))
    for question in (SECRET.upper(), "another question"):
        log.record({"question": question, "answers": [], "confident": False, "confidence": 0}, "v")
    log.close()
    note_log(desk.root, folder)
    (steps := Steps(desk / ".pairflow/review/desk.sqlite")).upload([SECRET, "another question"])
    number = steps.add(Action(kind="label", id="e", questions=[SECRET, "another question"]))
    with steps.applying(steps.all(), {number: [Change(Wording("e", SECRET), None)]}):
        pass
    return LogReader(folder), steps


@pytest.mark.slow
@pytest.mark.parametrize("kind", SECRETS)
def test_a_forgotten_text_is_nowhere_and_does_not_come_back(desk_of, kind, tmp_path, monkeypatch):
    desk, secret, word, remote = desk_of(kind), SECRETS[kind], RAREST[kind], tmp_path / "remote"
    run, is_faq, sheet = desk.run, kind == "faq", desk.beside("sheet.csv")
    desk.call("dvc", "remote", "add", "--default", "store", remote)
    desk.pairflow("promote", run)
    if is_faq:
        rows = [*FaqDesk.ROWS[:300], [secret, FaqDesk.ROWS[0][1]]]
        again = "sync", "desk", save(sheet, ["question", "answer"], rows)
        desk.pairflow(*again)
        reader, steps = ask_and_review(desk)
    else:
        desk.call("git", "rm", "-rq", "--cached", "sources/desk")
        desk.call("dvc", "add", "sources/desk")
        rows = [[secret, SIGNS[1] + SIGNS[n], "1"] for n in (30, 31, 32)]
        again = "append", "desk", save(sheet, ["q1", "q2", "label"], rows)
        desk.pairflow(*again)
    desk.build()
    desk.commit()
    desk.pairflow("promote", run)
    desk.pairflow("publish", "ours")
    desk.commit()
    desk.pairflow("export", run, old_export := tmp_path / "old")
    desk.call("dvc", "push", "--all-commits")
    (foreign := remote / "files/md5/00" / ("0" * 30)).parent.mkdir(exist_ok=True)
    foreign.write_text(f"Another project's file: {secret}")
    kept = [row for row in desk.rows("data/pairs/desk.parquet") if row["left"] != secret]

    uses = json.loads(desk.pairflow("uses", secret, "--json").stdout)
    assert (uses["runs"], uses["versions"]) == ([run], [f"{run} v0.0.2"])
    assert "desk" in uses["datasets"] and uses["exports"] == [str(old_export)]
    assert uses["objects holding it"]["remote store"] >= 2 and bool(uses["git history"]) == is_faq
    assert json.loads(desk.pairflow("uses", sheet, "--json").stdout)["runs"] == [run]
    before = holders(word, desk.root, remote)
    assert "v0.0.2: withdrawn" in desk.pairflow("forget", secret, "--dry-run").stdout
    assert holders(word, desk.root, remote) == before and not desk.call("git", "diff").stdout

    def killed(objects, hashes):
        remove(objects, {md5 for md5 in hashes if md5 < "8" and not md5.endswith(".dir")})
        raise InterruptedError

    remove = Objects.remove
    monkeypatch.setattr(forgetting, "repro", lambda *_: desk.build())  # which is quicker
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Objects, "remove", killed)
        desk.pairflow("forget", secret)
    said = desk.pairflow("forget", secret).output
    assert word not in said.lower() and f"{old_export}, an export" in said
    assert ("git filter-repo" in said) == is_faq

    def texts(rows):
        return [(row["left"], row["right"], row["label"], row["split"]) for row in rows]

    assert texts(desk.rows("data/pairs/desk.parquet")) == texts(kept)
    if is_faq:
        assert [reply["question"] for reply in reader.replies()] == ["another question"]
        assert [step.action.questions for step in steps.all()] == [["another question"]]
        assert [text for _, text, _ in steps.uploads()] == ["another question"]
    assert production(desk.root, run).version == "v0.0.1"
    assert "left out" in desk.pairflow(*again).output
    assert desk.build() == []
    desk.commit()
    with pytest.raises(UserError, match="no earlier production version"):
        desk.pairflow("rollback", run)
    for name, revision in (("new", "HEAD"), ("served", "production")):
        desk.pairflow("export", run, tmp_path / "exports" / name, "--rev", revision)
    assert audit(desk.root).findings == []
    places = desk.root, remote, tmp_path / "exports", desk.beside("log")
    assert holders(word, *places) == [foreign]


def test_what_a_corrected_answer_once_said_is_forgotten_but_no_part_of_a_text(added_faq, tmp_path):
    project, old = added_faq.project, "Ring Zoë Quillfeather at home."
    project.call("git", "init", "--quiet")
    project.call("dvc", "init", "--quiet")
    project.commit()
    project.pairflow("entry", "add", "help", "--question", SECRET, "--answer", old)
    lines = (project / "sources/help/store.jsonl").read_text().splitlines()
    [entry] = (json.loads(line)["id"] for line in lines if old in line)
    project.pairflow("entry", "edit", "help", entry, "--answer", "Ring the desk.")
    for text, refusal in {
        "Zoë": "too short",
        "Zoë Quillfeather": "a part of 2 other texts",
        "nobody has ever asked this": "nowhere in this project",
        "Upgrade pairflow": "is no row's text",
    }.items():
        with pytest.raises(UserError, match=refusal):
            project.pairflow("forget", text)
    assert not (project / "sources/forgotten.txt").exists()
    project.pairflow("forget", "Zoë Quillfeather", "--containing")
    assert "Ring the desk." in (project / "sources/help/store.jsonl").read_text()
    with pytest.raises(UserError, match="was forgotten"):
        project.pairflow("entry", "edit", "help", entry, "--answer", old.upper())
    file = save(tmp_path / "new.csv", ["question", "answer"], [*FaqDesk.ROWS[:99], [SECRET, "A."]])
    project.pairflow("add", "other", "--task=faq", "--train", file)
    assert holders("quillfeather", project.root) == []


ROWS = [[f"How do I do thing {n}?", f"See page {n % 4}, then ask."] for n in range(12)]
ROWS.insert(5, [SECRET, ROWS[0][1]])
RECORDS = [{"question": question, "answer": answer} for question, answer in ROWS]


def write_workbook(path):
    book = openpyxl.Workbook()
    for row in (["question", "answer"], *ROWS):
        book.active.append(row)
    book.save(path)


def csv_of(path, rows=ROWS, header=("question", "answer")):
    return save(path, list(header), rows).read_bytes()


def write_zip(path):
    data = csv_of(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("faq.csv", data)


def write_tar(path):
    (member := tarfile.TarInfo("faq.csv")).size = len(data := csv_of(path))
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))


WRITERS = {
    "lines.csv": lambda path: csv_of(path, [[q.replace(", ", ",\n"), a] for q, a in ROWS]),
    "cp1252.csv": lambda path: path.write_bytes(csv_of(path).decode().encode("cp1252")),
    "utf16.csv": lambda path: path.write_bytes(csv_of(path).decode().encode("utf-16")),
    "wordings.csv": lambda path: csv_of(
        path,
        [[q, a, f"Or thing {n}?|{SECRET if n == 3 else n}"] for n, (q, a) in enumerate(ROWS[:4])],
        ("question", "answer", "alternative questions"),
    ),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(csv_of(path))),
    "a.json": lambda path: path.write_text(json.dumps({"faq": RECORDS})),
    "a.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
    "a.parquet": lambda path: pq.write_table(pa.Table.from_pylist(RECORDS), path),
    "a.xlsx": write_workbook,
    "a.zip": write_zip,
    "a.tgz": write_tar,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_source_of_any_format_loses_that_text_and_no_other(name, tmp_path):
    (folder := tmp_path / "help").mkdir()
    WRITERS[name](folder / f"train.{name.partition('.')[2]}")
    params = TableParams(task="faq", language="en")

    def rows():
        return {(pair.left, pair.right) for pair in read_source(folder, params).corpus.pairs}

    before = rows()
    scrubbed(folder, params, Needle(SECRET), tmp_path).install(tmp_path)
    assert rows() == {row for row in before if "Quillfeather" not in row[0]} != before
    assert holders("quillfeather", tmp_path) == []


def test_a_removal_that_would_take_other_rows_is_refused(tmp_path):
    """The sheet still has an answer that was corrected since. Its questions must not go with it."""
    (folder := tmp_path / "help").mkdir()
    csv_of(folder / "train.csv")
    store = read_plain_faq(folder, params := TableParams(task="faq", language="en"))[1].store
    [entry] = (entry for entry in store.entries.values() if entry.answer == ROWS[1][1])
    corrected = apply(store, [Change(entry, entry.answering("Ask us.", "an edit"))])[0]
    write_store(folder / "store.jsonl", corrected)
    with pytest.raises(UserError, match="without changing other rows"):
        scrubbed(folder, params, Needle(entry.answer), tmp_path)


@pytest.mark.parametrize(
    ("data", "holds"),
    [
        (json.dumps(json.dumps(SECRET)), True),
        ("<b>Zo&euml;</b> Quillfeather here, where is my &quot;parcel&quot;", True),
        ("ZOË  QUILLFEATHER here where is my parcel", True),
        (SECRET.replace("parcel", "parcels"), False),
        (f"A{SECRET}", False),
    ],
)
def test_the_search_sees_through_escapes_and_keeps_to_whole_words(data, holds):
    assert in_bytes(Needle(SECRET).is_in_stream, data.encode()) == holds


def test_records_are_read_as_yaml_reads_them_and_a_shared_output_owes_nothing(desks):
    lock = desks("faq") / "dvc.lock"
    assert sorted(executions_in([lock.read_bytes()])) == sorted(
        (stage["cmd"], *({f["path"]: f["md5"] for f in stage[key]} for key in ("deps", "outs")))
        for stage in read_yaml(lock)["stages"].values()
    )
    steps = [("secret", "model"), ("model", "scores"), ("secret", "config"), ("clean", "config")]
    executions = [Execution("", {"": dep}, {"": out}) for dep, out in steps]
    assert made_from({"secret"}, executions) == {"secret", "model", "scores"}


@pytest.mark.parametrize("text", ['is "this" it', "it is in\nC:\\new\\table", "caf\u00e9\tbill"])
def test_a_text_is_found_in_json_whatever_it_escapes(text):
    assert Needle(text).is_in(json.dumps({"text": ["another", text]}))
