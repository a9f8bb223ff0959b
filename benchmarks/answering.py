"""`python -m benchmarks.answering DIR`: how quickly, and in how little room, a FAQ answers.

The FAQ is Banking77 with the untuned MiniLM, which the peers have too. Everything is timed without
the near-miss check and with it. The first call makes the FAQ in DIR, and the second measures. Names
after DIR choose some of PARTS. Figures go to answering.json.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
import venv
from itertools import cycle
from operator import itemgetter
from pathlib import Path

import numpy as np
import requests

from benchmarks import peers
from benchmarks.faq_corpora import rows_of
from benchmarks.runner import ROOT
from benchmarks.service import serving
from lineage.kinds.find import find_run
from lineage.promotion import promote
from lineage.tools import git, identity
from pipeline.core.formats import read_json, write_json
from pipeline.core.machine import cores, processor
from pipeline.features.faq.check.model import Inspector
from pipeline.features.faq.ranking import LOOKS_ALIKE
from pipeline.features.faq.signals import SignalReader
from pipeline.serving.faq.store import read_entries, read_index, read_known_questions
from tests.servers.prefect_support import wait_for
from tests.support import Project

RESULTS, RUN = Path(__file__).with_suffix(".json"), "bank-faq"
CLIENTS, SECONDS = 16, 4
RIVALS, BOTH_WAYS = ("int8", "fastembed"), ("", "_checked")
# The library's ONNX backend needs optimum-onnx, which takes no later transformers.
PEERS = ["sentence-transformers==5.7.0", "transformers==4.57.6", "optimum-onnx==0.1.0"]
PEERS += ["torch==2.13.0", "fastembed", "fastapi", "uvicorn[standard]"]


def rows(split):
    return rows_of(Path(os.environ["PAIRFLOW_DATA"], f"banking77/{split}.csv"))


def environment(folder, *packages):
    venv.create(folder, with_pip=True, clear=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
    return folder / "bin"


def peer(folder, name):
    """PEERS may name the Python of an environment that has them."""
    python = Path(os.environ.get("PEERS") or folder / "peers/bin/python")
    if not python.exists():
        environment(folder / "peers", *PEERS)
    return python, peers.__file__, name, folder


def prepare(folder):
    subprocess.run(["pairflow", "init", folder / "project"], check=True)
    project, source = Project(folder / "project"), Path(os.environ["PAIRFLOW_DATA"], "banking77")
    project.call("pairflow", "add", "bank", "--task=faq", "--only", "--train", source / "train.csv")
    project.set(f"faqs.{RUN}.tune.epochs", 0)
    project.call("dvc", "repro", f"faq_evaluate@{RUN}")
    project.call("pairflow", "export", RUN, folder / "export_checked")
    project.set(f"faqs.{RUN}.select.check", False)
    project.call("dvc", "repro", f"faq_evaluate@{RUN}")
    for cut in ("0.6", "0.5"):  # two versions, to promote in turn
        project.call("pairflow", "threshold", RUN, "--threshold", cut)
        git(project.root, "add", "--all")
        git(project.root, *identity(project.root), "commit", "--message", f"Cut at {cut}")
    project.call("pairflow", "export", RUN, folder / "export")
    model = folder / "export/model"
    intents, known = read_entries(model)["text"], read_known_questions(model)
    np.save(folder / "vectors.npy", read_index(model).vectors)
    names = intents + [intents[right[0]] for right in known["answers"]]
    texts = {"names": names, "known": intents + known["text"], "checked": checked(folder)}
    write_json(folder / "texts.json", texts | {"asked": [text for text, _ in rows("test")[::3]]})


def checked(folder):
    """Lists the questions for which pairflow runs the inference model, as the peers will."""
    model, questions = folder / "export_checked/model", [text for text, _ in rows("test")]
    inspect, known = Inspector(model / "check"), read_known_questions(model)
    wordings = SignalReader(zip(known["text"], known["answers"], strict=True)).wordings
    with find_run(str(folder / "export"), None).asker() as asker:
        matches = zip(questions, asker.find(questions), strict=True)
        return [
            text
            for text, match in matches
            if match.signals and match.signals["dense"] >= LOOKS_ALIKE
            if inspect(text, wordings[match.answers[0]], 0)
        ]


def summary(heard, right):
    """`heard` has each reply's first answer and seconds."""
    times = 1000 * np.array([seconds for _, seconds in heard])
    hits = [given == one for (given, _), one in zip(heard, right, strict=True)]
    figures = {"mean_ms": times.mean(), "p99_ms": np.quantile(times, 0.99)}
    return {k: round(v, 2) for k, v in (figures | {"p_at_1": 100 * np.mean(hits)}).items()}


def ask(folder):
    """Each is measured three times in turn, in a process of its own. Gives its median round."""
    programs = {
        f"pairflow{end}": (sys.executable, peers.__file__, f"pairflow{end}", folder)
        for end in BOTH_WAYS
    }
    programs |= {name + end: peer(folder, name + end) for name in RIVALS for end in BOTH_WAYS}
    rounds, right = {name: [] for name in programs}, [answer for _, answer in rows("test")[::3]]
    for name, program in [*programs.items()] * 3:
        heard = json.loads(subprocess.check_output(program).splitlines()[-1])
        rounds[name].append(summary(heard, right))
    return medians(rounds, "mean_ms")


def medians(rounds, figure):
    return {name: sorted(three, key=itemgetter(figure))[1] for name, three in rounds.items()}


def load(url, going):
    """Asks on bare sockets, which take little of the cores that they share with the service."""
    heard, right, failed, asked = [], [], [], cycle(rows("test"))

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        while going():
            text, answer = next(asked)
            body, started = json.dumps({"questions": [text]}), time.perf_counter()
            head = "POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
            writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            said = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(said.split(b"content-length:")[1].split()[0]))
            if said.split()[1] != b"200":
                failed.append(reply)
                continue
            heard.append(
                (json.loads(reply)[0]["answers"][0]["answer"], time.perf_counter() - started)
            )
            right.append(answer)
        writer.close()

    async def clients():
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    began = time.perf_counter()
    asyncio.run(clients())
    rate = round(len(heard) / (time.perf_counter() - began))
    return summary(heard, right) | {"replies_s": rate, "failed": len(failed)}


def service(folder):
    """Each is measured three times in turn, and its median round is given."""
    programs = {f"pairflow{end}": ("pairflow", "api", folder / f"export{end}") for end in BOTH_WAYS}
    programs["pairflow_logging"] = (*programs["pairflow"], "--log", folder / "log")
    programs |= {name + end: peer(folder, name + end) for name in RIVALS for end in BOTH_WAYS}
    rounds = {name: [] for name in programs}
    for name, program in [*programs.items()] * 3:
        with serving(folder, program=program) as (url, _):
            end = time.monotonic() + SECONDS
            rounds[name].append(load(url, lambda end=end: time.monotonic() < end))
    return medians(rounds, "replies_s")


def promotions(folder):
    """Gives the service's resident memory, in MB."""
    root, done, found = folder / "project", threading.Event(), {}
    promote(root, RUN, "HEAD", "to measure")
    with serving(root, RUN, "--rev", "production") as (url, process):

        def version():
            return requests.get(f"{url}/health").json()["version"]

        loading = threading.Thread(
            target=lambda: found.update(load(url, lambda: not done.is_set()))
        )
        loading.start()
        time.sleep(3)
        sizes = [process.memory_info().rss]
        try:
            for revision in ("HEAD~", "HEAD") * 15:
                before = version()
                promote(root, RUN, revision, "to measure")
                wait_for(lambda before=before: version() != before, "the promotion")
                time.sleep(0.3)
                sizes.append(process.memory_info().rss)
        finally:
            done.set()
            loading.join()
        peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    memory = {"first_mb": sizes[0] >> 20, "last_mb": sizes[-1] >> 20, "peak_mb": peak >> 10}
    return memory | {"failed": found["failed"]}


def install(folder):
    """Installs the export with the check, as an English FAQ has it by default."""
    listed = folder / "export_checked/requirements.txt"
    programs = environment(folder / "light", "--requirement", listed)
    subprocess.run([programs / "pip", "install", "--quiet", "--no-deps", ROOT], check=True)
    size = int(subprocess.check_output(["du", "-sm", folder / "light"]).split()[0])
    body, starts = {"questions": [text for text, _ in rows("test")[::16]]}, []

    def replies(url):
        return [one | {"reply_id": ""} for one in requests.post(f"{url}/ask", json=body).json()]

    plain = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    for _ in range(5):
        started = time.perf_counter()
        with serving(
            folder, "export_checked", env=plain, program=(programs / "pairflow", "api")
        ) as (
            url,
            _,
        ):
            requests.post(f"{url}/ask", json={"questions": ["my card"]}).raise_for_status()
            starts.append(round(time.perf_counter() - started, 2))
            light = replies(url)
    with serving(folder, "export_checked") as (url, _):
        return {"mb": size, "first_reply_s": sorted(starts)[2], "same": light == replies(url)}


PARTS = {part.__name__: part for part in (ask, service, promotions, install)}

if __name__ == "__main__":
    if not (place := Path(sys.argv[1]).resolve()).exists():
        prepare(place)
    else:
        for part in sys.argv[2:] or PARTS:
            figures = PARTS[part](place) | {"hardware": f"{processor()}, {cores()} threads"}
            write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {part: figures})
