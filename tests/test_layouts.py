"""The layouts in which public data sets and knowledge bases come."""

import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.core.errors import UserError
from pipeline.readers.sources import limits
from pipeline.readers.store.folder import read_splits
from pipeline.readers.store.pairs import as_corpus
from pipeline.readers.store.source import read_source
from pipeline.readers.table.classes import class_numbers
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.sheet import read_sheet
from tests.support import pairflow
from tests.test_tables import HEADER, bare_tabs, delimited, parquet, workbook

THINGS = [
    "card",
    "loan",
    "code",
    "limit",
    "fee",
    "bill",
    "plan",
    "pin",
    "rate",
    "app",
    "box",
    "key",
]
TRIPLES = [[f"Where is my {t}?", f"I cannot find the {t}", f"Is a {t} free?"] for t in THINGS]
PAIRS = [row for a, yes, no in TRIPLES for row in ([a, yes, 1], [a, no, 0])]
FAQ = [
    [asked, f"Your {t} is in the post.", None]
    for t, (asked, *_) in zip(THINGS, TRIPLES, strict=True)
]
NLI = ["contradiction", "neutral", "entailment"]


def lines(objects):
    return "".join(json.dumps(item) + "\n" for item in objects)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        if isinstance(content, dict):
            for inner, text in content.items():
                save(f"{name}/{inner}", text)
        else:
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    def read(name, content, *flags):
        done = pairflow("inspect", save(name, content), "--json", *flags)
        read.said = done.stderr
        return [list(row.values()) for row in json.loads(done.stdout)]

    return read


def corpus_of(path, task="pairs", **flags):
    params = TableParams(task=task, language="en", **flags)
    return as_corpus(read_splits({"train": path}, params, task), params)


CLEAN = delimited([HEADER, *PAIRS]).encode()
LISTED = [{"query": a, "pos": [yes], "neg": [no], "pos_scores": [0.9]} for a, yes, no in TRIPLES]
FORMS = {
    "a.csv.gz": gzip.compress(CLEAN),
    "a.CSV.BZ2": bz2.compress(CLEAN),
    "a.xz": lzma.compress(CLEAN),
    "a.parquet.gz": gzip.compress(parquet(PAIRS)),
    "mac.zip": zipped({"d/a.csv": CLEAN, "__MACOSX/d/._a.csv": "x", "d/README.txt": "Hello"}),
    "book.zip": zipped({"a.xlsx": workbook([HEADER, *PAIRS])}),
    "a.tar.gz": tarred({"./d/a.csv.gz": gzip.compress(CLEAN), "./LICENSE": b"MIT"}),
    "folder": {"a.csv": CLEAN},
    "a.train": bare_tabs(PAIRS),
    "no_extension": json.dumps([dict(zip(HEADER, row, strict=True)) for row in PAIRS], indent=1),
    "pandas.csv": delimited([["", 0, 1, 2], *([n, *row] for n, row in enumerate(PAIRS))]),
    "ragged.csv": delimited([HEADER, *(r + ["seen"] * (n % 5 == 0) for n, r in enumerate(PAIRS))]),
    "ragged.tsv": bare_tabs(
        [[c, a, b] + ["web", "x"] * (n % 4 > 0) for n, (a, b, c) in enumerate(PAIRS)]
    ),
    "quoted_ragged.txt": delimited(
        [row + ["web"] * (n % 4 == 1) for n, row in enumerate(PAIRS)], delimiter="\t", quoting=1
    ),
    "with_notes.xlsx": workbook([["Please fill in the next sheet."]], [HEADER, *PAIRS]),
    "sep.tsv": bare_tabs([f"{a}[SEP]{b}", c] for a, b, c in PAIRS),
    "bert.csv": delimited(
        [["label", "text"], *([c, f"[CLS] {a} [SEP] {b} [SEP]"] for a, b, c in PAIRS)]
    ),
    "roberta.csv": delimited([f"<s>{a}</s></s>{b}</s>", c] for a, b, c in PAIRS),
    "bars.csv": delimited([f"{a} ||| {b}", c] for a, b, c in PAIRS),
    "texts.jsonl": lines({"texts": [a, b], "label": c} for a, b, c in PAIRS),
    "triplets.csv": delimited([["Anchor", "Positive", "Negative"], *TRIPLES]),
    "simcse.csv": delimited([["sent0", "sent1", "hard_neg"], *TRIPLES]),
    "numbered.tsv": bare_tabs([["query", "answer", "negative_1", "negative_2"], *TRIPLES]),
    "lists.jsonl": lines(LISTED),
    "lists.csv": delimited([LISTED[0], *(row.values() for row in LISTED)]),
    "passages.json": json.dumps(
        [
            {"question": a, "positive_ctxs": [{"text": yes}], "hard_negative_ctxs": [{"text": no}]}
            for a, yes, no in TRIPLES
        ]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_layout_and_wrapping_gives_the_pairs(read, name):
    assert read(name, FORMS[name]) == PAIRS


def test_triplets_with_no_header_need_their_shape_named(read):
    with pytest.raises(UserError, match="--shape"):
        read("a.tsv", bare_tabs(TRIPLES))
    assert read("a.tsv", bare_tabs(TRIPLES), "--shape", "triplets") == PAIRS


def test_the_turns_of_a_dialogue_are_not_two_texts(read):
    rows = [[f"Hello [SEP] {a}", b, c] for a, b, c in PAIRS]
    assert read("a.tsv", bare_tabs(rows)) == rows


def graded(low, high):
    return [[a, b, (low, high)[c][n // 2 % 2]] for n, (a, b, c) in enumerate(PAIRS)]


@pytest.mark.parametrize(
    ("rows", "column", "lowest"),
    [
        ([["q1", "q2", "score"], *graded([0.1, 0.79], [0.8, 1])], "'score'", "0.8"),
        ([["q1", "q2", "Score"], *graded([0, 3], [4, 5])], "'Score'", "4"),
        ([["question", "answer", "fit"], *graded(["0,5", "3,9"], ["4,0", "4,75"])], "'fit'", "4"),
        (graded([12, 55], [80, 100]), "column 3", "60"),
        (
            [["news", "2015", n, c, a, b] for n, (a, b, c) in enumerate(graded([0.5, 2], [4, 5]))],
            "column 4",
            "4",
        ),
    ],
)
def test_graded_scores_are_asked_about_and_cut(read, rows, column, lowest):
    with pytest.raises(UserError, match=f"{column} runs from .*--positive-from"):
        read("a.csv", delimited(rows))
    assert read("a.csv", delimited(rows), "--positive-from", lowest) == PAIRS
    assert read("a.csv", delimited(rows), "--label", "none")[0] == [*PAIRS[0][:2], None]


def test_a_dataset_from_before_scores_were_asked_about_still_reads_with_a_warning(save):
    rows = [["question", "answer", "price"], *([a, b, 2.5 + len(a)] for a, b, _ in FAQ)]
    folder = save("own", {"train.csv": delimited(rows)})
    corpus = read_source(folder, TableParams(task="qa", language="en")).corpus
    assert (
        len(corpus.pairs) == 12 and "'price' of train.csv looks like scores" in corpus.warnings[0]
    )


@pytest.mark.parametrize("mark", ["n/a", "", "?", "NaN", "unsure"])
@pytest.mark.parametrize("place", [0, 7])
def test_a_row_with_no_label_is_named_and_never_taken_for_a_header(read, mark, place):
    content = delimited([*PAIRS[:place], ["Is it open?", "When?", mark], *PAIRS[place:]])
    with pytest.raises(UserError, match=f"line {place + 1}: .*--skip-bad-rows"):
        read("a.csv", content)
    assert read("a.csv", content, "--skip-bad-rows") == PAIRS
    assert re.search(rf"bad rows \(line {place + 1}: .*passed over: 1", read.said)


def test_every_kind_of_bad_row_is_counted_and_listed(read):
    bad = "a,b,\nc,d,\ne,f, too,1\n,,1\n" + "x" * 50_001 + ",y,1\n"
    with pytest.raises(UserError, match=r"line 26: .* and the 3 other bad rows"):
        read("a.csv", CLEAN.decode() + bad[:24])
    assert read("a.csv", CLEAN.decode() + bad + "Total,,12\n", "--skip-bad-rows") == PAIRS
    for part in ("passed over: 6", "line 26-27: it has no label", "28: it has 4", "31: it looks"):
        assert part in read.said
    content = lines(LISTED[:5]) + '{"query": "cut\n7\n' + lines(LISTED[5:])
    assert read("a.jsonl", content, "--skip-bad-rows") == PAIRS and "6: malformed" in read.said


def test_extra_cells_that_may_be_part_of_a_text_are_not_dropped_unasked(read):
    content = "question,answer\nWhere?,Here, or there\nWhen?,Now\n"
    with pytest.raises(UserError, match=r"line 2: it has 3 cells.*--drop-extra-cells"):
        read("a.csv", content)
    assert read("a.csv", content, "--drop-extra-cells")[0] == ["Where?", "Here", None]
    with pytest.raises(UserError, match="line 26: it has 4 cells"):
        read("a.csv", CLEAN.decode() + "How much?,About 2,0,1\n")


@pytest.mark.parametrize(
    ("header", "written", "mark", "classes"),
    [
        (["sentence1", "sentence2", "gold_label"], NLI, "-", NLI),
        (["a", "b", "verdict"], [name.upper() for name in NLI], "-1", NLI),
        (["premise", "hypothesis", "label"], [0, 1, 2], -1, ["0", "1", "2"]),
        (["s1", "s2", "label"], ["not_entailment", "entailment"], "-", None),
        (["s1", "s2", "label"], ["neutral", "entails"], "-", None),
        (["s1", "s2", "label"], ["矛盾", "中立", "蕴含"], "-", None),
    ],
)
def test_entailment_has_an_order_a_direction_and_unlabelled_rows(
    save, header, written, mark, classes
):
    rows = [[a, b, written[-n % len(written)]] for n, (a, b, _) in enumerate(PAIRS)]
    corpus = corpus_of(save("a.tsv", bare_tabs([header, ["It rains.", "It is", mark], *rows])))
    assert corpus.classes == (classes or written) and corpus.directed
    assert [written[pair.label] for pair in corpus.pairs] == [row[2] for row in rows]
    assert "as unlabelled, passed over: 1" in corpus.notes[0]
    assert not corpus_of(save("b.csv", CLEAN)).directed


def test_a_first_row_whose_label_is_a_columns_name_is_data(read):
    rows = [[a, b, ("different", "same")[c]] for a, b, c in PAIRS]
    assert read("a.csv", delimited(rows)) == rows


INTENTS = [
    [text, f"find_{t}", None] for t, row in zip(THINGS, TRIPLES, strict=True) for text in row
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", delimited([["text", "category"], *(row[:2] for row in INTENTS)])),
        ("a.csv", delimited([["Intent", "Utterance"], *(row[1::-1] for row in INTENTS)])),
        ("a.csv", delimited([["text", "intent", "state"], *([a, b, "ok"] for a, b, _ in INTENTS)])),
        ("a.tsv", bare_tabs(row[1::-1] for row in INTENTS)),
        ("a.json", json.dumps([row[:2] for row in INTENTS])),
        ("a.jsonl", lines({"text": a, "label": len(b), "label_text": b} for a, b, _ in INTENTS)),
    ],
    ids=range(6),
)
def test_intents_are_a_faq_and_no_pairs(read, name, content):
    assert read(name, content) == read(name, content, "--task", "faq") == INTENTS
    for flags in (["--task", "pairs"], ["--label", "none"]):
        with pytest.raises(UserError, match="only one column of text"):
            read(name, content, *flags)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["", b, c] for _, b, c in PAIRS], "only one column of text"),
        ([[f"q{n}", a] for n, (a, *_) in enumerate(TRIPLES)], "only one column of text"),
        ([[a, NLI[n % 3]] for n, (a, *_) in enumerate(TRIPLES)], "only one column of text"),
        ([HEADER, *([a, "", c] for a, _, c in PAIRS)], "empty in every row"),
        ([["Is it?[SEP]It is"], *([f"{a}[SEP]{b}", c] for a, b, c in PAIRS)], "line 1: it has no"),
        ([[f"q{n}", f"doc-{n}", n % 3] for n in range(9)], "holds ids.*give the folder"),
        ([["query-id", "corpus-id", "score"], ["1", "7", "1"]], "holds ids.*give the folder"),
    ],
)
def test_ids_and_labels_are_not_taken_for_texts(read, rows, message):
    with pytest.raises(UserError, match=message):
        read("a.tsv", bare_tabs(rows))


def test_as_a_faq_numbers_are_intents_and_wrong_answers_are_left_out(read):
    found = read("a.csv", delimited(["", b, c] for _, b, c in PAIRS), "--task", "faq")
    assert found == [[b, str(c), None] for _, b, c in PAIRS]
    assert read("a.csv", CLEAN, "--task", "faq") == [[a, yes, None] for a, yes, _ in TRIPLES]
    assert "not a right one, passed over: 12" in read.said


@pytest.mark.parametrize(
    "rows",
    [
        [
            ["类别", "标准问题", "相似问法", "标准答案"],
            ["卡", "怎么还款", "如何还钱\n还款；方式\n", "用应用"],
        ],
        [["问题", "答案", "相似问（用||分隔）"], ["怎么还款", "用应用", "如何还钱||还款；方式"]],
        [
            ["标准问", "扩展问1", "扩展问2", "答案"],
            ["怎么还款", "如何还钱", "还款；方式\n", "用应用"],
        ],
        [
            ["Question", "Similar questions", "Answer"],
            ["怎么还款", "如何还钱", "用应用"],
            ["", "还款；方式##"],
        ],
    ],
)
def test_each_wording_in_a_knowledge_base_is_a_question(read, rows):
    wordings = ["怎么还款", "如何还钱", "还款；方式"]
    assert read("a.xlsx", workbook(rows)) == [[text, "用应用", None] for text in wordings]


def test_squad_gives_each_answerable_question_its_paragraph(read, save):
    def paragraph(asked, text):
        others = {"question": "Why?", "is_impossible": True, "answers": []}
        return {
            "context": text,
            "qas": [{"question": asked, "answers": [{"text": "post"}]}, others],
        }

    paragraphs = [*(paragraph(a, b) for a, b, _ in FAQ), {"context": "Spare.", "qas": []}]
    content = json.dumps({"version": "v2.0", "data": [{"title": "Post", "paragraphs": paragraphs}]})
    assert read("a.json", content) == FAQ and "does not answer, passed over: 12" in read.said
    assert [answer.text for answer in corpus_of(save("a.json", content), "faq").unpaired] == [
        "Spare."
    ]
    rows = [{"context": b, "question": a, "answers": {"text": ["post"]}} for a, b, _ in FAQ]
    rows.append({"context": "Spare.", "question": "Why?", "answers": {"text": []}})
    pq.write_table(pa.Table.from_pylist(rows), data := io.BytesIO())
    assert read("a.parquet", data.getvalue()) == FAQ


def beir(**qrels):
    documents = [{"_id": f"d{n}", "title": b[:4], "text": b[5:]} for n, (_, b, _) in enumerate(FAQ)]
    return {
        "corpus.jsonl": lines([*documents, {"_id": "x", "title": "", "text": "Spare."}]),
        "queries.jsonl": lines(
            {"_id": n, "text": a, "metadata": {}} for n, (a, *_) in enumerate(FAQ)
        ),
    } | {
        f"qrels/{split}.tsv": bare_tabs(
            [
                ["query-id", "corpus-id", "score"],
                *([n, f"d{n}", 1 + n % 2] for n in asked),
                [0, "x", 0],
            ]
        )
        for split, asked in qrels.items()
    }


def test_beir_is_read_from_its_folder_or_its_zip(read):
    files = beir(test=range(12))
    assert read("set", files) == FAQ
    assert read("set.zip", zipped({f"set/{name}": text for name, text in files.items()})) == FAQ
    with pytest.raises(UserError, match=r"test\.tsv, line 14: the id '12' has no text in queries"):
        read("set", beir(test=range(13)))


def test_a_source_with_parts_brings_its_own_splits_into_the_project(bare, save):
    folder = save(
        "set", beir(train=range(6), dev=[6, 7, 8], test=[9, 10, 11]) | {"big.bin": "unused"}
    )
    assert "test.tsv: 3 rows" in pairflow("inspect", folder).stdout
    bare.pairflow("add", "mine", "--task", "qa", "--train", folder)
    bare.stages("ingest@mine")
    rows = bare.rows("data/pairs/mine.parquet")
    assert [[row["left"], row["right"], None] for row in rows] == FAQ
    assert [row["split"] for row in rows] == ["train"] * 6 + ["dev"] * 3 + ["test"] * 3
    assert [row["text"] for row in bare.rows("data/answers/mine.parquet")] == ["Spare."]
    assert not (bare / "sources/mine/train/big.bin").exists()


def test_parts_of_a_json_object_or_an_archive_are_chosen_by_name(read, save):
    parts = {"oos_train": [["Hm", "o_o"]], "train": INTENTS[:30], "val": INTENTS[30:]}
    content = json.dumps({name: [row[:2] for row in rows] for name, rows in parts.items()})
    assert read("a.json", content, "--sheet", "val") == INTENTS[30:]
    splits = [pair.split for pair in corpus_of(save("a.json", content), "faq").pairs]
    assert "out of scope: 1 more" in pairflow("inspect", save("a.json", content)).stdout
    assert splits == ["train"] * 30 + ["dev"] * 6
    assert (
        read("a.zip", zipped({"d/one.csv": "x,y", "d/two.csv": CLEAN}), "--sheet", "two") == PAIRS
    )


def test_other_cells_go_with_their_record(save):
    rows = [{"id": "007", "tags": ["a", "b"], **LISTED[0]}, {"id": "8", **LISTED[1]}]
    sheet = read_sheet(save("a.jsonl", lines(rows)), Layout(label="none"))
    found = [(cells["id"], cells["tags"]) for cells in map(sheet.other_cells, sheet.records)]
    assert found == [("007", '["a", "b"]')] * 2 + [("8", "")] * 2
    sheet = read_sheet(save("a.csv", delimited(PAIRS)), Layout(label="none"))
    assert sheet.other_cells(sheet.records[1]) == {"column 3": "0"}


@pytest.mark.parametrize(
    ("written", "names", "given", "expected"),
    [
        (["是", "否"], ["different", "same"], None, [1, 0]),
        (["1", "1.0"], ["not duplicate", "duplicate"], None, [1, 1]),
        (["Duplicate", "not duplicate"], ["different", "same"], None, [1, 0]),
        (["NEUTRAL", "entailment"], NLI, None, [1, 2]),
        (["0", "2"], NLI, ["2", "1", "0"], [2, 0]),
        (["0", "2"], NLI, None, "line 2: the label '0' is none of the classes contradiction"),
        (["0", "2"], ["unrelated", "related", "adequate"], None, [0, 2]),
        (["0", "1"], ["billing", "cards"], None, "line 2: the label '0' is none"),
        (["1", "2"], ["different", "same"], None, "line 3: the label '2' is none"),
    ],
)
def test_labels_become_the_numbers_of_a_models_classes(save, written, names, given, expected):
    path = save("a.csv", delimited([HEADER, *(["a b", "c d", label] for label in written)]))
    sheet = read_sheet(path, Layout(classes=given))
    if isinstance(expected, list):
        assert class_numbers(sheet, names, given) == expected
    else:
        with pytest.raises(UserError, match=expected):
            class_numbers(sheet, names, given)


def test_limits_refuse_before_any_row_is_parsed(read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 24)
    assert read("a.csv", delimited(PAIRS)) == PAIRS
    monkeypatch.setattr("pipeline.readers.table.grid.Grid.fill", None)
    for name, content, message in [
        ("a.csv", CLEAN, "over 24 rows"),
        ("a.csv.gz", gzip.compress(CLEAN.replace(b"\n", b"\r")), "over 24 rows"),
        ("a.json", json.dumps([{"q1": "a", "q2": "b"}] * 25), "over 24 rows"),
        ("a.parquet", parquet([*PAIRS, PAIRS[0]]), "over 24 rows"),
        ("a.csv", "," * 2**23, "a line of over 4 MB"),
        ("a.csv.bz2", bz2.compress(CLEAN)[:-9], "not a whole archive"),
        ("a.csv.gz", CLEAN, "not a whole archive"),
    ]:
        with pytest.raises(UserError, match=message):
            read(name, content)
