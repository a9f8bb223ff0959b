"""This imports a LUIS app's JSON or .lu files, which hold intents and no answers."""

import re

from pipeline.readers.table.importers.export import Export, Imported, as_object, objects
from pipeline.readers.table.importers.lu_syntax import REFERENCE, bullets, sections

_LABEL = re.compile(r"\{[^{}=]*=\s*([^{}]*)\}")
_PLACEHOLDER = re.compile(r"\{@?\s*([^{}:=]*)[^{}]*\}")
_CHOICE = re.compile(r"\(([^()|]*)\|[^()]*\)")
_MOST_NESTING = 10


def read(export: Export) -> Imported | None:
    imported, examples = Imported("LUIS"), list[tuple[str, str]]()
    if files := export.ending_in(".lu"):
        for number, title, lines in (
            part for name in files for part in sections(export.text(name))
        ):
            links = [t for t in (*bullets(lines), *lines) if REFERENCE.fullmatch(t.strip())]
            texts = [text for text in bullets(lines) if title and text not in links]
            examples += [(title, _plain(text)) for text in texts]
            imported.lines += [number] * len(texts)
            imported.left_out["links to other files"] += len(links)
    elif len(export.files) == 1 and export.ending_in(".json"):
        app = as_object(export.parsed(export.files[0]))
        if "luis_schema_version" not in app and not {"intents", "utterances"} <= app.keys():
            return None
        utterances = [(u.get("intent"), u.get("text")) for u in objects(app.get("utterances"))]
        patterns = objects(app.get("patterns"))
        utterances += [(p.get("intent"), _plain(str(p.get("pattern", "")))) for p in patterns]
        examples = [(str(intent), str(text)) for intent, text in utterances if intent and text]
    imported.records = [{"text": text, "intent": intent} for intent, text in examples]
    return imported if examples else None


def _plain(utterance: str) -> str:
    """Gives an entity's text, or in a pattern its name; optional words, and a choice's first."""
    for _ in range(_MOST_NESTING):
        utterance = _CHOICE.sub(r"\1", _LABEL.sub(r"\1", utterance))
    utterance = re.sub(r"(?<!\\)[][]|^\^|\$$", "", _PLACEHOLDER.sub(r"\1", utterance))
    return " ".join(re.sub(r"\\([][(){}|])", r"\1", utterance).split())
