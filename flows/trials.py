"""One trial of a run's settings: trained in a copy of the project, and kept as a DVC experiment."""

import statistics
from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML

from flows.checkout import Checkout
from flows.processes import Children
from flows.resources import Share
from flows.search_space import Settings, as_keys
from flows.start import as_it_stands
from lineage.nights import commit_tree
from lineage.tools import git
from pipeline.core.formats import read_json, write_json
from pipeline.core.params import read_yaml
from pipeline.learning.curves import read_curves


class Bench:
    """A copy in which trials take turns. It shares the cache, so no trial is trained twice."""

    def __init__(self, root: Path, folder: str, run: str) -> None:
        self.run = run
        self.checkout = Checkout(root, folder)
        self.checkout.refresh(as_it_stands(root))
        self._params = read_yaml(self.checkout.folder / "params.yaml")

    def train(
        self, settings: Settings, children: Children, share: Share, log: Callable[[str], None]
    ) -> dict[str, float]:
        """The dev scores of the kept epoch, as means over the seeds. Test is never scored."""
        folder, runs = self.checkout.folder, self._params["runs"]
        entry = runs[self.run] | as_keys(runs[self.run], settings)
        YAML().dump(self._params | {"runs": runs | {self.run: entry}}, folder / "params.yaml")
        children.repro(folder, f"train@{self.run}", share.environment(), log)
        by_seed = []
        for seed, epochs in read_json(folder / f"receipts/train@{self.run}.json")["epochs"].items():
            curves = read_curves(folder / f"runs/{self.run}/curves/seed-{seed}")
            by_seed.append({name: dict(curve)[epochs["best"]] for name, curve in curves.items()})
        return {
            name.removeprefix("dev_"): statistics.fmean(scores[name] for scores in by_seed)
            for name in by_seed[0]
            if name.startswith("dev_")
        }

    def keep(self, name: str, dev: dict[str, float]) -> None:
        """DVC holds an experiment as a commit on top of its base, under this very reference.

        `dvc exp run` would get there by stashing and resetting the user's files, for each trial.
        """
        write_json(self.checkout.folder / f"runs/{self.run}/metrics.json", {"dev": dev})
        base = git(self.checkout.root, "rev-parse", "HEAD")
        tree = self.checkout.tree(also=["params.yaml"])
        commit = commit_tree(self.checkout.root, tree, [base], f"Try settings for {self.run}")
        git(self.checkout.root, "update-ref", f"refs/exps/{base[:2]}/{base[2:]}/{name}", commit)
