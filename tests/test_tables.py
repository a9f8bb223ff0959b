"""Users' own files, in every form that people save them in."""

import csv
import datetime
import gzip
import io
import json
import random
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.core.errors import UserError
from pipeline.readers.records import lines_of
from pipeline.readers.sources import limits
from tests.support import pairflow

HEADER = ["question1", "question2", "label"]
ROWS = [
    ["怎么还款", "如何还钱，急", 1],
    ["NA", "null", 0],
    ["007", "None", 1],
    ['say "hi", twice; now', "=1+1", 0],
    ["借款利息是多少", "1.50", 0],
]


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def bare_tabs(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.create_sheet("empty")
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.rows for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    book.save(data := io.BytesIO())
    return data.getvalue()


def objects(rows):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def columns(rows):
    return dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True))


def parquet(rows):
    pq.write_table(pa.table(columns(rows)), data := io.BytesIO())
    return data.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in objects(rows))


def extras(rows):
    return [[n + 2, "贷款" if n % 2 else "卡", *row] for n, row in enumerate(rows)]


EXACT_FORMS = {
    "plain.csv": lambda r: delimited([HEADER, *r]),
    "bom.CSV": lambda r: delimited([HEADER, *r]).encode("utf-8-sig"),
    "gbk.csv": lambda r: delimited([HEADER, *r]).encode("gb18030"),
    "utf16.txt": lambda r: delimited([HEADER, *r], delimiter="\t").encode("utf-16"),
    "crlf.csv": lambda r: delimited([HEADER, *r]).replace("\n", "\r\n"),
    "semicolons.csv": lambda r: delimited([HEADER, *r], delimiter=";"),
    "excel_hint.csv": lambda r: "sep=;\n" + delimited([HEADER, *r], delimiter=";"),
    "title.csv": lambda r: delimited([["Pairs, May", "", ""], [], HEADER, *r]),
    "empty_rows.csv": lambda r: delimited([HEADER, [], r[0], ["", "", ""], *r[1:], []]),
    "empty_columns.csv": lambda r: delimited([["", *row, ""] for row in [HEADER, *r]]),
    "joined.csv": lambda r: delimited([HEADER, *r[:2], HEADER, *r[2:]]),
    "all_quoted.tsv": lambda r: delimited([HEADER, *r], delimiter="\t", quoting=csv.QUOTE_ALL),
    "reordered.csv": lambda r: delimited([row[::-1] for row in [HEADER, *r]]),
    "extras.csv": lambda r: delimited([["ID", "类别", *HEADER], *extras(r)]),
    "lines.jsonl": json_lines,
    "lines.json": json_lines,
    "list.json": lambda r: json.dumps(objects(r), indent=1),
    "wrapped.json": lambda r: json.dumps({"version": 1, "data": objects(r)}),
    "columns.json": lambda r: json.dumps(columns(r)),
    "pandas.json": lambda r: json.dumps({n: dict(enumerate(c)) for n, c in columns(r).items()}),
    "table.parquet": parquet,
    "book.xlsx": lambda r: workbook([["Title"], [], HEADER, *r]),
}
FORMS = EXACT_FORMS | {
    "bare.tsv": lambda r: bare_tabs([HEADER, *r]),
    "headless.tsv": bare_tabs,
    "headless.csv": delimited,
    "headless.xlsx": workbook,
    "headless_extras.csv": lambda r: delimited(extras(r)),
    "label_first.tsv": lambda r: bare_tabs([[row[2], *row[:2]] for row in r]),
    "odd_names.csv": lambda r: delimited([["asked", "stored", "verdict"], *r]),
    "padded.csv": lambda r: delimited([[f"{cell} " for cell in row] for row in [HEADER, *r]]),
}


@pytest.fixture
def inspect(tmp_path):
    def inspect(name, content, *flags):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        shown = json.loads(pairflow("inspect", tmp_path / name, "--json", *flags).stdout)
        return [[row["left"], row["right"], row["label"]] for row in shown]

    return inspect


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_as_the_clean_file(inspect, name):
    assert inspect(name, FORMS[name](ROWS)) == ROWS


@pytest.mark.parametrize("seed", range(20))
def test_random_texts_come_back_from_every_form(inspect, seed):
    draw = random.Random(seed)
    parts = [
        *"\",;|\t\n'\\=#",
        "",
        " ",
        "还款",
        "怎么办",
        "NA",
        "null",
        "007",
        "loan",
        "é",
        "\u2028",
    ]

    def text():
        return "".join(draw.choices(parts, k=draw.randint(1, 6))).strip() or "利息"

    rows = [[text(), text(), draw.randint(0, 1)] for _ in range(draw.randint(2, 30))]
    for name, form in EXACT_FORMS.items():
        assert inspect(name, form(rows)) == rows, name


@pytest.mark.parametrize("seed", range(5))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(inspect, seed):
    draw = random.Random(seed)
    for name, form in FORMS.items():
        data = form(ROWS)
        data = bytearray(data.encode() if isinstance(data, str) else data)
        data[draw.randrange(len(data))] = draw.randrange(256)
        try:
            assert inspect(name, bytes(data[: draw.choice([None, draw.randrange(len(data))])]))
        except UserError as error:
            assert name in str(error)


@pytest.mark.parametrize(
    "header",
    [
        ["Sentence1", "SENTENCE2", "Label"],
        ["query1", "query2", "is_duplicate"],
        ["text_a", "text_b", "gold label"],
        ["Question", "Answer", "correct"],
        ["问题1", "问题２", "标签"],
    ],
)
def test_usual_names_are_known_wherever_they_stand(inspect, header):
    rows = [[*row[::-1], "some words"] for row in [header, *ROWS]]
    assert inspect("a.csv", delimited(rows)) == ROWS


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("0.0", "1.0"),
        ("0.000e+00", "1E+00"),
        ("FALSE", "true"),
        ("no", "Yes"),
        ("否", "是"),
        ("-1", "+1"),
    ],
)
def test_yes_and_no_in_any_spelling(inspect, no, yes):
    assert inspect("a.csv", delimited([[a, b, (no, yes)[c]] for a, b, c in ROWS])) == ROWS


@pytest.mark.parametrize("names", [["different", "same"], [2, 0, 1], [-1, 0, 1]])
def test_other_classes_keep_their_names(inspect, names):
    rows = [[a, b, names[n % len(names)]] for n, (a, b, _) in enumerate(ROWS)]
    assert inspect("a.csv", delimited(rows)) == inspect("a.xlsx", workbook([HEADER, *rows])) == rows


def test_stray_quotes_in_a_tsv_are_text(inspect):
    rows = [[text, "x y", 1] for text in ('"open', "mid", 'end"', "null")]
    assert inspect("a.tsv", bare_tabs(rows)) == rows
    assert inspect("a.tsv", bare_tabs([["Title"], HEADER, *rows])) == rows
    rows = [['"Jaws"', "a film", 1], ["b c", "d e", 0]]
    assert inspect("a.tsv", bare_tabs(rows)) == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("还款", "gbk"),
        ("为什么要还款", "gbk"),
        ("還款方式", "big5"),
        ("パスワードを忘れた", "cp932"),
        ("Как оплатить заказ", "cp1251"),
        ("Gdzie jest moja przesyłka, proszę", "cp1250"),
        ("联通", "gbk"),
        ("还款", "utf-16-le"),
        ("café’s “best”", "cp1252"),
        ("it’s fine", "cp1252"),
        ("é😀", "utf-8"),
        ("饕餮魑魅" * 9, "utf-8"),
        ("Zoë Bâlé-Façón", "utf-8"),
        ("charset=gbk 还", "utf-8"),
    ],
)
def test_even_a_tiny_file_is_decoded_rightly(inspect, text, encoding):
    rows = [[text, "x y", 1], ["a b", text, 0]]
    assert inspect("a.csv", delimited([HEADER, *rows]).encode(encoding)) == rows


def test_a_workbooks_cells_read_as_they_are_shown(inspect):
    book = openpyxl.Workbook()
    for row in (HEADER, [7, datetime.datetime(2024, 3, 1), True], [2.5, "a_x000D_\nb", 0.0]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(data := io.BytesIO())
    assert inspect("a.xlsx", data.getvalue()) == [["007", "2024-03-01", 1], ["2.5", "a\nb", 0]]


def test_a_faq_has_no_labels_and_its_category_is_not_one(inspect):
    rows = [["Category", "Question", "Answer"], *(["cards", a, b] for a, b, _ in ROWS)]
    expected = [[a, b, None] for a, b, _ in ROWS]
    assert inspect("a.csv", delimited(rows)) == expected
    assert inspect("a.csv", delimited([row[1:] for row in rows[1:]])) == expected


def test_whatever_is_passed_over_is_said(tmp_path):
    (tmp_path / "a.csv").write_text("My title\nid,q1,q2,label\n\n1,a b ,,1\n")
    said = pairflow("inspect", tmp_path / "a.csv").stdout
    for part in (
        "'My title'",
        "empty rows, passed over: 1",
        "trimmed",
        "not used: 'id'",
        "empty text",
    ):
        assert part in said


@pytest.mark.parametrize("total", [["Total", "", 3], ["", "合计", "3.0"]])
def test_a_total_below_the_rows_is_no_class(inspect, total):
    with pytest.raises(UserError, match="line 7: it looks like a total"):
        inspect("a.csv", delimited([HEADER, *ROWS, total]))
    assert inspect("a.csv", delimited([HEADER, *ROWS, ["a", "", 1]]))[-1] == ["a", "", 1]


TWO = [["a b", "c d", 1], ["e f", "g h", 0]]


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", "a b,long text,c d,1\ne f,more text,g h,0\n", ["--left", "1", "--right", "3"]),
        ("a.csv", "q1,q2,ann,bob\na b,c d,1,0\ne f,g h,0,0\n", ["--label", "Ann"]),
        ("a.csv", "q1,q1,q2,label\nx,a b,c d,1\ny,e f,g h,0\n", ["--left", "2", "--right", "3"]),
        ("a.xlsx", workbook([["other", "data"]], TWO), ["--sheet", "s1"]),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(inspect, name, content, flags):
    with pytest.raises(UserError, match=flags[0]):
        inspect(name, content)
    assert inspect(name, content, *flags) == TWO


def test_flags_override_what_is_detected(inspect):
    rows = [["還款方式", "如何還錢", 1]]
    assert inspect("a.csv", delimited(rows).encode("big5"), "--encoding", "big5") == rows
    assert inspect("a.csv", '"a b,c d,1\n', "--quotes", "text") == [['"a b', "c d", 1]]
    assert inspect("a.csv", "a;b,c;d\n", "--delimiter", "comma") == [["a;b", "c;d", None]]
    assert inspect("a.csv", "asked,said\na,b\n", "--header") == [["a", "b", None]]
    assert len(inspect("a.csv", "question,answer\na,b\n", "--no-header")) == 2
    content = "q1,q2,label\na,b,yes\nc,d,maybe\n"
    assert inspect("a.csv", content, "--classes", "no,maybe,yes")[1] == ["c", "d", "maybe"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "q1,q2,label\n", "no rows"),
        ("a.csv", "one\ntwo\n", "one column"),
        ("a.csv", "q1,q2,label\na,b,1\nc,d,\n", "line 3: it has no label.*--skip-bad-rows"),
        ("a.csv", "q1,q2,label\na,b,1\nc,d,NA\n", "line 3: the label 'NA'"),
        ("a.csv", "q1,q2,label\na,b,0.8\n", "line 2: the label '0.8' is a score"),
        ("a.csv", "q1,q2,label\na,b,1\nc,d, too,0\n", "line 3: it has 4 cells"),
        ("a.csv", 'q1,q2,label\n"a,b,1\nc,d,0\n', "line 2: a quote opens"),
        ("a.csv", "q1,q2,label\na,b,1\n,,1\n", "line 3: both texts are empty"),
        ("a.csv", f"q1,q2,label\n{'a' * 50_001},b,1\n", "line 2: a cell is over the limit"),
        ("a.csv", workbook(TWO), "is not text"),
        ("a.xls", "", "Save it as one of"),
        ("a.xlsx", "q1,q2", "not a whole xlsx"),
        ("a.parquet", parquet(TWO)[:-9], "not a whole Parquet"),
        ("a.jsonl", '{"q1": "a", "q2": "b"}\n{"q1": "a",\n', "line 2: malformed JSON"),
        ("a.jsonl", '{"q1": "a", "q2": ["b"]}\n', "line 1: a cell holds a list"),
        ("a.jsonl", '{"q1": "a", "q2": "\\ud800"}\n', "broken character"),
        ("a.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=range(18),
)
def test_a_fault_is_named_with_its_place(inspect, name, content, message):
    with pytest.raises(UserError, match=message):
        inspect(name, content)


def test_files_and_archives_over_the_limit_are_refused(inspect, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(UserError, match="over 1,024 MB"):
        pairflow("inspect", tmp_path / "huge.csv")
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    rows = [["a" * 30_000, "b", 1]] * 10
    (tmp_path / "a.gz").write_bytes(gzip.compress(bare_tabs(rows).encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bare_tabs(rows))
    for read in (
        lambda: inspect("a.xlsx", workbook(rows)),
        lambda: inspect("a.parquet", parquet(rows)),
        lambda: lines_of(tmp_path / "a.gz"),
        lambda: lines_of(tmp_path / "a.zip", "a"),
    ):
        with pytest.raises(UserError, match="unpacks to over"):
            read()
