"""This imports a Dialogflow ES agent, where each intent has its phrases in a file beside it."""

import re

from pipeline.readers.table.importers.export import (
    UNANSWERABLE,
    Export,
    Imported,
    Object,
    as_object,
    in_order,
    is_true,
    objects,
)

_PHRASES = re.compile(r"(.*)_usersays_([a-z]{2,3}(?:-[a-z0-9]+)?)\.json", re.I)
_CX = re.compile(r"(^|/)intents/[^/]+/trainingPhrases/")
_PARAMETER = re.compile(r"\$[A-Za-z][\w-]*(?:\.\w+)?|(?<![\w/])#[A-Za-z][\w-]*\.[\w-]+|\{[\w-]+\}")
_OF_AN_INTENT = ("name", "contexts", "responses")
_WHOLE_AGENT = "Give the zip that Dialogflow ES exports, or a sheet of questions and answers"


def read(export: Export) -> Imported | None:
    if any(map(_CX.search, export.files)):
        raise export.refusal("a Dialogflow CX agent", _WHOLE_AGENT)
    if len(export.files) == 1:
        if any(_is_part(export, name) for name in export.ending_in(".json")):
            raise export.refusal("a part of a Dialogflow agent", _WHOLE_AGENT)
        return None
    phrase_files = [match for match in map(_PHRASES.fullmatch, export.files) if match]
    if not phrase_files:
        return None
    imported, files = Imported("Dialogflow"), {*export.files}
    for match in phrase_files:
        if (file := f"{match[1]}.json") not in files:
            imported.left_out["training phrases whose intent's file is missing"] += 1
        elif reason := _why_not(intent := as_object(export.parsed(file))):
            imported.left_out[f"intents {reason}"] += 1
        else:
            name, language = str(intent.get("name") or match[1].rpartition("/")[2]), match[2]
            phrases = [p for p in objects(export.parsed(match[0])) if not p.get("isTemplate")]
            parts = (objects(phrase.get("data")) for phrase in phrases)
            examples = ["".join(str(part.get("text", "")) for part in some) for some in parts]
            answer = UNANSWERABLE if intent.get("fallbackIntent") else _answer(intent, language)
            imported.warn_of_gaps(_PARAMETER, name, answer)
            imported.records.append(
                {"intent": name, "language": language, "examples": examples, "answer": answer}
            )
    silent = [record for record in imported.records if not record["answer"]]
    if all(record["answer"] in ("", UNANSWERABLE) for record in imported.records):
        for record in silent:  # an agent that only classifies
            record["answer"] = record["intent"]
    elif silent:
        imported.left_out["intents with no default text"] = len(silent)
        imported.records = [record for record in imported.records if record["answer"]]
    return imported


def _is_part(export: Export, name: str) -> bool:
    """Recognises one intent's file, its training phrases, and the API's list of intents."""
    document = as_object(export.parsed(name))
    listed = any("trainingPhrases" in intent for intent in objects(document.get("intents")))
    return bool(_PHRASES.fullmatch(name)) or listed or {*_OF_AN_INTENT} <= document.keys()


def _why_not(intent: Object) -> str | None:
    """Says why an intent gives no fixed answer to a first turn."""
    responses = objects(intent.get("responses"))
    parameters = (p for response in responses for p in objects(response.get("parameters")))
    if str(intent.get("priority")).startswith("-"):
        return "that are switched off by their priority"
    if intent.get("contexts"):
        return "that follow up another"
    if is_true(intent.get("webhookUsed")):
        return "that a webhook answers"
    if any(is_true(parameter.get("required")) for parameter in parameters):
        return "that first ask for a parameter"
    return None


def _answer(intent: Object, language: str) -> str:
    """Joins the default messages. Of a message's variants, Dialogflow says any one."""
    texts = []
    for response in objects(intent.get("responses")):
        for message in objects(response.get("messages")):
            default = not (message.get("platform") or message.get("condition"))
            if default and str(message.get("lang", language)).lower() == language.lower():
                speech = message.get("speech")
                variants = speech if isinstance(speech, list) else [speech]
                texts.append(next((text for text in variants if text and type(text) is str), ""))
    return in_order(texts)
