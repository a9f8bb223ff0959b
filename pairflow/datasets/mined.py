"""Keeps the dataset that a FAQ's encoder was tuned on, or has it mined anew.

Training reads the mined dataset alone. A copy of the one that it last read becomes a source of the
project and stands in for a new one. DVC then finds training up to date, and the lineage stays true.
"""

from pathlib import Path

from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, require_kind
from lineage.recorded import Recorded
from lineage.sources import in_dvc, require_all_pulled
from pairflow.datasets.faq import drop_originals
from pairflow.datasets.splits import own_ingest
from pairflow.datasets.storage import store, store_beside
from pairflow.projects.wiring.draft import Draft
from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.core.tables import read_about


def kept_path(run: str) -> str:
    return f"sources/{run}_mined.parquet"


def discard_kept(root: Path, run: str) -> None:
    if (path := root / kept_path(run)).exists() or in_dvc(path):
        path.unlink(missing_ok=True)
        store(root, path, "git")


def keep(root: Path, run: str) -> None:
    """Makes a source of what training last read, unless the FAQ was too small to be trained."""
    recorded, path = _require_faq(root, run), f"data/pairs/{run}_mined.parquet"
    if (trained := recorded.snapshot.records.get(f"faq_train@{run}")) is None:
        raise UserError(f"{run} is not built yet. Run `dvc repro`.")
    if read_about(mined := recorded.path(path, trained.deps[path]), "pairs")["too_small"]:
        return
    draft, kept = Draft(root), kept_path(run)
    dataset = draft.params["datasets"][draft.params["faqs"][run]["dataset"]]
    (root / kept).parent.mkdir(exist_ok=True)
    store_beside(root, root / kept, mined, root / dataset["ingest"].get("path", NONE))
    draft.params["faqs"][run]["mine"]["keep"] = kept
    draft.fix(models=False)
    say(f"The encoder stays as {kept} taught it, until `pairflow reindex {run} --retrain`.")


def renew(root: Path, run: str) -> None:
    """Has training read today's wordings, and the answers as they were corrected."""
    _require_faq(root, run)
    faq = (draft := Draft(root)).params["faqs"][run]
    ingest = own_ingest(draft.params, faq["dataset"])
    if ingest and ingest.table and ingest.table.task == "faq":
        drop_originals(root, faq["dataset"])
    kept = faq.get("mine", {}).pop("keep", None)
    draft.fix(models=False)
    if kept == kept_path(run):
        discard_kept(root, run)


def _require_faq(root: Path, run: str) -> Recorded:
    require_all_pulled(root)
    faq = require_kind(find_run(run, Recorded(root)), FaqRun, "{} is no FAQ. Run `dvc repro`.")
    return faq.recorded
