"""The questions that were put to a FAQ: its real traffic, and examples that no answer fits."""

from pathlib import Path

from pipeline.core.params import NONE
from pipeline.core.tables import read_table
from pipeline.features.faq.bank import Bank, Question
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout


def read_asked(dataset: str, bank: Bank, files: dict[str, str]) -> tuple[list[Question], int]:
    """Gives those questions, and counts the real ones whose answer the FAQ no longer has.

    `files` hold more examples, by split. A question's `split` is TRAFFIC, `dev` or `test`.
    """
    numbers = {entry.id: n for n, entry in enumerate(bank.answers)}
    rows = read_table(Path(f"data/asked/{dataset}.parquet"), "asked").to_pylist()
    found = []
    for text, answer, kind, file, line in map(dict.values, rows):
        if answer is None or answer in numbers:
            right = [] if answer is None else [numbers[answer]]
            found.append(Question(text, kind, right, -1, file, line))
    lost = len(rows) - len(found)
    for split, path in ((split, Path(name)) for split, name in files.items() if name != NONE):
        cells = read_column(path, Layout())
        found += [Question(text, split, [], -1, path.name, line) for line, text in cells]
    return found, lost
