"""Takes a run or a dataset out of its project."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.bundles import bundle_of
from lineage.recorded import Recorded
from lineage.releases import recorded_at
from lineage.tools import git
from lineage.trace import trace
from pairflow.datasets import dataset_names
from pairflow.faq.export import export_faq
from pairflow.faq.models import is_faq
from pairflow.finding import find_run
from pairflow.folders import drafted, require_empty
from pairflow.judging import find_threshold, scores_at
from pairflow.model_card import model_card
from pairflow.spreadsheet import write_rows
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json, write_json
from pipeline.core.params import parse_yaml
from pipeline.core.progress import say
from pipeline.core.tables import read_table
from pipeline.learning.matcher.store import SavedRun
from pipeline.serving.folder import read_folder, write_folder
from pipeline.serving.predictor import Bundle
from pipeline.serving.threshold import at_cut as rates_at
from pipeline.serving.threshold import cut_for

TABLE_SUFFIXES = (".parquet", ".jsonl", ".csv")


def find_bundle(name: str, revision: str | None = None) -> Bundle:
    """An exported folder's, or else that of a run of the project around here."""
    return open_bundle(name, find_run(name, revision))


def open_bundle(name: str, recorded: Recorded | None) -> Bundle:
    """Warns if the run is out of date."""
    if is_faq(name, recorded):
        raise UserError(f"{name} is a FAQ, which scores no pairs. Use `pairflow ask`.")
    if recorded is None:
        return read_folder(Path(name))
    bundle = bundle_of(recorded, name)
    scored = recorded.is_scored(name)
    stage = recorded.scoring_stage(name) if scored else f"train@{name}"
    for sentence in recorded.warnings(stage):
        say(f"warning: {name}: {sentence}")
    return bundle


def run_bundle(root: Path, run: str) -> Bundle:
    return open_bundle(run, Recorded(root))


def with_cut(
    bundle: Bundle,
    name: str,
    recorded: Recorded | None,
    threshold: float | None,
    precision: float | None,
    seed: int | None = None,
) -> Bundle:
    """`precision` stands for the cut that gives it on the run's dev rows."""
    if precision is not None:
        if threshold is not None or recorded is None:
            raise UserError("--precision goes with a run of a project, and without --threshold.")
        seeds = SavedRun.load(bundle.model).seeds
        index = seeds.index(seed) if seed in seeds else 0
        threshold = find_threshold(recorded, name, precision, index)["threshold"]
    return bundle if threshold is None else bundle.model_copy(update={"threshold": threshold})


def export_run(
    root: Path,
    run: str,
    folder: Path,
    revision: str | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    int8: bool = False,
) -> None:
    if (root / "data" / "pairs" / f"{run}.parquet").is_file():
        raise UserError(f"{run} is a dataset. Name a file ending in {', '.join(TABLE_SUFFIXES)}.")
    recorded = recorded_at(root, run, revision)
    require_empty(folder)
    if is_faq(run, recorded):
        if int8:
            raise UserError("--int8 is for a cross-encoder. A FAQ chooses it on dev by itself.")
        return export_faq(recorded, run, folder, threshold, precision)
    bundle = with_cut(open_bundle(run, recorded), run, recorded, threshold, precision)
    metrics, stage = recorded.scores(run), recorded.scoring_stage(run)
    if (written := recorded.receipt(stage))["outputs"] != recorded.record(run).products:
        raise UserError(
            f"dvc.lock records other scores than {stage} wrote, as after `dvc commit` of an edit. "
            f"Run `dvc repro --force --single-item {stage}`, then export."
        )
    lineage = trace(recorded.snapshot, f"runs/{run}/metrics.json")
    remarks = [*recorded.warnings(stage), *written.get("caveats", [])]
    cut = bundle.threshold
    at_cut = None if cut is None else {"threshold": cut, **scores_at(recorded, run, cut)}
    with drafted(folder) as draft, TemporaryDirectory() as scratch, chdir(root):
        if int8:
            from pairflow.quantised import quantise

            small = quantise(recorded, run, bundle, Path(scratch))
            cut = cut if precision is None else cut_for(*small.answers("dev"), precision)
            bundle, metrics = small.bundle.model_copy(update={"threshold": cut}), small.scores()
            if cut is not None:
                at_cut = {"threshold": cut, "test": rates_at(*small.answers("test"), cut)}
        write_folder(bundle, draft)
        head = recorded.snapshot.commit or git(root, "rev-parse", "HEAD")
        write_json(draft / "lineage.json", lineage | {"head": head})
        config = read_json(draft / "model" / "config.json")
        card = model_card(run, config, metrics, lineage, remarks, at_cut, int8)
        (draft / "README.md").write_text(card, encoding="utf-8")
    return None


def export_dataset(root: Path, dataset: str, target: Path, revision: str | None = None) -> None:
    recorded = Recorded(root, revision)
    params = parse_yaml(recorded.snapshot.read("params.yaml") or b"", "params.yaml")
    if dataset not in (known := dataset_names(params)):
        raise UserError(
            f"'{dataset}' is no dataset; those are {', '.join(known)}. A run exports to a folder."
        )
    if target.exists():
        raise UserError(f"{target} exists already. Delete it, or name another file.")
    source = recorded.path(f"data/pairs/{dataset}.parquet")
    table, form = read_table(source, "pairs"), target.suffix.lower()[1:]
    with drafted(target) as draft:
        if form == "parquet":
            draft.write_bytes(source.read_bytes())
            return
        # Excel takes a CSV file for UTF-8 only if it has a byte order mark.
        with draft.open(
            "w", encoding="utf-8-sig" if form == "csv" else "utf-8", newline=""
        ) as file:
            write_rows((batch.to_pylist() for batch in table.to_batches(10_000)), file, form)
