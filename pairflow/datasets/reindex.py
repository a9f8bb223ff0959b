"""Takes up a FAQ's added or removed wordings and entries, without training again."""

from pathlib import Path

from pairflow.projects.repro import repro
from pairflow.projects.wiring.lock import editing
from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml


def reindex(root: Path, run: str, retrain: bool) -> None:
    faq = (read_yaml(root / "params.yaml").get("faqs") or {}).get(run)
    if retrain or not faq or not ("keep" in faq.get("mine", {}) or _is_untuned(root, run)):
        from pairflow.datasets import mined  # slow to load, and seldom needed

        with editing(root):
            (mined.renew if retrain else mined.keep)(root, run)
    repro(root, f"faq_evaluate@{run}")


def _is_untuned(root: Path, run: str) -> bool:
    """Says whether the workspace's last training was skipped. To ask dvc.lock takes a second."""
    path = root / "data/faq" / run / "tuned/tuning.json"
    return path.exists() and not read_json(path)["losses"]
