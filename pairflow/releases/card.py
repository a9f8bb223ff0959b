"""The README of an exported model."""

from typing import Any

from lineage.kinds.faq import FaqRun
from lineage.kinds.run import Run
from pairflow.releases.score_tables import SCORED, figure, score_rows
from pipeline.serving.faq.store import private_fields
from pipeline.stages.report.pages import as_markdown


def model_card(run: Run, lineage: Any, cut: float | None) -> str:
    receipts = [stage["receipt"] or {} for stage in lineage["stages"].values()]
    terms = {s["terms"] for r in receipts for s in r.get("sources", []) if "terms" in s}
    encoders = {model["name"] for r in receipts for model in r.get("pretrained", [])}
    metrics, (summary, *facts) = run.metrics(), run.describe()
    head, *rows = score_rows("split", run.SCORES, {s: metrics[s] for s in SCORED if s in metrics})
    if cut is not None:
        precision, recall = map(figure, run.graded("test").at(cut).values())
        gives = f"Held out, that gives a precision of {precision} and a recall of {recall}."
        facts.insert(0, f"Its cut is {cut:.4f}. {gives} {run.basis()}".strip())
    if isinstance(run, FaqRun) and (private := private_fields(run.folder)):
        facts.append(
            f"It holds the private fields {', '.join(map(as_markdown, private))}. Replies leave "
            "them out, but whoever has this folder can read them."
        )
    facts += [f"Built on {as_markdown(name)}, whose licence applies." for name in sorted(encoders)]
    facts += [f"Source: {as_markdown(text)}" for text in sorted(terms)]
    return "\n".join(
        [
            f"# {run.name}\n\n{summary}\n",
            f"```sh\npairflow {run.USE.format('THIS_FOLDER')}\n```\n",
            *(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)),
            "\nThe scores hold for text like its dataset's, and for no other.\n",
            *(
                f"**Warning:** {as_markdown(sentence)}\n"
                for sentence in (*run.recorded.warnings(run.scoring), *run.caveats())
            ),
            *(f"- {fact}" for fact in facts),
            "- `requirements.txt` pins the packages that it takes to answer.",
            "- `lineage.json` has the params, code hashes and sources of every stage behind it.\n",
        ]
    )
