"""Chatbots' exports: each gives what its product says to a stranger's first message."""

import json
import zipfile

import pytest

from pipeline.core.errors import UserError
from pipeline.readers.table.params import Layout
from pipeline.readers.table.sheet import read_sheet
from tests.test_faq_files import saved
from tests.test_tables import bare_tabs, workbook


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        saved(path / name, content)
    return path


def read(path):
    """Gives the sheet, and each question's answer."""
    sheet = read_sheet(path, Layout(), "faq")
    return sheet, {record.left: record.right for record in sheet.records}


INTENTS = "renew opening fee affirm balance faq/parking members either route silent unsure book"
RASA = {
    "data/nlu.yml": "nlu:\n"
    + "".join(f"- intent: {name}\n  examples: |\n    - ask {name}\n" for name in INTENTS.split())
    + """\
- intent: opening
  examples:
  - text: |
      open on [Sunday](day) at [ten]{"entity": "hour"}?
- intent: out_of_scope
  examples: |
    - who won the cup
- synonym: card
  examples: |
    - library card
""",
    "domain.yml": """\
slots:
  branch: {type: text, initial_value: north}
responses:
  utter_wait: [{text: One moment.}]
  utter_renew: [{text: Renew at the desk.}, {text: The desk renews.}]
  utter_opening: [{text: For Slack, channel: slack}, {text: We open at ten.}]
  utter_fee:
  - {text: Free for patrons, condition: [{type: slot, name: patron, value: true}]}
  - text: "It is two euros, {name}."
  utter_route:
  - text: Ask which branch.
  - {text: Take the north road., condition: [{type: slot, name: branch, value: north}]}
  utter_members: [{text: The code is 77, condition: [{type: slot, name: patron, value: true}]}]
  utter_affirm: [{text: Your card is cancelled.}]
  utter_balance: [{text: Let me look.}]
  utter_faq/parking: [{text: Park at the back.}]
""",
    "data/rules.yml": """\
rules:
- rule: renewing
  steps: [{intent: renew}, {action: utter_wait}, {action: utter_renew}]
- rule: retrieval
  steps: [{intent: faq}, {action: utter_wait}, {action: utter_faq}]
- rule: code
  steps: [{intent: balance}, {action: utter_balance}, {action: action_balance}]
- rule: inside a form
  condition: [{active_loop: loan_form}]
  steps: [{intent: book}, {action: utter_renew}]
stories:
- story: a rule overrules it
  steps: [{intent: renew}, {action: utter_fee}, {intent: affirm}, {action: utter_affirm}]
- story: first half
  steps: [{or: [{intent: either}, {intent: unsure}]}, {action: utter_wait}, {checkpoint: half}]
- story: second half
  steps: [{checkpoint: half}, {action: utter_opening}]
- story: a rival
  steps: [{intent: unsure}, {action: utter_renew}]
""",
    "tests/test_stories.yml": "stories: [{steps: [{intent: affirm}, {action: utter_affirm}]}]",
    "credentials.yml": "slack: {slack_token: MARK}",
}


def test_rasa_answers_a_first_turn_by_its_rules(tmp_path):
    sheet, answers = read(folder(tmp_path, RASA))
    assert answers == {
        "ask renew": "One moment.\n\nRenew at the desk.",
        "ask opening": "We open at ten.",
        "open on Sunday at ten?": "We open at ten.",
        "ask fee": "It is two euros, {name}.",
        "ask faq/parking": "One moment.\n\nPark at the back.",
        "ask either": "One moment.\n\nWe open at ten.",
        "ask route": "Take the north road.",
    }
    assert [record.left for record in sheet.unanswerable] == ["who won the cup"]
    assert {note for note in sheet.grid.notes if "passed over" in note} == {
        "intents that only go on with a conversation, or need a slot or an entity, passed over: 2",
        "intents that run code or a form, passed over: 1",
        "intents whose response is only for a channel or a condition, passed over: 1",
        "intents with no response, passed over: 1",
        "intents whose stories differ in their answer, passed over: 1",
    }
    [warning] = sheet.grid.warnings
    assert "'fee' has {name}" in warning


@pytest.mark.slow
def test_an_archive_is_stored_with_only_the_files_that_are_read(bare, tmp_path):
    with zipfile.ZipFile(bot := tmp_path / "bot.zip", "w") as archive:
        for name, content in RASA.items():
            archive.writestr(f"bot/{name}", content)
    assert "{name}" in bare.pairflow("add", "bot", "--task=faq", "--train", bot).stderr
    stored = bare / "sources/bot/train.zip"
    read_ones = {"bot/domain.yml", "bot/data/nlu.yml", "bot/data/rules.yml"}
    assert {*zipfile.ZipFile(stored).namelist()} == read_ones
    assert read(stored)[1] == read(bot)[1]


def intent(name, *messages, parameters=(), **settings):
    response = {"messages": [{"lang": "en"} | m for m in messages], "parameters": parameters}
    phrases = [{"data": [{"text": "ask "}, {"text": name, "meta": "@sys.any"}]}]
    phrases += [{"data": [{"text": "ask @sys.any:thing"}], "isTemplate": True}]
    return {
        f"intents/{name}.json": {"name": name, "contexts": [], "responses": [response]} | settings,
        f"intents/{name}_usersays_en.json": phrases,
    }


def test_dialogflow_says_all_default_messages_of_the_intents_that_can_open(tmp_path):
    agent = (
        intent("renew", {"speech": ["Do this:", "Or this:"]}, {"speech": "Show your card."})
        | intent("opening", {"speech": ["For Slack"], "platform": "slack"}, {"speech": ["At ten."]})
        | intent("fee", {"speech": ["Zwei Euro."], "lang": "de"}, {"speech": ["$2 in $geo-city."]})
        | intent("old", {"speech": ["An old price."]}, priority=-1)
        | intent("yes", {"speech": ["Your card is cancelled."]}, contexts=["cancel-followup"])
        | intent("balance", {"speech": ["Something went wrong."]}, webhookUsed=True)
        | intent("book", {"speech": ["It is booked."]}, parameters=[{"required": True}])
        | intent("chat", {"speech": ["For Slack"], "platform": "slack"})
        | intent("other", {"speech": ["Pardon?"]}, fallbackIntent=True)
    )
    sheet, answers = read(folder(tmp_path, agent))
    assert answers == {
        "ask renew": "Do this:\n\nShow your card.",
        "ask opening": "At ten.",
        "ask fee": "$2 in $geo-city.",
    }
    assert [record.left for record in sheet.unanswerable] == ["ask other"]
    assert sum(note.endswith("passed over: 1") for note in sheet.grid.notes) == 5
    [warning] = sheet.grid.warnings
    assert "'fee' has $geo-city, which" in warning


LU = """\
> # A comment
# Renew
- renew {@loan = my {@item:first=book}}
+ [please] extend (it|them)
* keep {item} longer
- [more](./more.lu#Renew)
@ list colours =
    - red :
        - crimson
## Opening
    - when do you open
$size:small=
- tiny
# None
- who won the cup
"""


def test_luis_has_utterances_and_patterns_and_no_definitions(tmp_path):
    sheet, answers = read(saved(tmp_path / "a.lu", LU))
    renewing = ["renew my book", "please extend it", "keep item longer"]
    assert answers == dict.fromkeys(renewing, "Renew") | {"when do you open": "Opening"}
    assert len(sheet.unanswerable) == 1 and "links to other files" in sheet.describe()
    app = {
        "luis_schema_version": "7.0.0",
        "utterances": [{"text": "when do you open", "intent": "Opening", "entities": []}],
        "patterns": [{"pattern": "^keep {item} [longer]", "intent": "Renew"}] * 2,
    }
    expected = {"when do you open": "Opening", "keep item longer": "Renew"}
    assert read(saved(tmp_path / "a.json", app))[1] == expected


PAIRS = [
    (1, "How do I cancel?", "Write to us.\nSure?", False),
    (2, "yes", "Your card is cancelled.", True),
    (3, "When do you open?", "At ten.", False),
    (4, "no thanks", "It stays.", True),
]
SHEET = [["Question", "Answer", "Source", "Metadata", "IsContextOnly", "Prompts", "QnaId"]]
SHEET += [
    [q, a.replace("\n", "\\n"), "Editorial", "branch:north|floor:1", only, "[]", n]
    for n, q, a, only in PAIRS
]
QNA = """\
# ? How do I cancel?
> a comment
***Filters:***
- branch = north
```markdown
Write to us.
Sure?
```
**Prompts:**
- [Yes](#2) `context-only`
- [No](#?no-thanks) `context-only`
- [Hours](#?when-do-you-open)

<a id = "2"></a>

# ? yes
```
Your card is cancelled.
```
## ?When do you open?
```
At ten.
```
# ? no thanks
```
It stays.
```
"""
KNOWLEDGE_BASES = {
    "maker.json": {
        "qnaDocuments": [
            {"id": n, "questions": [q], "answer": a, "context": {"isContextOnly": only}}
            | {"metadata": [{"name": "branch", "value": "north"}]}
            for n, q, a, only in PAIRS
        ]
    },
    "language.json": {
        "Assets": {
            "Qnas": [
                {"Id": n, "Questions": [q], "Answer": a, "Dialog": {"IsContextOnly": only}}
                | {"Metadata": {"branch": "north"}}
                for n, q, a, only in PAIRS
            ]
        }
    },
    "maker.tsv": bare_tabs(SHEET),
    "maker.xlsx": workbook(SHEET),
    "maker.qna": QNA,
}


@pytest.mark.parametrize("name", KNOWLEDGE_BASES)
def test_qna_makers_follow_ups_are_no_entries(tmp_path, name):
    sheet, answers = read(saved(tmp_path / name, KNOWLEDGE_BASES[name]))
    assert answers == {question: answer for _, question, answer, only in PAIRS if not only}
    assert sheet.fields_of(sheet.records[0])["branch"] == "north"
    assert "passed over: 2" in sheet.describe()


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"intents/a/a.json": {}, "intents/a/trainingPhrases/en.json": {}}, "Dialogflow CX"),
        ({"a.json": intent("a", {"speech": "Hi"})["intents/a.json"]}, "part of a Dialogflow"),
        ({"domain.yml": RASA["domain.yml"]}, "Rasa domain without examples"),
        (
            {"domain.yml": RASA["domain.yml"], "data/stories.md": "## a\n* fee\n  - utter_fee\n"}
            | {"data/nlu.md": "## intent:fee\n- what is the fee\n"},
            "Rasa 1 project",
        ),
        (intent("a", {"speech": "Hi"}, priority=-1), "from Dialogflow, and has no intent"),
    ],
)
def test_what_cannot_be_read_by_its_rules_is_refused_by_name(tmp_path, files, said):
    with pytest.raises(UserError, match=said):
        read(folder(tmp_path, files))


def test_a_dataset_beside_settings_is_no_chatbot(tmp_path):
    rows = [{"question": question, "answer": answer} for _, question, answer, _ in PAIRS]
    files = {"data/train.json": json.dumps(rows), "data/about.yml": "name: a", "A.md": "# A\nb"}
    files |= {f"docs/{n}.md": "# A\nb" for n in range(9)}
    sheet = read_sheet(folder(tmp_path, files), Layout(), "faq", "train")
    assert len(sheet.records) == 4 and sheet.grid.members == ["data/train.json"]
    with pytest.raises(UserError, match="Choose one with --sheet"):
        read(folder(tmp_path, {"app.lu": LU}))
