"""Takes up edited sources without training again.

Training reads the mined dataset alone. A copy of the one that it last read becomes a source of the
project and stands in for a new one. DVC then finds training up to date, and the lineage stays true.
"""

from pathlib import Path

from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, require_kind
from lineage.recorded import Recorded
from lineage.sources import in_dvc, require_all_pulled
from pairflow.datasets.faq import record_entries
from pairflow.datasets.splits import own_ingest
from pairflow.datasets.storage import store, store_beside
from pairflow.projects.repro import repro
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.core.progress import say
from pipeline.core.tables import read_about


def reindex(root: Path, run: str, retrain: bool) -> None:
    prepare(root, run, retrain)
    repro(root, f"faq_evaluate@{run}")


def prepare(root: Path, run: str, retrain: bool) -> None:
    with editing(root):
        draft, kept = Draft(root), kept_path(run)
        require_all_pulled(root)
        require_kind(find_run(run, Recorded(root)), FaqRun, "{} is no FAQ. Run `dvc repro`.")
        mine, name = (draft.params["faqs"][run][key] for key in ("mine", "dataset"))
        if (
            (ingest := own_ingest(draft.params, name))
            and ingest.table
            and ingest.table.task == "faq"
        ):
            record_entries(root, name, ingest)
        if retrain:
            was = mine.pop("keep", None)
            draft.fix(models=False)
            if was == kept:
                discard_kept(root, run)
        elif "keep" not in mine and (taught := _taught(root, run)):
            (root / kept).parent.mkdir(exist_ok=True)
            dataset = draft.params["datasets"][name]
            store_beside(root, root / kept, taught, root / dataset["ingest"].get("path", NONE))
            mine["keep"] = kept
            draft.fix(models=False)
            say(f"The encoder stays as {kept} taught it, until `pairflow reindex {run} --retrain`.")


def kept_path(run: str) -> str:
    return f"sources/{run}_mined.parquet"


def discard_kept(root: Path, run: str) -> None:
    if (path := root / kept_path(run)).exists() or in_dvc(path):
        path.unlink(missing_ok=True)
        store(root, path, "git")


def _taught(root: Path, run: str) -> Path | None:
    """What training last read; None if the FAQ was too small to be trained."""
    recorded, path = Recorded(root), f"data/pairs/{run}_mined.parquet"
    if (trained := recorded.snapshot.records.get(f"faq_train@{run}")) is None:
        raise UserError(f"{run} is not built yet. Run `dvc repro`.")
    taught = recorded.path(path, trained.deps[path])
    return None if read_about(taught, "pairs")["too_small"] else taught
