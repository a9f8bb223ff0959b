"""Brings what an earlier release stored up to this one's defaults."""

from itertools import chain
from pathlib import Path

from lineage.leaks import leaks
from lineage.safekeeping import keep_released
from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.faq import FaqDataset
from pairflow.datasets.splits import own_ingest, present_ledger, write_ledger
from pairflow.datasets.storage import store
from pairflow.projects.recipes import answer_shortage
from pairflow.projects.wiring.document import editor, text_of
from pipeline.core.declarations import PARAMS
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.core.tables import read_table
from pipeline.readers.params import IngestParams
from pipeline.readers.store.ledger import LEDGER
from pipeline.readers.store.lines import STORE
from pipeline.readers.store.source import read_source


def migrate(root: Path) -> list[Path]:
    """Returns the files that git should hold."""
    keep_released(root)
    for leak in leaks(root):
        if leak.present:
            store(root, root / leak.path, "dvc")
            say(f"{leak.path} is now kept in DVC, as its dataset is. `dvc push` shares it.")
        if leak.commits:
            say(f"warning: {leak.path}: {leak._replace(present=False)}.")
    params = read_yaml(root / PARAMS)
    datasets = {name: own_ingest(params, name) for name in params.get("datasets") or {}}
    saved = (_saved(root, name, ingest) for name, ingest in datasets.items() if ingest)
    return [*chain.from_iterable(saved), *_stabilised(root)]


def sets_to_stabilise(root: Path) -> dict[str, str | None]:
    """Lists the 3-class sets of `add --task qa` that predate `stable`, each with any obstacle."""
    params, obstacles = read_yaml(root / PARAMS), dict[str, str | None]()
    for name, entry in (params.get("three_class") or {}).items():
        ingest = own_ingest(params, entry.get("dataset"))
        if ingest and ingest.table and ingest.table.task == "qa" and "stable" not in entry:
            obstacles[name] = None
            if (built := root / f"data/pairs/{entry['dataset']}.parquet").exists():
                columns = read_table(built, "pairs", ["split", "right"]).to_pydict().values()
                obstacles[name] = answer_shortage([*zip(*columns, strict=True)])
    return obstacles


def _stabilised(root: Path) -> list[Path]:
    """Sets `stable` in params.yaml: to false, where the set could then not be built."""
    if not (obstacles := sets_to_stabilise(root)):
        return []
    document = editor(PARAMS).load((path := root / PARAMS).read_bytes().decode())
    for name, obstacle in obstacles.items():
        # Never last, where the comments on the next entry hang.
        document["three_class"][name].insert(1, "stable", not obstacle)
    path.write_bytes(text_of(document, PARAMS).encode())
    return [path]


def _saved(root: Path, name: str, ingest: IngestParams) -> list[Path]:
    """Writes a dataset's store and ledger if it lacks them, and lists the files that changed."""
    assert ingest.table
    folder, is_faq = root / ingest.path, ingest.table.task == "faq"
    due = [*[STORE] * is_faq, *[LEDGER] * bool(ingest.resplit)]
    if all((folder / file).exists() for file in due):
        return []
    before = {*folder.glob("*")}
    try:
        require_pulled(root, ingest.path)
        if not (folder.is_dir() and folder.resolve().is_relative_to(root.resolve())):
            raise UserError("Its files are not in the project.")
        if is_faq:
            faq = (dataset := FaqDataset.read(root, name)).faq
            dataset.write(faq.store, dataset.ledger_for(faq))
        else:
            _record_splits(root, name, ingest)
    except UserError as error:
        say(f"warning: before you change {name}'s rows, run `pairflow append {name}`. {error}")
        return []
    if in_dvc(folder):
        store(root, folder, "dvc")
        return [Path(f"{folder}.dvc")]
    return sorted(before ^ {*folder.glob("*")})


def _record_splits(root: Path, name: str, ingest: IngestParams) -> None:
    """Records the splits of pairs. If their files cannot be read, the last run's rows tell."""
    assert ingest.table
    try:
        corpus = read_source(root / ingest.path, ingest.table).corpus
    except UserError as error:
        say(f"warning: {name} cannot be read: {error}")
        corpus = None
    if not (ledger := present_ledger(root, name, ingest, corpus)).splits:
        raise UserError("Its splits are not recorded.")
    write_ledger(root, root / ingest.path, ledger)
