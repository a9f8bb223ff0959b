"""Commands that show what the pipeline makes of a text."""

from typing import Annotated

import typer

from pairflow.commands.output import AsJson, print_json, print_table
from pipeline.core.errors import UserError

app = typer.Typer()

Text = Annotated[str, typer.Argument(metavar="TEXT")]


@app.command()
def similarity(left: Text, right: Text, as_json: AsJson = False) -> None:
    """Print the WordNet matrix of two English texts."""
    from pipeline.features.wordnet.params import WordNetParams
    from pipeline.features.wordnet.similarity import Similarity

    rows, columns = _words(left, "WordNet"), _words(right, "WordNet")
    matrix = Similarity(rows + columns, WordNetParams()).matrix(rows, columns).tolist()
    if as_json:
        print_json({"left": rows, "right": columns, "matrix": matrix})
    else:
        body = [[w, *(f"{v:.2f}" for v in row)] for w, row in zip(rows, matrix, strict=True)]
        print_table([["", *columns], *body])


@app.command()
def roles(text: Text, as_json: AsJson = False) -> None:
    """Print an English sentence's semantic roles, by the project's labeler."""
    from pairflow.projects.project import project_root

    words, folder = _words(text, "The labeler"), project_root() / "data" / "labeler"
    if not folder.exists():
        raise UserError(
            "This project has no labeler yet. Run `dvc repro srl_train`. It is trained only where "
            "a run reads roles, such as one of `pairflow add-run DATASET msmm`."
        )

    from pipeline.compute.device import choose
    from pipeline.features.roles.bio import spans
    from pipeline.features.roles.labeler import Labeler

    labeler = Labeler.load(folder, choose(precision="fp32"))
    [predicates] = labeler.find_predicates([words])
    frames = list(zip(predicates, labeler.tag([words], [predicates])[0], strict=True))
    if as_json:
        listed = [{"predicate": words[at], "position": at, "tags": tags} for at, tags in frames]
        print_json({"words": words, "frames": listed})
        return
    for at, tags in frames:
        parts = (f"[{role} {' '.join(words[start:stop])}]" for role, start, stop in spans(tags))
        print(f"{words[at]}: {' '.join(parts)}")
    if not frames:
        print("The labeler finds no predicate.")


def _words(text: str, reader: str) -> list[str]:
    from pipeline.features.tokens.params import SegmentParams
    from pipeline.features.tokens.segmenter import Segmenter

    if sum("\u4e00" <= c <= "\u9fff" for c in text) > sum(
        c.isascii() and c.isalpha() for c in text
    ):
        raise UserError(f"{reader} knows English only, and {text!r} is Chinese.")
    return Segmenter(SegmentParams(tokenizer="english"))(text)
