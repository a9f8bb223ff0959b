"""What a team's sheet holds beside its FAQ: drafts, hidden cells and private columns."""

import gzip
import io
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from datetime import date, timedelta

import openpyxl
import pytest
from openpyxl.comments import Comment

from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.readers.fields import public_fields
from pipeline.readers.table import publication
from pipeline.readers.table.column import read_column
from pipeline.readers.table.copies import write_copy
from pipeline.readers.table.params import Layout
from pipeline.readers.table.sheet import read_sheet
from tests.faqs import TOPICS, save
from tests.support import pairflow
from tests.test_entries import HEAD, Faq
from tests.test_faq_files import FIRST, rows, saved
from tests.test_tables import delimited

YESTERDAY, TODAY, NEXT_YEAR = (date.today() + timedelta(days) for days in (-1, 0, 365))


def marked(path, column, marks):
    table = [[*row, mark] for row, mark in zip(FIRST, marks, strict=False)]
    return save(path, [*HEAD, column], table)


@pytest.mark.parametrize(
    ("column", "served", "withheld"),
    [
        ("Status", ["Published", "LIVE", ""], ["Draft", "archived", "Expired", "Ask legal"]),
        ("状态", ["已发布"], ["草稿"]),
        ("workflow_state", ["", ""], ["In review"]),
        ("Status", ["1", "1"], ["0"]),
        ("Visibility", ["public"], ["Internal"]),
        ("Published", ["TRUE", "yes", ""], ["FALSE", "no"]),
        ("Published", ["x", "x"], [""]),
        ("is_archived", ["", "0"], ["1"]),
        (
            "Valid until",
            [TODAY, NEXT_YEAR, "", "never"],
            [YESTERDAY, "1 May 2020", 43900, 1600000000],
        ),
        ("Expires", [f"01/02/{NEXT_YEAR.year + 1}"], ["31/01/2020"]),
        ("State", ["Ohio", "Utah", ""], []),
        ("Internal", ["Ask Kim about this", ""], []),
    ],
)
def test_rows_that_their_own_column_withholds(tmp_path, column, served, withheld):
    file = marked(tmp_path / "a.csv", column, [*served, *withheld])
    assert rows(file) == FIRST[: len(served)]
    every = FIRST[: len(served) + len(withheld)]
    assert rows(file, serve=[column]) == rows(file, serve=["all"]) == every


def test_a_status_of_the_teams_own_is_counted_and_can_be_served(tmp_path):
    file = marked(tmp_path / "a.csv", "Status", ["Published", "Needs a picture", "Draft"])
    said = read_sheet(file, Layout(), "faq").describe()
    assert "rows whose 'Status' is 'Needs a picture' (--serve), passed over: 1" in said
    assert rows(file, serve=["needs a picture"]) == FIRST[:2]
    assert len(read_column(file, Layout(), answers=True)) == 1
    with pytest.raises(UserError, match="day from the month"):
        rows(marked(file, "Expires", ["", f"01/02/{NEXT_YEAR.year}"]))
    with pytest.raises(UserError, match=r"Cannot read a date .* '1\. März 2020'"):
        rows(marked(file, "Expires", ["", "1. März 2020"]))


def test_a_draft_may_be_unfinished_and_takes_its_further_rows_along(tmp_path):
    table = [
        ["Open when?", "", "At ten.", "Published"],
        ["New price?", "", "Three euros.", "Draft"],
        ["", "Dearer soon?", "", ""],
        ["Closing down?", "", "", "Draft"],
        ["Open late?", "", "On Fridays.", ""],
    ]
    file = save(tmp_path / "a.csv", ["question", "variants", "answer", "status"], table)
    assert rows(file) == [("Open when?", "At ten."), ("Open late?", "On Fridays.")]


@pytest.mark.parametrize(
    ("shown", "restricted"),
    [
        ({"draft": False, "user_segment_id": None}, {"draft": True}),
        ({"user_segment_id": None, "outdated": True}, {"user_segment_id": 7}),
        ({"user_segment_ids": []}, {"user_segment_ids": [7, 8]}),
        ({"state": "published"}, {"state": "draft"}),
        ({"folder_id": 1, "status": 2}, {"folder_id": 1, "status": 1}),
    ],
)
def test_a_help_centres_drafts_and_restricted_articles(tmp_path, shown, restricted):
    articles = [
        {"title": q, "body": a} | (restricted if n else shown) for n, (q, a) in enumerate(FIRST)
    ]
    assert rows(saved(tmp_path / "a.json", {"articles": articles})) == FIRST[:1]


def test_a_draft_section_withholds_its_entries(tmp_path):
    entries = [{"question": q, "answer": a, "draft": False} for q, a in FIRST]
    sections = [{"items": entries[:3]}, {"draft": True, "items": entries[3:]}]
    assert rows(saved(tmp_path / "a.json", {"sections": sections})) == FIRST[:3]


@pytest.mark.slow
def test_a_stage_reads_no_clock_and_sync_takes_up_what_has_expired(bare, monkeypatch):
    table = [[*row, day] for row, day in zip(FIRST, [YESTERDAY, TODAY, *[""] * 6], strict=True)]
    faq = Faq(bare, table, [*HEAD, "Expires"])

    class Later(date):
        today = staticmethod(lambda: NEXT_YEAR)

    monkeypatch.setattr(publication, "date", Later)
    assert faq.answers() == {answer for _, answer in FIRST[1:]}
    assert [entry["answer"] for entry in faq.sync(table)["removed"]] == [FIRST[1][1]]
    assert faq.answers() == {answer for _, answer in FIRST[2:]}


def team_workbook(path, mark="MARK"):
    """Has the mark in every place that a person does not see in the sheet `FAQ`."""
    (sheet := (book := openpyxl.Workbook()).active).title = "FAQ"
    sheet.append(["Question", "Cost", "Margin", "Answer"])
    for question, answer in FIRST:
        sheet.append([question, mark, mark, answer])
    sheet.append([f"{mark}?", 1, 2, mark])
    sheet.append(["What is the fee?", None, None, 0.15])
    sheet.append(["How much is it?"])
    sheet.append(["Where is the form?", None, None, "=Click"])
    sheet["D11"].number_format, sheet["D13"].hyperlink = "0%", "https://a.example/form"
    sheet["D13"].data_type, sheet["A2"].comment = "s", Comment(mark, mark)
    sheet.merge_cells("D11:D12")
    sheet.row_dimensions[10].hidden, book.properties.creator = True, mark
    sheet.column_dimensions.group("B", "C", hidden=True)
    for state in ("hidden", "veryHidden"):
        (other := book.create_sheet(f"{mark} {state}")).append([mark, 31250])
        other.sheet_state = state
    book.save(path)
    return path


def unpacked(data):
    """Gives all the bytes of a file, however it is packed."""
    if data.startswith(b"\x1f\x8b"):
        return unpacked(gzip.decompress(data))
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())
    if data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            return b"".join(unpacked(archive.extractfile(member).read()) for member in archive)
    return data


def packed(book, name):
    path = book.with_name(name)
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(book, book.name)
    elif name.endswith(".tgz"):
        with tarfile.open(path, "w:gz") as archive:
            archive.add(book, book.name)
    elif name.endswith(".gz"):
        path.write_bytes(gzip.compress(book.read_bytes()))
    elif "." not in name:
        path.mkdir()
        book.rename(path / book.name)
    return path


@pytest.mark.parametrize("name", ["a.xlsx", "a.xlsx.gz", "a.zip", "a.tgz", "a"])
def test_only_the_visible_cells_of_a_workbook_are_read_and_stored(tmp_path, name):
    file = packed(team_workbook(tmp_path / "a.xlsx"), name)
    (folder := tmp_path / "sources").mkdir()
    sheet = read_sheet(file, Layout(), "faq")
    write_copy(file, [sheet.grid], folder / name)
    stored = [path for path in folder.rglob("*") if path.is_file()]
    assert b"MARK" not in b"".join(unpacked(path.read_bytes()) for path in stored)
    assert read_sheet(folder / name, Layout(), "faq", asking=False).records == sheet.records
    built = {record.line: (record.left, record.right) for record in sheet.records}
    assert built == dict(enumerate(FIRST, 2)) | {
        11: ("What is the fee?", "15%"),
        12: ("How much is it?", "15%"),
        13: ("Where is the form?", "=Click (https://a.example/form)"),
    }


@pytest.mark.slow
def test_a_change_of_hidden_cells_alone_changes_nothing_that_is_stored(bare, tmp_path):
    book, stored = team_workbook(tmp_path / "a.xlsx"), bare / "sources/help/train.xlsx"
    bare.pairflow("add", "help", "--task=faq", "--train", book, "--answers", book, "--sheet=FAQ")
    assert b"MARK" not in unpacked((bare / "sources/help/answers.xlsx").read_bytes())
    before = stored.read_bytes()
    bare.pairflow("sync", "help", team_workbook(book, "OTHER"))
    assert stored.read_bytes() == before


def test_pairs_that_were_stored_with_hidden_rows_keep_them(tmp_path):
    book, layout = (
        team_workbook(tmp_path / "a.xlsx"),
        Layout(sheet="FAQ", left="1", right="4", label="none"),
    )
    stored = read_sheet(book, layout, "qa", asking=False)
    assert len(stored.records) == len(read_sheet(book, layout, "qa").records) + 1


def test_only_a_link_is_public_by_itself():
    links = {
        "Link": "https://a.example/1",
        "html_url": ["/a", "/b"],
        "URL": "Form (http://a.example)",
    }
    others = {
        "Ticket": "https://tracker.example/7",
        "Internal link": "https://wiki.example/7",
        "link": "ask Kim for https://a.example",
        "url": "https://kim:secret@a.example/",
        "Owner": "Kim",
    }
    assert public_fields(links | others, []) == links
    assert public_fields(others, ["OWNER"]) == {"Owner": "Kim"}


@pytest.mark.slow
def test_public_fields_are_named_kept_and_withdrawn(bare):
    def public():
        return read_yaml(bare / "params.yaml")["datasets"]["help"]["ingest"]["table"].get("public")

    table = [[*row, topic, "Kim"] for row, topic in zip(FIRST, TOPICS, strict=True)]
    faq = Faq(bare, table, [*HEAD, "Product", "Owner"], "--public=product")
    assert "Private fields, for `where` and the review page: 'Owner'" in faq.said.stderr
    faq.sync(table)
    bare.pairflow("add", "help", "--task=faq", "--train", faq.file(table), "--replace")
    assert public() == ["Product"]
    with pytest.raises(UserError, match=r"'Prodcut', which is no field.*'Product', 'Owner'"):
        faq.sync(table, "--public=Prodcut")
    faq.json("sync", "help", "sources/help/train.csv", "--public=3", "--public=Owner")
    assert public() == ["Product", "Owner"]
    faq.sync([row[:3] for row in table], head=[*HEAD, "Product"])
    assert public() == ["Product"]
    faq.sync(table, "--public=none")
    assert public() is None


ANSWERS = [[f"k{n}", answer, "Desk" if n % 2 else "Post"] for n, (_, answer) in enumerate(FIRST)]


def test_a_sheet_with_no_questions_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"no column of questions.*--answers"):
        rows(save(tmp_path / "a.csv", ["id", "answer", "category"], ANSWERS))
    blank = [[*row, ""] for row in ANSWERS]
    with pytest.raises(UserError, match=r"column 'question' of a\.csv is empty"):
        rows(save(tmp_path / "a.csv", ["id", "answer", "category", "question"], blank))


def test_a_shifted_row_stays_bad_when_extra_cells_are_dropped(tmp_path):
    table = [["question", "keyword", "answer", "checked"], *([q, "a", a, "yes"] for q, a in FIRST)]
    longer = ["Is it free?", "fee", "It is.", "no", "asked twice"]
    file = saved(tmp_path / "a.csv", delimited([*table, longer]))
    assert rows(file, drop_extra_cells=True)[-1] == ("Is it free?", "It is.")
    saved(file, delimited([*table, ["Where is the key?", "door", "key", "Under the mat.", "no"]]))
    with pytest.raises(UserError, match=r"line 10: .* moved to the right"):
        rows(file, drop_extra_cells=True)


@pytest.mark.parametrize("count", [4, 16])
def test_a_long_name_is_printed_as_its_flag_takes_it(tmp_path, count):
    head = [
        "What the caller wanted to know",
        "What the agent wrote down",
        "What we tell the caller",
    ]
    table = [
        [f"Is desk {n} open now?", f"Desk {n} was asked for.", f"Go to desk {n}."]
        for n in range(count)
    ]
    with pytest.raises(UserError, match=f"'{head[0]}'.*'{head[2]}'"):
        rows(file := save(tmp_path / "a.csv", head, table))
    assert rows(file, left=head[0], right=head[2]) == [(row[0], row[2]) for row in table]


def test_entailments_initials_are_three_ordered_classes(tmp_path):
    table = [[f"The {t} is here.", f"The {t} is {n}.", "ecn"[n]] for t in TOPICS for n in range(3)]
    file = save(tmp_path / "a.csv", ["premise", "hypothesis", "label"], table)
    assert "in order: 'c' × 8, 'n' × 8, 'e' × 8" in pairflow("inspect", file).stdout
    assert read_sheet(file, Layout()).directed


@pytest.mark.parametrize("name", ["faq.db", "faq.csv", "faq.md"])
def test_a_database_is_called_one(tmp_path, name):
    with closing(sqlite3.connect(tmp_path / name)) as database:
        database.execute("create table faq (question, answer)")
    with pytest.raises(UserError, match=f"^{name} is a SQLite database. Export"):
        rows(tmp_path / name)
