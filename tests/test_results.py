"""The published results, held against the presets and the manual."""

import pytest

from benchmarks.claims import judge
from benchmarks.results_page import pages
from lineage.results import recipe
from lineage.status import parents_of
from pipeline.core.declarations import expand
from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml
from pipeline.wiring import derive_wiring, model_needs
from tests.support import ROOT, preset


@pytest.mark.parametrize("name", ["laptop", "tables", "distilled"])
def test_published_scores_are_of_the_presets_params(name):
    params, definition = preset(name), read_yaml(ROOT / "dvc.yaml")
    wiring = derive_wiring(params, definition, model_needs(params, {}))
    graph = expand(definition, params, wiring, None)
    for entry in read_json(ROOT / "results" / f"{name}.json"):
        assert entry["recipe"] == recipe(entry["run"], graph, parents_of(graph)), entry["run"]


def test_the_results_page_and_the_readmes_figures_are_up_to_date():
    for path, text in pages().items():
        assert (ROOT / path).read_text() == text, "run `make results`"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ({"ahead": [["d-a", "d-b"]]}, "**holds**"),
        ({"ahead": [["d-b", "d-a"]]}, "**does not hold**"),
        ({"ahead": [["d-a", "d-c"]]}, "not shown"),
        ({"ahead": [["d-a", "d-b"], ["d-a", "d-c"]]}, "holds in part"),
        ({"ahead": [["d-a", "d-b"], ["d-a", "d-x"]]}, "partly run"),
        ({"not_ahead": [["d-a", "d-c"]]}, "**holds**"),
        ({"at_least": [["d-a", "accuracy", 0.91]]}, "**does not hold**"),
        ({"at_least": [["d-x", "accuracy", 0.1]]}, "not run to the end"),
        ({"ahead": [["d-a", "d-unfinished"]]}, "not run to the end"),
        ({"at_least": [["d-unfinished", "accuracy", 0.1]]}, "not run to the end"),
        ({"ahead": [["d-a", "d-near"]]}, "not shown"),
    ],
)
def test_a_claim_needs_a_significant_gap(claim, verdict):
    def entry(accuracy, p=None, best=2):
        scores = {"test": {"accuracy": accuracy, "classes": "01"}, "p": p or {}}
        return scores | {"dataset": "d", "epochs": {"1": {"best": best, "run": 3}}}

    entries = {
        "d-a": entry(0.9, {"d-b": 0.01, "d-c": 0.3, "d-unfinished": 0.01, "d-near": 0.01}),
        "d-b": entry(0.8, {"d-a": 0.01}),
        "d-c": entry(0.89) | {"spread": {"accuracy": 0.01}},
        "d-near": entry(0.88),
        "d-unfinished": entry(0.5, best=3),
    }
    assert judge(claim, entries)[0] == verdict
