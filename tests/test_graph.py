"""dvc.yaml and the presets, held against DVC and against the code."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import grimp
import pytest
from dvc.repo import Repo

from pipeline.__main__ import module_of
from pipeline.check import check
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from pipeline.core.job import running
from pipeline.core.params import NONE, UNUSED, parse_yaml
from tests.support import ROOT, lay_out

PRESETS = sorted(path.stem for path in (ROOT / "presets").glob("*.yaml"))


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_is_valid_and_dvc_reads_its_graph_as_we_do(tmp_path, name):
    lay_out(tmp_path, name)
    assert not re.search("pipeline/none|needs", (tmp_path / "params.yaml").read_text())
    ours = check(tmp_path)
    with chdir(tmp_path), Repo.init(no_scm=True) as repo:
        repo.index.check_graph()
        assert {stage.addressing for stage in repo.index.stages} == ours.keys()
        for stage in repo.index.stages:
            declared = ours[stage.addressing]
            assert stage.cmd == declared.command
            assert {dep.def_path for dep in stage.deps} - {"params.yaml"} == {*declared.deps}
            assert {out.def_path for out in stage.outs} == {*declared.outs}
            assert (stage.params and stage.params[0].read_params(flatten=True)) == (
                declared.params or []
            )


def test_each_stage_declares_exactly_the_code_that_it_imports(bare):
    imports = grimp.build_graph("pipeline", "models", cache_dir=None)
    for name, stage in read_graph(bare.root).items():
        kind, _, key = name.partition("@")
        entries = {"pipeline.__main__", module_of(kind)}
        if kind == "ingest":
            entries |= imports.find_children("pipeline.readers.corpora")
        if kind in ("train", "evaluate"):
            entries.add(f"models.{stage.params[f'runs.{key}']['model']}")
        modules = entries.union(*map(imports.find_upstream_modules, entries))
        paths = {Path(*module.split(".")).with_suffix(".py") for module in modules}
        used = {path for path in paths if (ROOT / path).exists()} - {Path("pipeline/moved.py")}
        declared = {dep for dep in stage.deps if dep.startswith(("pipeline/", "models/"))}
        if kind == "report":
            used |= {Path("pipeline/stages/report", n) for n in ("published.yaml", "templates")}
            used.add(Path("pipeline/learning/faq/priors.json"))
        declared = {dep for dep in declared if not dep.startswith((NONE, UNUSED))}
        assert not {p for p in used if not any(map(p.is_relative_to, declared))}, name
        assert not {dep for dep in declared if not any(p.is_relative_to(dep) for p in used)}, name


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("runz", {}, "unknown key runz"),
        ("runs.sample_bq-maii.learning_rat", 1, "sample_bq-maii.learning_rat: unknown key"),
        ("runs.sample_bq-maii.learning_rate", -1, "greater than 0"),
        ("runs.sample_bq-maii.options.hiden", 1, "options.hiden: unknown key"),
        ("runs.sample_bq-maii.options.dropout", 1.5, "`dropout` must be at least 0"),
        ("runs.sample_bq-maii.model", "base", "'base' is not a model"),
        ("runs.sample_bq-maii.dataset", "other", "has none of other"),
        ("runs.sample_bq-maii.needs", {}, "needs: unknown key"),
        ("runs.sample_bq-maii.vectors", "sample_wikiqa", "must name sample_bq's: sample_bq"),
        ("runs.sample_wikiqa_3-msmm.swap_sides", True, "cannot have `swap_sides`"),
        ("datasets.sample_bq.segment.dictionary", "terms.txt", "needs terms.txt"),
        ("runs.a; rm x", {}, "ASCII letters"),
        ("datasets.sample_bq.ingest.reader", "qqp", "no reader 'qqp'. Choose from afqmc"),
        ("datasets.sample_bq.extra", 1, "extra: unknown key"),
        ("three_class.sample_bq", {"dataset": "sample_wikiqa"}, "both write"),
        ("retrieval.engine", "solr", "'embedded' or 'server'"),
    ],
)
def test_a_mistake_in_params_is_named(bare, path, value, message):
    bare.set(path, value, rewire=False)
    with pytest.raises(UserError, match=message):
        check(bare.root)


def test_params_are_yaml_1_2():
    assert parse_yaml("a: 1e-5\nb: no\nc: off", "x") == {"a": 1e-5, "b": "no", "c": "off"}


@pytest.mark.parametrize(
    "edited", ["sample/bq", "pipeline/readers/corpora", "datasets.sample_bq.ingest"]
)
def test_an_input_edited_mid_stage_fails_it_and_leaves_no_output(bare, edited):
    with (
        chdir(bare.root),
        pytest.raises(UserError, match=f"^{edited} changed while ingest@sample_bq ran"),
        running("ingest@sample_bq"),
    ):
        (bare / "data/pairs").mkdir(parents=True)
        (bare / "data/pairs/sample_bq.parquet").touch()
        if "/" in edited:
            shutil.copy(bare / "dvc.yaml", bare / edited)
        else:
            bare.set(f"{edited}.rows", {"dev": 200})
    assert not (bare / "data/pairs/sample_bq.parquet").exists()
