"""A user's sheets as a corpus: its classes and its pairs."""

from collections.abc import Iterable, Mapping, Sequence

from pipeline.core.errors import UserError
from pipeline.readers.corpus import RIGHT_OR_NOT, SAME_OR_NOT, Corpus, Pair, UnpairedAnswer
from pipeline.readers.store.groups import groups_of
from pipeline.readers.table.classes import find_classes
from pipeline.readers.table.params import TableParams
from pipeline.readers.table.reading import Sheet


def as_corpus(
    sheets: Mapping[str, Sheet], params: TableParams, added: Sequence[tuple[str, Sheet]] = ()
) -> Corpus:
    """`sheets` and those `added` since are by split. With no labels, all answers are right."""
    every, first, qa = [*sheets.items(), *added], sheets["train"], params.task != "pairs"
    for _, sheet in every:
        if not sheet.labelled and (first.labelled or not qa):
            fix = "" if qa else "; for a FAQ, pass `--task faq` or `--task qa`"
            raise UserError(f"{sheet.grid.file} has no labels. Name them with --label{fix}.")
    classes = find_classes(
        [sheet for _, sheet in every], params.classes if first.labelled else None
    )
    if qa and classes.names and not params.classes:
        _require_order(first, classes.names, classes.ordered)
    names = classes.names or (RIGHT_OR_NOT if qa else SAME_OR_NOT)
    pairs, grids = [], {sheet.grid.file: sheet.grid for _, sheet in every}
    for split in sheets:
        rows = [(sheet, r) for part, sheet in every if part == split for r in sheet.records]
        groups = groups_of([record for _, record in rows], params.task == "pairs")
        for (sheet, record), group in zip(rows, groups, strict=True):
            grid, (line, left, right, label) = sheet.grid, record
            if qa and not (left and right):
                raise grid.fault(
                    line, "the question or the answer is empty. Fill it in, in merged cells too"
                )
            number = 1 if label is None else classes.number[label]
            origin = None if sheet is sheets[split] else sheet.other_cells(record).get("source")
            place = grid.file, line, None, origin or None
            pairs.append(Pair(split, left, right, number, f"{split}-{group}", *place))
    learnt = {pair.label for pair in pairs if pair.split == "train"}
    if len(learnt) < 2 and not (qa and learnt == {1} and len(names) == 2):
        raise UserError(
            f"Every row of {first.grid.file} has the same label, so there is nothing to learn. "
            "Add rows of another class; or, for a FAQ, pass `--task faq --label none`."
        )
    if unseen := next(
        (pair for pair in pairs if len(learnt) > 1 and pair.label not in learnt), None
    ):
        raise grids[unseen.source_file].fault(
            unseen.source_line, f"no training row has the label {names[unseen.label]!r}"
        )
    corpus = Corpus("qa" if qa else "pairs", params.language, names, pairs)
    corpus.directed = any(sheet.directed for sheet in sheets.values())
    corpus.notes = [sheet.describe() for _, sheet in every]
    corpus.warnings = [warning for _, sheet in every for warning in sheet.grid.warnings]
    add_unpaired(corpus, (answer for _, sheet in every for answer in sheet.unpaired))
    return corpus


def add_unpaired(corpus: Corpus, answers: Iterable[UnpairedAnswer]) -> None:
    """Each text once, and none that stands in a pair."""
    seen = {pair.right for pair in corpus.pairs} | {answer.text for answer in corpus.unpaired}
    for answer in answers:
        if answer.text not in seen:
            seen.add(answer.text)
            corpus.unpaired.append(answer)


def _require_order(first: Sheet, names: list[str], ordered: bool) -> None:
    listed = ",".join(names[:5])
    order = f"list them from the worst answer to the best, as in `--classes {listed}`"
    priority = {name.lower() for name in names} <= {"low", "medium", "high"}
    if first.label_is_a_guess and (priority or not ordered):
        raise UserError(f"Are {listed} labels? If so, {order}; else pass `--label none`.")
    if not ordered:
        raise UserError(f"Cannot tell the order of the classes: {order}.")
