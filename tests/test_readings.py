"""One cell never changes how the other rows of a sheet are read."""

import json
import random

import pytest

from pipeline.core.errors import UserError
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import READINGS, load_readings, write_readings
from pipeline.readers.table.sheet import read_sheet
from tests.faqs import TOPICS, save
from tests.support import pairflow

HEAD = ["question", "variants", "answer"]
MARKS = {"line": "\n", "pipe": "|", "hashes": "##", "semicolon": ";"}


def wordings(topic):
    return [f"Where is my {topic}?", f"I lost my {topic}", f"No {topic} came"]


def table(mark):
    return [[wordings(t)[0], mark.join(wordings(t)[1:]), f"Ask for the {t}."] for t in TOPICS]


def by_line(sheet):
    lines = {}
    for record in sheet.records:
        lines.setdefault(record.line, []).append(record.left)
    return lines


@pytest.mark.parametrize("stray", MARKS)
@pytest.mark.parametrize("usual", MARKS)
def test_a_stray_separator_affects_only_its_own_cell(tmp_path, usual, stray):
    rows = table(MARKS[usual])
    rows[0][1] = f"Is it in A{MARKS[stray]}B?"
    lines = by_line(read_sheet(save(tmp_path / "a.csv", HEAD, rows), Layout(), "faq"))
    first, *others = lines.values()
    assert others == [wordings(topic) for topic in TOPICS[1:]]
    assert first[1:] == (["Is it in A", "B?"] if stray in (usual, "line") else [rows[0][1]])


def test_one_line_break_neither_changes_the_shape_nor_strips_other_rows(tmp_path):
    rows = [[f"1. {wordings(topic)[0]}", wordings(topic)[1]] for topic in TOPICS]
    rows[0] = ["- Where?\n- When?", "Here\nand now"]
    pairs = read_sheet(save(tmp_path / "a.csv", ["标准问", "相似问"], rows), Layout(label="none"))
    assert [[record.left, record.right] for record in pairs.records] == rows
    faq = read_sheet(save(tmp_path / "a.csv", ["Questions", "Answer"], rows), Layout(), "faq")
    assert [*by_line(faq).values()] == [["Where?", "When?"], *([row[0]] for row in rows[1:])]


@pytest.mark.parametrize("seed", range(5))
def test_with_a_recorded_reading_no_edit_changes_another_row(tmp_path, seed):
    draw = random.Random(seed)
    rows = [[*row, "0"] for row in table(draw.choice([*MARKS.values()]))]
    head, file = [*HEAD, "featured"], tmp_path / "a.csv"
    rows[-1][2] = "Write <b>now</b>."
    first = read_sheet(save(file, head, rows), Layout(), "faq")
    write_readings(tmp_path / READINGS, {"train": first})
    earlier = load_readings(tmp_path)["train"]
    for row in rows[:-1]:
        row[:] = [
            "Why?\nHow?",
            f"a{draw.choice([*MARKS.values()])}b",
            "<i>So.</i>",
            draw.choice("01"),
        ]
        for asking in (True, False):
            sheet = read_sheet(save(file, head, rows), Layout(), "faq", None, asking, earlier)
            assert [record[1:] for record in sheet.records[-3:]] == [
                r[1:] for r in first.records[-3:]
            ]


def test_flags_and_new_columns_overrule_the_record(tmp_path):
    file = save(tmp_path / "a.csv", HEAD, table(";"))
    earlier = read_sheet(file, Layout(), "faq").reading
    exchanged = read_sheet(file, Layout(left="answer", right="question"), "faq", earlier=earlier)
    assert exchanged.records[0].right == wordings(TOPICS[0])[0]
    save(file, HEAD[::-1], [row[::-1] for row in table("|")])
    kept = read_sheet(file, Layout(), "faq", earlier=earlier)
    assert by_line(kept)[2] == table("|")[0][:2] and "--separator pipe" in kept.grid.warnings[0]
    flagged = read_sheet(file, Layout(separator="pipe"), "faq", earlier=earlier)
    assert by_line(flagged)[2] == wordings(TOPICS[0]) and not flagged.grid.warnings


def test_the_flag_also_splits_a_questions_own_cell(tmp_path):
    file = save(tmp_path / "a.csv", ["question", "answer"], [row[1:] for row in table("|")])
    rows = json.loads(pairflow("inspect", file, "--json", "--separator", "pipe").stdout)
    assert [row["left"] for row in rows] == [text for t in TOPICS for text in wordings(t)[1:]]


def test_a_sheet_that_an_earlier_release_stored_keeps_its_reading(tmp_path):
    rows = table(";")
    rows[0][1] = "A|B"
    file = save(tmp_path / "a.csv", HEAD, rows)
    stored = read_sheet(file, Layout(), "faq", asking=False)
    assert [*by_line(stored).values()] == [[rows[0][0], "A", "B"], *(row[:2] for row in rows[1:])]
    assert read_sheet(file, Layout(), "faq", earlier=stored.reading).records == stored.records


def test_a_damaged_record_is_named(tmp_path):
    (tmp_path / READINGS).write_text('{"format": "pairflow/reading", "version": 1, "splits": 7}')
    with pytest.raises(UserError, match=r"reading\.json is damaged"):
        load_readings(tmp_path)


def test_a_dataset_is_read_as_it_was_added(bare):
    def questions():
        bare.stages("ingest@help")
        return {row["left"] for row in bare.rows("data/pairs/help.parquet")}

    rows, kept = table(";"), {*wordings(TOPICS[-1])}
    bare.pairflow("add", "help", "--task=faq", "--train", save(bare / "a.csv", HEAD, rows))
    for row in rows[:-1]:
        row[1] = row[1].replace(";", "|")
    save(bare / "sources/help/train.csv", HEAD, rows)
    assert questions() >= {*kept, rows[0][1]}
    bare.pairflow("sync", "help", save(bare / "a.csv", HEAD, rows), "--separator=pipe", "--force")
    assert questions() >= {*wordings(TOPICS[0]), rows[-1][1]}
