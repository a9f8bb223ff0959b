"""The settings that `tune` tries, and how it writes them."""

import optuna
import pytest

from flows.search_space import as_keys, changes, present_settings, suggest
from pairflow.projects.tuning import write_settings
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.params import RunParams
from tests.support import lay_out, preset


@pytest.mark.parametrize(
    ("name", "run", "rate"),
    [
        ("tables", "bq-cross_encoder", "encoder_rate"),
        ("distilled", "wikiqa_3-msmm-taught", "learning_rate"),
    ],
)
def test_the_present_settings_come_first_and_all_others_are_valid(name, run, rate):
    entry, study = preset(name)["runs"][run], optuna.create_study()
    study.enqueue_trial(present := present_settings(RunParams(**entry)))
    first, *others = (suggest(study.ask(), present) for _ in range(20))
    assert changes(first, present) == {} and ("teacher_weight" in present) == ("teacher" in entry)
    for settings in others:
        assert present_settings(RunParams(**entry | as_keys(entry, settings))) == settings
        assert 0.23 < settings[rate] / entry[rate] < 4.2


def test_runs_that_borrow_a_tuned_runs_keys_keep_their_values(tmp_path):
    project, runs = lay_out(tmp_path, "tables"), preset("tables")["runs"]
    for run in ("bq-maii", "bq-bigru"):  # one lends its keys, and the other borrows
        keys = as_keys(runs[run], {"learning_rate": 0.5, "batch_size": 7, "options.dropout": 0.0})
        write_settings(project.root, run, runs[run], keys)
        runs[run] = runs[run] | keys
    assert read_yaml(project / "params.yaml")["runs"] == runs
    with pytest.raises(UserError, match="edited meanwhile"):
        write_settings(project.root, "bq-maii", preset("tables")["runs"]["bq-maii"], {"epochs": 1})
