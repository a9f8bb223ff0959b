"""The FAQs that teams keep: sheets, chatbots' exports, help centres, and lists of one column."""

import datetime
import json
import zipfile

import openpyxl
import pytest

from pipeline.core.errors import UserError
from pipeline.readers.sources import limits
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout
from pipeline.readers.table.sheet import read_sheet
from tests.faqs import TOPICS
from tests.test_tables import delimited, workbook

FAQ = [
    (
        topic,
        [f"Where is my {topic}?", f"I have lost my {topic}"],
        f"Ask for the {topic} at desk {n}.",
    )
    for n, topic in enumerate(TOPICS)
]
BOTH = [(question, answer) for _, asked, answer in FAQ for question in asked]
FIRST = BOTH[::2]
INTENTS = [(question, topic) for topic, asked, _ in FAQ for question in asked]


def each(make):
    return [make(*entry) for entry in FAQ]


def lines(make):
    return "".join(each(make))


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, json.dumps(content))


def dialogflow(path):
    members = {}
    for topic, asked, answer in FAQ:
        said = [{"messages": [{"lang": "en", "speech": [answer]}]}]
        members[f"intents/{topic}.json"] = {"name": topic, "responses": said}
        members[f"intents/{topic}_usersays_en.json"] = [
            {"data": [{"text": text[:4]}, {"text": text[4:]}]} for text in asked
        ]
    zipped(path, members)


def merged(path):
    (book := openpyxl.Workbook()).active.append(["Question", "Answer"])
    for row in BOTH:
        book.active.append(row)
    for line in range(2, 2 + len(BOTH), 2):
        book.active.merge_cells(f"B{line}:B{line + 1}")
    book.save(path)


NLU = "nlu:\n" + lines(
    lambda t, q, a: f"- intent: {t}\n  examples: |\n    - {q[0]}\n    - I have lost my [{t}](it)\n"
)
FILES = {
    "numbered.csv": (
        delimited([["question1", "question2", "Answer"], *each(lambda t, q, a: [*q, a])]),
        BOTH,
    ),
    "cell.csv": (
        delimited([["Questions", "Answer"], *each(lambda t, q, a: ["\n".join(q), a])]),
        BOTH,
    ),
    "flag.csv": (
        delimited([["question", "answer", "Featured"], *([*r, n % 2] for n, r in enumerate(BOTH))]),
        BOTH,
    ),
    "views.xlsx": (
        workbook([["SL", "Question", "Answer"], *([n % 5, *r] for n, r in enumerate(BOTH))]),
        BOTH,
    ),
    "spanish.csv": (delimited([["Pregunta", "Respuesta"], *FIRST]), FIRST),
    "merged.xlsx": (merged, BOTH),
    "nlu.yml": (NLU, INTENTS),
    "rasa.yml": (
        NLU + "responses:\n" + lines(lambda t, q, a: f"  utter_{t}:\n  - text: {a}\n"),
        BOTH,
    ),
    "intents.json": (
        {"intents": each(lambda t, q, a: {"tag": t, "patterns": q, "responses": [a]})},
        BOTH,
    ),
    "luis.json": (
        {
            "intents": each(lambda t, q, a: {"name": t}),
            "utterances": [{"text": q, "intent": t, "entities": []} for q, t in INTENTS],
        },
        INTENTS,
    ),
    "qna.json": ({"qnaDocuments": each(lambda t, q, a: {"answer": a, "questions": q})}, BOTH),
    "agent.zip": (dialogflow, BOTH),
    "centre.json": (
        {"articles": each(lambda t, q, a: {"title": q[0], "body": f"<p><b>{a}</b></p>"})},
        FIRST,
    ),
    "page.jsonld": (
        {
            "@type": "FAQPage",
            "mainEntity": each(lambda t, q, a: {"name": q[0], "acceptedAnswer": {"text": a}}),
        },
        FIRST,
    ),
    "faq.md": ("# Help\n\n" + lines(lambda t, q, a: f"## {q[0]}\n\n{a}\n\n"), FIRST),
}


def saved(path, content):
    if callable(content):
        content(path)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def rows(path, **layout):
    return [(one.left, one.right) for one in read_sheet(path, Layout(**layout), "faq").records]


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_its_questions_and_answers(tmp_path, name):
    content, expected = FILES[name]
    assert sorted(rows(saved(tmp_path / name, content))) == sorted(expected)


def test_texts_by_language_give_an_entry_for_each(tmp_path):
    items = each(
        lambda topic, asked, answer: {
            "id": topic,
            "q": {"en": asked[0], "pt-BR": f"Onde fica {topic}?"},
            "a": {"en": answer, "pt-BR": f"Procure {topic} no balcão."},
        }
    )
    document = {"meta": {"title": "Help"}, "sections": [{"key": "all"}], "items": items}
    (file := tmp_path / "faq.json").write_text(json.dumps(document))
    others = each(lambda topic, *_: (f"Onde fica {topic}?", f"Procure {topic} no balcão."))
    assert sorted(rows(file)) == sorted(FIRST + others)
    sheet = read_sheet(file, Layout(), task="faq")
    assert sheet.fields_of(sheet.records[1]) == {"id": f"{TOPICS[0]}-pt-BR", "language": "pt-BR"}


def test_a_document_with_several_unknown_lists_names_them(tmp_path):
    items = [{"fraga": question, "svaret": answer} for question, answer in FIRST]
    document = {"meta": {"title": "Help"}, "sections": [{"key": "all"}], "items": items}
    (file := tmp_path / "faq.json").write_text(json.dumps(document))
    with pytest.raises(UserError, match=r"'sections', 'items'\. Choose one with --sheet"):
        rows(file)
    records = read_sheet(file, Layout(sheet="items"), task="faq").records
    assert [(record.left, record.right) for record in records] == FIRST


def test_a_folder_of_pages_is_one_faq(tmp_path):
    for topic, asked, answer in FAQ:
        saved(tmp_path / f"{topic}.md", f"# {asked[0]}\n\n{answer}\n")
    assert sorted(rows(tmp_path)) == sorted(FIRST)


@pytest.mark.parametrize(
    ("encoding", "head", "question", "answer"),
    [
        (
            "big5",
            ["問題", "答案"],
            "請問第{}號包裹什麼時候會送到？",
            "我們會在{}個工作天之內寄出您的商品。",
        ),
        (
            "cp932",
            ["質問", "回答"],
            "{}番の荷物はいつ届きますか？",
            "ご注文から{}日以内に発送いたします。",
        ),
        ("cp1251", ["Вопрос", "Ответ"], "Когда придёт посылка {}?", "Мы отправим её за {} дня."),
    ],
)
def test_other_encodings(tmp_path, encoding, head, question, answer):
    expected = [(question.format(n), answer.format(n)) for n in range(12)]
    assert (
        rows(saved(tmp_path / "a.csv", delimited([head, *expected]).encode(encoding))) == expected
    )


def test_an_answer_is_what_its_cell_shows(tmp_path):
    cells = {
        "15%": (0.15, "0%"),
        "$4.50": (4.5, '"$"#,##0.00'),
        "01234": (1234, "00000"),
        "7:30": (datetime.time(7, 30), "h:mm"),
        "1 May 2027": (datetime.date(2027, 5, 1), "d mmmm yyyy"),
    }
    (sheet := (book := openpyxl.Workbook()).active).append(["Question", "Answer"])
    for (question, _), (value, form) in zip(FIRST, cells.values(), strict=False):
        sheet.append([question, value])
        sheet.cell(sheet.max_row, 2).number_format = form
    sheet.append(["Where is the form?", "Click here"])
    sheet.cell(sheet.max_row, 2).hyperlink = "https://a.example/form"
    book.save(tmp_path / "a.xlsx")
    *shown, linked = (answer for _, answer in rows(tmp_path / "a.xlsx"))
    assert shown == list(cells) and "Click here" in linked and "https://a.example/form" in linked


def test_out_of_scope_examples_are_no_intent(tmp_path):
    table = [["text", "intent"], *INTENTS, ["Who won the cup?", "out_of_scope"]]
    sheet = read_sheet(saved(tmp_path / "a.csv", delimited(table)), Layout(), "faq")
    assert len(sheet.records) == 16 and [r.left for r in sheet.unanswerable] == ["Who won the cup?"]


ASKED = ["Where is my card, please?", "I lost the café's loan; what now?", "How do I pay?"]
TAGGED = [["id", "question"], *enumerate(ASKED, 1)]
LISTS = {
    "plain.txt": "\n".join(ASKED),
    "gaps.txt": "\r\n\r\n".join(ASKED).encode("utf-16"),
    "header.csv": delimited([["Question"], *zip(ASKED)]).encode("utf-8-sig"),
    "title.csv": delimited([["Asked in March"], [], ["Question"], *zip(ASKED)]),
    "padded.csv": delimited([["Question", ""], ["", ""], *([q, ""] for q in ASKED)], delimiter=";"),
    **{f"two{n}.csv": delimited(TAGGED, delimiter=mark) for n, mark in enumerate(",;\t")},
    "book.xlsx": workbook([["Asked in March"], [], *TAGGED]),
    "lines.jsonl": "".join(json.dumps({"question": text}) + "\n" for text in ASKED),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_of_questions_however_it_is_saved(tmp_path, name):
    assert [c.text for c in read_column(saved(tmp_path / name, LISTS[name]), Layout())] == ASKED


REPEATS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("aliases.yml", REPEATS, "what its aliases repeat"),
        ("own.yml", "a: &a [*a]", "malformed YAML"),
        ("deep.yml", "[" * 5000 + "]" * 5000, "nest"),
        ("deep.json", '{"a":' * 5000 + "1" + "}" * 5000, "nested too deeply"),
        ("long.md", "# a?\nb\n" * limits.NODES, "That is the limit"),
    ],
    ids=lambda value: value[:12],
)
def test_the_limits_hold_for_documents(tmp_path, name, content, said):
    with pytest.raises(UserError, match=said):
        rows(saved(tmp_path / name, content))
