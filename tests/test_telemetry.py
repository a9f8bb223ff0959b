"""No way into pairflow lets a dependency report on its user. The tutorial's test follows a day."""

import subprocess
import sys

import pytest

from tests.proxy import files_in, new_machine
from tests.support import ROOT

ASK_THE_HUB = "from pipeline.features.pretrained.params import current_revision as r; r('a/b')"


@pytest.mark.parametrize(
    "program",
    [
        f"import pipeline.stages.faq_mine; {ASK_THE_HUB}",  # as under `dvc repro`
        f"import pairflow, onnxruntime; {ASK_THE_HUB}",  # as an earlier release's project would
    ],
)
def test_no_id_is_written_and_only_the_model_is_asked_for(tmp_path, program):
    with new_machine(home := tmp_path / "home") as proxy:
        subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=proxy.environment, check=True)
    assert files_in(home) == []
    assert proxy.refused == ["HEAD /a/b/resolve/main/config.json"]
