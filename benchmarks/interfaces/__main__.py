"""`python -m benchmarks.interfaces DIR`: times all that a user waits for, at two sizes.

It works in DIR, writes interfaces.json, and prints a table. It fails if a command, call or route is
neither timed nor excused, or if its time or memory grows faster than its input.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.interfaces import calls, commands, coverage, routes, table
from benchmarks.interfaces.inputs import PLANTED, SCALES, Inputs, write_encoder
from benchmarks.interfaces.meter import Meter, apart
from pipeline.core.machine import cores, processor

RESULTS, PAIRFLOW = Path(__file__).parent.with_suffix(".json"), commands.PROGRAMS / "pairflow"
AUTHOR = {"NAME": "benchmark", "EMAIL": "benchmark@localhost"}


def measure(folder, inputs):
    """Gives the figures of one size. The shared encoder and labeler lie beside `folder`."""
    meter, faq, pairs = Meter(), folder / "faq", folder / "pairs"
    folder.mkdir()
    inputs.write(folder)
    texts = {"question": inputs.questions(1)[0], "sentence": inputs.sentence(), "planted": PLANTED}
    commands.run_script(meter, folder.with_name("sample"), commands.SAMPLE, **texts)
    meter.command("pairflow init", [PAIRFLOW, "init", faq], folder)
    shutil.copytree(faq, pairs, symlinks=True)
    commands.run_script(meter, faq, commands.FAQ, **texts)
    routes.time_faq_servers(meter, folder, inputs)
    commands.run_script(meter, faq, commands.FAQ_END, **texts)
    commands.run_script(meter, pairs, commands.PAIRS)
    routes.time_pair_service(meter, folder, inputs)
    for group in calls.CALLS:
        meter.figures |= apart(calls.time_calls, group, folder, inputs)
    return meter.figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=1, help="Of the inputs.")
    options = parser.parse_args()
    if gaps := apart(coverage.gaps):
        sys.exit(f"These are not timed, or are gone: {', '.join(gaps)}.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = os.pathsep.join([str(commands.PROGRAMS), *os.get_exec_path()])
    os.environ |= {
        f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in AUTHOR.items()
    }
    shutil.rmtree(folder := options.folder.resolve() / "interfaces", ignore_errors=True)
    folder.mkdir(parents=True)
    apart(write_encoder, folder / "encoder")
    subprocess.run([PAIRFLOW, "init", folder / "sample"], check=True, capture_output=True)
    commands.run_script(None, folder / "sample", commands.LABELER)
    sizes = {size: measure(folder / size, Inputs(n, options.seed)) for size, n in SCALES.items()}
    figures = {name: {size: sizes[size][name] for size in sizes} for name in sizes["small"]}
    about = {"hardware": f"{processor()}, {cores()} threads", "seed": options.seed}
    content = about | {"figures": figures, "not_timed": coverage.NOT_TIMED}
    RESULTS.write_text(json.dumps(content, indent=1) + "\n")
    print(table.markdown(figures))
    if outgrowing := table.outgrowing(figures):
        sys.exit(f"These grow faster than their input: {', '.join(outgrowing)}.")


if __name__ == "__main__":
    main()
