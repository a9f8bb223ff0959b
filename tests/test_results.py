"""The published results, held against the presets and the manual."""

import pytest

from benchmarks.results_page import judge, page
from lineage.results import recipe
from lineage.status import parents_of
from pipeline.core.declarations import expand
from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml
from tests.support import ROOT, preset


@pytest.mark.parametrize("name", ["laptop", "tables", "distilled"])
def test_published_scores_are_of_the_presets_params(name):
    graph = expand(read_yaml(ROOT / "dvc.yaml"), preset(name))
    for entry in read_json(ROOT / "results" / f"{name}.json"):
        assert entry["recipe"] == recipe(entry["run"], graph, parents_of(graph)), entry["run"]


def test_the_results_page_is_up_to_date():
    assert (ROOT / "docs/results.md").read_text() == page(), "run `make results`"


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
        ({"at_least": [["d-x", "accuracy", 0.1]]}, "not run"),
    ],
)
def test_a_claim_needs_a_significant_gap(claim, verdict):
    def entry(accuracy, p):
        return {"test": {"accuracy": accuracy, "classes": "01"}, "p": p}

    entries = {"d-a": entry(0.9, {"d-b": 0.01, "d-c": 0.3}), "d-b": entry(0.8, {"d-a": 0.01})}
    assert judge(claim, entries | {"d-c": entry(0.89, {})})[0] == verdict
