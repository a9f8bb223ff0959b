"""Carries the reviewer's steps out on a FAQ, by the calls that `append` and `entry` make."""

from pairflow.datasets.faq import OpenFaq
from pairflow.review.steps import Action, Step, Steps
from pipeline.core.errors import UserError
from pipeline.readers.table.asked import Line
from pipeline.readers.table.entries.rows import Wording


def due(steps: list[Step]) -> list[Step]:
    """Lists what is to be taken back, the last first, and then what is to be done."""
    changed = [step for step in steps if step.wanted != step.written and step.action.kind != "skip"]
    return [s for s in changed[::-1] if not s.wanted] + [s for s in changed if s.wanted]


def carry_out(faq: OpenFaq, steps: Steps, listed: list[Step]) -> dict[int, str]:
    """Changes the FAQ in memory. Gives, by number, why a step no longer fits; that one waits.

    To carry a step out twice, as after a kill, does no harm.
    """
    faults = {}
    for step in listed:
        try:
            (take if step.wanted else take_back)(faq, step.action, steps.origin(step))
        except UserError as error:
            faults[step.number] = str(error)
    return faults


def take(faq: OpenFaq, action: Action, origin: str) -> None:
    own = action.id or ""
    match action.kind:
        case "create" if own not in faq.notes:
            if not action.questions:
                raise UserError("A new entry needs a question.")
            faq.create(action.answer or "", action.questions[0], own, None, origin)
        case "edit":
            if faq.catalogue.text_of(faq.served(own).id) not in (action.before, action.answer):
                raise UserError(
                    "Somebody else has changed this answer meanwhile. Look at it again."
                )
            faq.edit(own, action.answer or "", origin)
        case "retire" if own not in faq.notes or not faq.notes[own].retired:
            faq.retire(own)
        case "merge" if own not in faq.notes or faq.notes[own].into != action.into:
            faq.merge(own, action.into or "")
        case "restore" if faq.catalogue.leads_to(own) != own:
            faq.restore(own)
    if action.kind in ("label", "create"):
        _label(faq, action, origin)


def take_back(faq: OpenFaq, action: Action, origin: str) -> None:
    own, served = action.id or "", faq.catalogue.leads_to(action.id or "") == action.id
    faq.forget(origin)
    if action.kind in ("create", "restore") and served:
        faq.retire(own)
    elif action.kind in ("retire", "merge") and not served:
        faq.restore(own)
    elif action.kind == "edit" and served and faq.catalogue.text_of(own) == action.answer:
        faq.edit(own, action.before or "", origin)


def _label(faq: OpenFaq, action: Action, origin: str) -> None:
    """Only a question that was drawn at random is traffic. The others are no fair sample."""
    own = action.id and faq.served(faq.catalogue.leads_to(action.id) or action.id).id
    as_traffic = action.drawn and action.kind == "label"
    for text in () if as_traffic else action.questions:
        if (ruling := faq.sheet_entries(text)) and own not in ruling:
            raise UserError(
                f"“{text[:80]}” stands in the team's own sheet, with another answer. Leave it out "
                "here, and change it there."
            )
    faq.forget(origin)
    for text in action.questions:
        if as_traffic:
            faq.asked += [Line(left=text, id=own, kind="traffic", source=origin)] * action.drawn
        elif not faq.sheet_entries(text):
            faq.forget(question=text)
            if own:
                faq.wordings.append(Wording(left=text, id=own, source=origin))
            else:
                faq.asked.append(Line(left=text, kind="dev", source=origin))
