"""This imports Rasa's NLU examples, with the answers that its rules and stories give them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pipeline.readers.table import names
from pipeline.readers.table.importers.export import (
    UNANSWERABLE,
    Export,
    Imported,
    Object,
    as_object,
    in_order,
    objects,
)

_NO_TRAINING_DATA = re.compile(
    r"(^|/)(tests?/|(test_[^/]*|config[^/]*|credentials|endpoints|docker-compose)\.\w+$)"
)
_PROJECT = re.compile(r"(^|/)(data/|domain|nlu|responses|rules|stories)")
_DOMAIN = re.compile(r"(^|/)domain(/.*)?\.ya?ml$")
_ENTITY = re.compile(
    r"\[([^][]{1,200})\](?:\([^()]{1,200}\)|\{[^{}]{1,300}\}|\[\{[^][]{1,600}\}\])"
)
_SLOT = re.compile(r"\{[^\s{}]{1,100}\}")
_UNSET = ("null", "~", "", "None")
_MOST_LINKS = 10  # from one rule or story to the next, within one turn


class _NoAnswerError(Exception):
    """An intent has no fixed answer. The message describes all intents of its kind."""


def read(export: Export) -> Imported | None:
    files, pages = export.ending_in(".yml", ".yaml", ".json"), export.ending_in(".md")
    if len(export.files) > 1:
        files = [n for n in files if _PROJECT.search(n) and not _NO_TRAINING_DATA.search(n)]
        if not any(map(_DOMAIN.search, files)):  # JSON in data/ is then some other dataset
            files = [name for name in files if not name.endswith(".json")]
    project = _merged([export.parsed(name) for name in files])
    if len(export.files) == 1 and "rasa_nlu_data" in project:
        return None  # a plain table of texts and intents
    older = [export.text(name) for name in pages if pages == export.files or "nlu" in name]
    if not (examples := _examples(project, older)):
        if any(name.startswith("utter_") for name in _responses(project)):
            raise export.refusal(
                "a Rasa domain without examples of intents", "Give the folder with its NLU data"
            )
        return None
    if _responses(project) and any("stories" in name for name in pages):
        raise export.refusal(
            "a Rasa 1 project with stories in Markdown",
            "Convert it with Rasa 2's `rasa data convert`, or give only its NLU file",
        )
    imported, dialogue = Imported("Rasa"), _Dialogue(project)
    for intent, texts in examples.items():
        if names.key(intent.partition("/")[0]) in names.OUT_OF_SCOPE:
            answer = UNANSWERABLE
        else:
            try:
                answer = dialogue.answer(intent)
            except _NoAnswerError as reason:
                imported.left_out[f"intents {reason}"] += 1
                continue
        imported.warn_of_gaps(_SLOT, intent, answer)
        reply = {"id": intent, "answer": answer} if dialogue.responses else {"intent": intent}
        imported.records.append({"examples": texts} | reply)
    return imported


def _merged(documents: list[Any]) -> Object:
    """Joins a project's files by their top-level keys, as Rasa does."""
    project: Object = {}
    documents = [{"nlu": part} if _lists_intents(part) else part for part in documents]
    for key, value in (item for document in documents for item in as_object(document).items()):
        if isinstance(value, list) and isinstance(project.setdefault(key, []), list):
            project[key] += value
        elif isinstance(value, dict) and isinstance(project.setdefault(key, {}), dict):
            project[key] |= value
    return project


def _lists_intents(document: Any) -> bool:
    """Recognises the blocks of NLU data where their key `nlu` is missing."""
    blocks = objects(document)
    return bool(blocks) and all(block.keys() == {"intent", "examples"} for block in blocks)


def _responses(project: Object) -> Object:
    return as_object(project.get("responses") or project.get("templates"))


def _examples(project: Object, pages: list[str]) -> dict[str, list[str]]:
    """Reads each intent's examples from YAML, and from Rasa 1's JSON and Markdown."""
    blocks = [(block.get("intent"), block.get("examples")) for block in objects(project.get("nlu"))]
    listed = as_object(project.get("rasa_nlu_data")).get("common_examples")
    blocks += [(example.get("intent"), [example]) for example in objects(listed)]
    for section in (part for page in pages for part in re.split(r"(?m)^##[ \t]*", page)):
        heading, _, lines = section.partition("\n")
        if heading.startswith("intent:"):
            blocks.append((heading.removeprefix("intent:").strip(), lines))
    examples: dict[str, list[str]] = defaultdict(list)
    for intent, block in blocks:
        items = re.findall(r"(?m)^[ \t]*[-*+] (.*)", block) if isinstance(block, str) else block
        for item in items if intent and isinstance(items, list) else ():
            if isinstance(text := item.get("text") if isinstance(item, dict) else item, str):
                examples[str(intent)].append(_ENTITY.sub(r"\1", text).strip())
    return examples


class _Dialogue:
    """This works out what the bot does when a conversation opens with an intent."""

    def __init__(self, project: Object) -> None:
        self.responses, self._slots = _responses(project), as_object(project.get("slots"))
        self._rules = [rule for rule in objects(project.get("rules")) if self._applies(rule)]
        self._stories = objects(project.get("stories"))
        every = [*objects(project.get("rules")), *self._stories]
        steps = (step for script in every for step in objects(script.get("steps")))
        self._scripted = {str(turn.get("intent")) for step in steps for turn in _turns(step)}

    def answer(self, intent: str) -> str:
        """Gives the bot's answer, or the intent's name if the project has no responses."""
        group, default = intent.partition("/")[0], (f"utter_{intent}",)
        plans = self._plans(self._rules, intent) or self._plans(self._stories, intent)
        if not plans and not self._scripted.isdisjoint([intent, group]):
            raise _NoAnswerError("that only go on with a conversation, or need a slot or an entity")
        if not self.responses:
            return intent
        if len(plans) > 1:
            raise _NoAnswerError("whose stories differ in their answer")
        if not plans and default[0] not in self.responses:
            raise _NoAnswerError("with no response")
        # A retrieval intent's action says the response that has the example's own key.
        selectors = dict.fromkeys([f"utter_{group}", f"respond_{group}"], default[0])
        actions = (selectors.get(action, action) for action in next(iter(plans), default))
        if not (answer := in_order(map(self._said, actions))):
            raise _NoAnswerError("whose response has no text")
        return answer

    def _plans(self, scripts: list[Object], intent: str) -> set[tuple[str, ...]]:
        """Lists the sequences of actions with which these rules or stories answer a first turn."""
        plans: set[tuple[str, ...]] = set()
        for script in scripts:
            turns = _turns(next(iter(objects(script.get("steps"))), {}))
            opening = [turn.get("intent") for turn in turns if not turn.get("entities")]
            if intent in opening or intent.partition("/")[0] in opening:
                plans.add(tuple(self._actions(script, _MOST_LINKS)))
        return plans - {()}

    def _actions(self, script: Object, links: int) -> Iterator[str]:
        """Yields the actions from a script's second step until the user's next turn."""
        steps = objects(script.get("steps"))
        for step in steps[1:]:
            if _turns(step) or step.get("action") == "action_listen":
                return
            if "action" in step:
                yield str(step["action"])
        goes_on = "checkpoint" in steps[-1] or script.get("wait_for_user_input") == "false"
        for following in [*self._rules, *self._stories] if goes_on and links else ():
            if objects(following.get("steps"))[:1] == steps[-1:]:
                yield from self._actions(following, links - 1)
                return

    def _said(self, action: str) -> str:
        if action not in self.responses:
            is_response = action.startswith("utter_")
            raise _NoAnswerError("with no response" if is_response else "that run code or a form")
        if not (fitting := [*filter(self._fits, objects(self.responses[action]))]):
            raise _NoAnswerError("whose response is only for a channel or a condition")
        variation = max(fitting, key=lambda v: bool(v.get("condition")))
        return in_order(str(variation.get(part) or "") for part in ("text", "image"))

    def _fits(self, variation: Object) -> bool:
        """Says whether a response is for any channel, and for the slots as they are at first."""
        conditions = variation.get("condition") or []
        if variation.get("channel") or not isinstance(conditions, list):
            return False
        return all(self._starts_as(c.get("name"), c.get("value")) for c in objects(conditions))

    def _starts_as(self, slot: Any, value: Any) -> bool:
        initial = as_object(self._slots.get(str(slot))).get("initial_value", "")
        return bool(initial == value or (initial in _UNSET and value in _UNSET))

    def _applies(self, rule: Object) -> bool:
        """Says whether a rule's conditions hold when a conversation starts."""
        for condition in objects(rule.get("condition")):
            if condition.get("active_loop", "") not in _UNSET:
                return False
            for slot in condition.get("slot_was_set") or ():
                if not isinstance(slot, dict) or not all(map(self._starts_as, slot, slot.values())):
                    return False
        return True


def _turns(step: Object) -> list[Object]:
    """Gives the user's turn that a step is, or those of which it takes any."""
    return [turn for turn in objects(step.get("or")) or [step] if {"intent", "user"} & {*turn}]
