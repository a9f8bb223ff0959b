"""BQ's distilled ESIM against its teacher, each exported, from raw text to probabilities.

Both read the same test pairs. The teacher is timed in fp32, and beside that with --int8.
"""

import shutil
from pathlib import Path

from benchmarks.inputs import timed, trained_project
from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from pairflow.releases.export import export_run
from pipeline.serving.folder import read_folder
from pipeline.serving.predictor import open_predictor

STUDENT, TEACHER, PAIRS, FOLDER = "bq-esim-taught", "bq-teacher", 2000, Path("students")
EXPORTS = {"student": (STUDENT, False), "teacher": (TEACHER, False), "int8": (TEACHER, True)}


def prepare(name):
    project = trained_project(f"evaluate@{TEACHER}", f"evaluate@{STUDENT}")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for form, (run, int8) in EXPORTS.items():
        export_run(project, run, (FOLDER / form).resolve(), int8=int8)


def measure(form):
    """One round, so that no side has seen the texts before. Gives the share that is as scored."""
    rows = find_run(EXPORTS[form][0], Recorded(trained_project())).outcomes("test")
    pairs, given = [row.key[:2] for row in rows], [row.given for row in rows]
    with open_predictor(read_folder(FOLDER / form), device="cpu") as predictor:
        predictor(pairs[-64:])
        seconds, chosen = timed(lambda: predictor(pairs[:PAIRS]).argmax(1))
    return seconds, float((chosen == given[:PAIRS]).mean())


def ours(name):
    return measure("student")


def peer(name):
    return measure("teacher")


def compare(name, ours, peer):
    """The teacher was scored in bf16 where there is any, which moves a few close calls."""
    seconds, quantised = measure("int8")
    facts = {"as_scored": ours, "peer_as_scored": peer, "peer_int8_as_scored": quantised}
    return ours == 1 and peer > 0.99, facts | {"pairs": PAIRS, "peer_int8_s": round(seconds, 3)}
