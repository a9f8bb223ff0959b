"""The README of an exported model."""

from collections.abc import Sequence
from typing import Any

from lineage.results import HEADLINE
from pipeline.stages.report.markdown import as_markdown


def model_card(
    run: str,
    config: dict[str, Any],
    metrics: Any,
    lineage: Any,
    warnings: Sequence[str] = (),
    at_cut: dict[str, Any] | None = None,
    int8: bool = False,
) -> str:
    """The scores are those of the first seed, which is the one that answers."""
    first, *others = config["seeds"]
    means, metrics = metrics, metrics.get("seeds", {}).get(str(first), metrics)
    receipts = [stage["receipt"] or {} for stage in lineage["stages"].values()]
    terms = {s["terms"] for r in receipts for s in r.get("sources", []) if "terms" in s}
    encoders = {model["name"] for r in receipts for model in r.get("pretrained", [])}
    trained = lineage["stages"][f"train@{run}"]
    scores = [name for name in HEADLINE if name in metrics["test"]]
    classes = ", ".join(f"{n} {as_markdown(name)}" for n, name in enumerate(config["classes"]))
    limits, teacher = config["limits"], trained["receipt"].get("teacher")
    return "\n".join(
        [
            f"# {run}\n",
            f"A `{config['model']}` text matching model, trained by pairflow on "
            f"{trained['receipt']['rows']['out']:,} pairs of "
            f"`{trained['params'][f'runs.{run}']['dataset']}`. Its classes: {classes}.\n",
            "```sh\npairflow predict THIS_FOLDER pairs.csv\n```\n",
            f"| split | {' | '.join(scores)} |",
            "|---" * (len(scores) + 1) + "|",
            *(
                f"| {split} | {' | '.join(_figure(metrics[split].get(n)) for n in scores)} |"
                for split in ("dev", "test")
            ),
            "\nThe scores hold for text like its dataset's, and for no other."
            + " They were measured in int8, in which this model answers." * int8
            + (
                f" They are those of seed {first}, which answers by default. Over the seeds "
                f"{config['seeds']}, the mean test accuracy is {means['test']['accuracy']:.4f}.\n"
                if others and not int8
                else "\n"
            ),
            *(f"**Warning:** {as_markdown(sentence)}\n" for sentence in warnings),
            *([_cut(at_cut, config["classes"][-1])] if at_cut else []),
            f"- Language: {config['segmentation']['language']}. It reads {limits['left']} tokens "
            f"of the left text and {limits['right']} of the right.",
            *([f"- It also learnt from the scores of `{teacher}`."] if teacher else []),
            "- Its vocabulary lists the words of its dataset. Treat it as you treat that data.",
            *(
                f"- Built on {as_markdown(name)}, whose licence applies."
                for name in sorted(encoders)
            ),
            *(f"- Source: {as_markdown(text)}" for text in sorted(terms)),
            "- `lineage.json` has the params, code hashes and sources of every stage behind it.\n",
        ]
    )


def _cut(at_cut: dict[str, Any], name: str) -> str:
    test = at_cut["test"]
    return (
        f"It predicts {as_markdown(name)} from a probability of {at_cut['threshold']:.4f} up. On "
        f"test, that gives a precision of {_figure(test['precision'])} and a recall of "
        f"{_figure(test['recall'])}. The table is of the likeliest class, with no such cut.\n"
    )


def _figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"
