"""The generated wiring, and what `check --fix`, `add-run` and `remove` write."""

import json
import re
import shlex
import tomllib
from itertools import pairwise

import pytest
from dvc.utils.cli_parse import to_path_overrides
from dvc.utils.hydra import apply_overrides
from pydantic_core import to_jsonable_python

from lineage.results import recipe
from lineage.snapshot import CODE
from lineage.status import parents_of
from pairflow.projects.wiring.document import migrate_text
from pipeline.check import check
from pipeline.core import dvc_adapter
from pipeline.core.declarations import expand, read_graph, read_stage
from pipeline.core.errors import UserError
from pipeline.core.params import NONE, parse_yaml, read_yaml, validate
from pipeline.learning.differences import flattened
from pipeline.sections import SECTIONS
from pipeline.wiring import write_wiring
from tests.support import RELEASES, ROOT, released_code

MAII, MSMM = "sample_bq-maii", "sample_wikiqa_3-msmm"
FILES = ("params.yaml", "dvc.yaml", "wiring.yaml")
LABELER = {"ingest_ewt", "srl_train"}


def test_fix_derives_the_wiring_and_every_code_dependency(bare):
    before = {name: (bare / name).read_text() for name in FILES}
    (bare / "wiring.yaml").write_text("<<<<<<< ours\n")
    (bare / "dvc.yaml").write_text(
        re.sub(r" +- (pipeline|models)/[\w/.]+\n", "", before["dvc.yaml"])
    )
    with pytest.raises(UserError, match="check --fix"):
        bare.pairflow("check")
    bare.pairflow("check", "--fix")
    assert {name: (bare / name).read_text() for name in FILES} == before


def inputs(project, stage):
    """Its dependencies, less the code and the placeholders."""
    return {dep for dep in read_stage(stage, project.root).deps if not dep.startswith("pipeline/")}


def set_params(project, *overrides):
    """What `dvc exp run -S` does before it runs."""
    for file, given in to_path_overrides(overrides).items():
        apply_overrides(project / file, given)


def test_a_run_needs_only_its_dataset_and_model_and_dvc_names_the_fix(bare):
    bare.set("runs.short", {"dataset": "sample_wikiqa_3", "model": "kablstm"}, rewire=False)
    with pytest.raises(UserError, match=r"train@short.*find 'item.wiring_from_pairflow_check_fix'"):
        read_graph(bare.root)
    assert "filled in graph.sample_wikiqa_3" in bare.pairflow("check", "--fix").stdout
    assert len(read_yaml(bare / "params.yaml")["runs"]["short"]) == 2
    assert inputs(bare, "train@short") >= {
        "data/vectors/sample_wikiqa",
        "data/graph/sample_wikiqa_3",
    }
    bare.set("runs.short", None, rewire=False)
    with pytest.raises(UserError, match=r"train@short.*run `pairflow check --fix`"):
        read_graph(bare.root)


def test_a_run_names_its_vectors_where_no_set_is_the_obvious_one(bare):
    entries = {name: {"dataset": "sample_bq", "source": "skipgram"} for name in ("small", "large")}
    bare.set("runs", {"a": {"dataset": "sample_bq", "model": "esim"}})
    bare.set("vectors", entries)
    with pytest.raises(UserError, match=r"runs.a.vectors must name sample_bq's: small, large"):
        bare.pairflow("check")
    bare.set("runs.a.vectors", "small")
    set_params(bare, "runs.a.vectors=large")
    assert {dep for dep in inputs(bare, "train@a") if "vectors" in dep} == {"data/vectors/large"}
    bare.set("runs.a.model", "dssm")
    with pytest.raises(UserError, match="dssm reads no `vectors`"):
        bare.pairflow("check")


def test_every_setting_can_be_set_for_an_experiment(bare):
    """Each key of each section's type is given, with its default where params.yaml lacks it."""
    bare.set("faqs.help", {"dataset": "sample_bq", "encoder": {"name": "a/b"}})
    bare.pairflow("check", "--fix")
    params, before = read_yaml(bare / "params.yaml"), read_graph(bare.root)
    valid = {name: validate(kind, params.get(name, {}), name) for name, kind in SECTIONS.items()}
    settings = dict(flattened(to_jsonable_python(valid)))
    paths = [key for key, value in settings.items() if value == NONE]
    plain = [key for key, value in settings.items() if value not in (NONE, None, {})]
    set_params(bare, *(f"++{key}={json.dumps(settings[key])}" for key in plain))
    assert len(plain) > 150 and read_yaml(bare / "params.yaml") != params
    assert {n: s.deps for n, s in read_graph(bare.root).items()} == {
        name: stage.deps for name, stage in before.items()
    }

    given = [key for key, value in flattened(params) if str(value).startswith(("sample/", "dict"))]
    set_params(bare, *(f"{key}=files/{key}" for key in given), f"runs.{MAII}.model=esim")
    set_params(
        bare, *(flag for key in paths for flag in (f"+{key}=files/{key}", f"wiring.yaml:~{key}"))
    )
    tracked = {dep for stage in read_graph(bare.root).values() for dep in stage.deps}
    assert len(paths) > 10 and {f"files/{key}" for key in given + paths} <= tracked
    assert "models/esim.py" in inputs(bare, f"train@{MAII}")


def test_each_experiment_in_the_manual_is_valid_and_wired(bare):
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    commands = re.findall(r"^dvc exp run .*", manual.replace("\\\n", " "), re.M)
    for command in commands:
        before = {name: (bare / name).read_bytes() for name in FILES}
        words = shlex.split(command, comments=True)
        set_params(bare, *(b for a, b in pairwise(words) if a in ("-S", "--set-param")))
        assert (bare / "params.yaml").read_bytes() != before["params.yaml"]
        wired = read_graph(bare.root)
        write_wiring(bare.root)
        for name, stage in check(bare.root).items():
            assert {dep for dep in stage.deps if "/unused/" not in dep} <= {*wired[name].deps}
        for name, content in before.items():
            (bare / name).write_bytes(content)
    assert len(commands) > 4


@pytest.mark.parametrize(
    ("key", "wired_for", "then", "lacking"),
    [
        (f"runs.{MSMM}.options.srl", False, True, "data/srl/sample_wikiqa_3.parquet"),
        (f"runs.{MAII}.dataset", "sample_bq", "sample_wikiqa", "data/vectors/sample_wikiqa"),
    ],
)
def test_a_stage_refuses_a_feature_that_dvc_does_not_track(bare, key, wired_for, then, lacking):
    stage = f"train@{key.split('.')[1]}"
    bare.set(key, wired_for)
    before = {*read_stage(stage, bare.root).deps}
    bare.set(key, then, rewire=False)
    for path in (bare / dep for dep in inputs(bare, stage)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with pytest.raises(UserError, match=f"must depend on {lacking}. Run `pairflow check --fix`"):
        bare.stages(stage)
    with pytest.raises(UserError, match=r"wiring\.yaml does not follow"):
        bare.pairflow("check")
    write_wiring(bare.root)
    after = {*read_stage(stage, bare.root).deps}
    # DVC overlooks a dropped dependency, so going back to the old wiring must add one too.
    assert lacking in after - before and before - after


OLD_PARAMS = """\
# Mine. `pipeline/none` fills a dependency slot that is not used.
team: &encoder {name: a/b, path: pipeline/none}
untrained: {d: *encoder}
datasets:
  d:
    segment: &terms {tokenizer: jieba, dictionary: terms.txt}
  e:
    segment: {<<: *terms, dictionary: pipeline/none}
vectors:
  d: &vectors {path: pipeline/none, dataset: d}
  letters: {<<: *vectors, characters: true}
runs:
  a: &a
    dataset: d
    needs: {vectors: data/vectors/letters, srl: pipeline/none}

  # The variants
  b: {<<: *a, epochs: 2}
  c:
    <<: *a
    needs:
      vectors: data/vectors/d
teachers:
  a: {dataset: d, model: esim, needs: {srl: pipeline/none}, int8: true}
"""


def test_migration_keeps_comments_anchors_and_what_each_entry_meant():
    text = migrate_text(OLD_PARAMS)
    assert parse_yaml(text, "") == {
        "team": {"name": "a/b", "path": NONE},
        "untrained": {"d": {"name": "a/b"}},
        "datasets": {
            "d": {"segment": {"tokenizer": "jieba", "dictionary": "terms.txt"}},
            "e": {"segment": {"tokenizer": "jieba"}},
        },
        "vectors": {"d": {"dataset": "d"}, "letters": {"dataset": "d", "characters": True}},
        "runs": {
            "a": {"dataset": "d", "vectors": "letters"},
            "b": {"dataset": "d", "vectors": "letters", "epochs": 2},
            "c": {"dataset": "d"},
        },
        "teachers": {"a": {"int8": True}},
    }
    assert text.startswith("# Mine.\n") and "# The variants\n  b: {<<: *a, epochs: 2}" in text
    assert migrate_text(text) == text


@pytest.mark.parametrize(
    ("release", "name"),
    [(RELEASES[0], "tables"), (RELEASES[1], "distilled"), (RELEASES[2], "sample")],
)
def test_a_migrated_preset_reads_the_same_files_and_has_the_same_recipes(
    bare, tmp_path, release, name
):
    old = released_code(tmp_path / "code", release)
    text, definition = (old / f"presets/{name}.yaml").read_text(), read_yaml(old / "dvc.yaml")
    before = expand(definition, params := parse_yaml(text, name), {}, None)
    (bare / "params.yaml").write_text(migrate_text(text))
    write_wiring(bare.root)
    after = read_graph(bare.root)
    for stage in (stage for stage in before if not stage.startswith(("evaluate", "report"))):
        then, now = ({d for d in g[stage].deps if not d.startswith(CODE)} for g in (before, after))
        assert then == {path for path in now if not path.startswith("data/checks/")}, stage
    graphs = [(graph, parents_of(graph)) for graph in (before, after)]
    old_recipes, recipes = ([recipe(run, *graph) for run in params["runs"]] for graph in graphs)
    assert recipes == old_recipes and len({*recipes}) == len(recipes)


def test_the_labeler_is_in_the_graph_only_while_a_run_reads_roles(bare):
    definition = (bare / "dvc.yaml").read_text()
    bare.pairflow("remove", MSMM)
    assert not LABELER & read_graph(bare.root).keys()
    bare.pairflow("add-run", "sample_wikiqa_3", "msmm")
    assert read_graph(bare.root).keys() > LABELER
    assert (bare / "dvc.yaml").read_text() == definition
    assert (bare / "wiring.yaml").read_text() == (ROOT / "wiring.yaml").read_text()


def test_only_works_twice_and_remove_keeps_the_source(bare):
    (bare / "presets").symlink_to(ROOT / "presets")
    for name in ("one", "two"):
        bare.pairflow("add", name, "--task", "pairs", "--train", "sample/bq/test.csv", "--only")
    assert [*read_yaml(bare / "params.yaml")["runs"]] == [
        f"{name}-{model}" for name in ("one", "two") for model in ("esim", "bi_encoder")
    ]
    bare.pairflow("remove", "one")
    kinds = ("ingest", "segment", "word2vec", "check", "card", "untrained")
    left = {f"{kind}@two" for kind in kinds} | {"report"}
    left |= {f"{k}@two-{model}" for k in ("train", "evaluate") for model in ("esim", "bi_encoder")}
    assert read_graph(bare.root).keys() == left
    assert (bare / "sources/one/train.csv").is_file()
    bare.pairflow("remove", "two")
    assert read_graph(bare.root).keys() == {"report"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add-run", "sample_bq", "maii"], "already"),
        (["add-run", "sample_bq", "msmm"], "English only"),
        (["add-run", "sample_bq", "nothing"], "no model 'nothing'"),
        (["add-run", "nothing", "esim"], "no dataset 'nothing'"),
        (["remove", "nothing"], "no run and no dataset"),
    ],
)
def test_a_refusal_changes_nothing(bare, arguments, message):
    with pytest.raises(UserError, match=message):
        bare.pairflow(*arguments)
    assert (bare / "params.yaml").read_bytes() == (ROOT / "presets/sample.yaml").read_bytes()


def test_dvc_is_held_to_the_tested_versions():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"dvc{dvc_adapter.TESTED}" in wanted
