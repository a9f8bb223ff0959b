"""`python -m benchmarks.check_cost DIR`: the CPU time that the near-miss check adds to a question.

DIR is the project of `benchmarks.real_faqs`. Each English FAQ answers some of its questions with
its check and without. The milliseconds go to check_cost.json.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.real_faqs import faqs
from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from pipeline.core.formats import write_json
from pipeline.core.machine import processor
from pipeline.serving.faq.asker import open_asker

NAMES, ASKED = ("sofmattress", "curekart", "covid_faq", "vira", "curai"), 100


def milliseconds(folder, calibration, questions):
    with open_asker(folder, calibration) as asker:
        asker(["a question to warm up with"])
        started = time.process_time()
        for question in questions:
            asker([question])
        return round(1000 * (time.process_time() - started) / len(questions), 1)


def measure(run, asked):
    questions = [text for text, _ in asked[:: len(asked) // ASKED]]
    with TemporaryDirectory() as unchecked:
        for part in run.folder.iterdir():
            if part.name != "check":
                Path(unchecked, part.name).symlink_to(part.resolve())
        folders = {"without_ms": Path(unchecked), "with_ms": run.folder}
        return {
            k: milliseconds(folder, run.calibration, questions) for k, folder in folders.items()
        }


if __name__ == "__main__":
    project, data = Recorded(Path(sys.argv[1]).resolve()), Path(os.environ["PAIRFLOW_DATA"])
    figures = {
        name: measure(find_run(f"{name}-faq", project), faq.asked)
        for name, faq in faqs(data)
        if name in NAMES
    }
    write_json(Path(__file__).with_suffix(".json"), {"faqs": figures, "hardware": processor()})
