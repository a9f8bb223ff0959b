"""`python -m benchmarks.service DIR`: sixteen clients for a minute, with a promotion half-way.

The FAQ has 100,000 answers. The first call makes it in DIR, and the second measures.
"""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.faqs import write
from lineage.tools import identity
from pairflow.projects.wiring.draft import Draft

RUN, ANSWERS = "large-faq", 100_000


@contextmanager
def serving(root, *arguments, env=None, program=("pairflow", "api")):
    """Yields the service's address and process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*program, *map(str, arguments), "--port", str(port)]
    process, url = psutil.Popen(command, cwd=root, env=env), f"http://127.0.0.1:{port}"
    try:
        while process.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{url}/health")
                break
            time.sleep(0.02)
        else:
            raise RuntimeError("The service did not start.")
        yield url, process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()


def call(session, url, item):
    """The version that answered, and its answer as texts and numbers."""
    if isinstance(item, str):
        reply = session.post(f"{url}/ask", json={"questions": [item]})
        reply.raise_for_status()
        answers = reply.json()[0]["answers"]
        found = [one["answer"] for one in answers], [one["score"] for one in answers]
    else:
        reply = session.post(f"{url}/predict", json={"pairs": [item]})
        reply.raise_for_status()
        found = reply.json()["classes"], reply.json()["probabilities"][0]
    return reply.headers["Pairflow-Version"], found


def under_load(root, run, old, new, items, seconds, clients=16):
    """Each answer is held against what its version says to that item alone, with no load."""

    def promote(revision):
        subprocess.run(["pairflow", "promote", run, "--rev", revision], cwd=root, check=True)

    def alone():
        with requests.Session() as session:
            answers = [call(session, url, item) for item in items]
        return {(version, n): answer for n, (version, answer) in enumerate(answers)}

    def client(first):
        with requests.Session() as session:
            for n in cycle([*range(first, len(items)), *range(first)]):
                if ended:
                    return
                started = time.perf_counter()
                try:
                    heard.append((n, *call(session, url, items[n]), time.perf_counter() - started))
                except requests.RequestException as error:
                    errors.append(str(error))

    promote(old)
    heard, errors, ended = [], [], False
    with serving(root, run, "--rev", "production") as (url, process):
        expected = alone()
        [before] = {version for version, _ in expected}
        started = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(client, n * len(items) // clients) for n in range(clients)]
            try:
                time.sleep(seconds / 2)
                promote(new)
                while requests.get(f"{url}/health").json()["version"] == before:
                    if time.perf_counter() - started > seconds + 300:
                        raise TimeoutError("The promotion was not taken up.")
                    time.sleep(0.2)
                time.sleep(max(1, started + seconds - time.perf_counter()))
            finally:
                ended = True
            for one in running:
                one.result()
        took = time.perf_counter() - started
        expected |= alone()
        status = Path(f"/proc/{process.pid}/status")
        peak = int(status.read_text().split("VmHWM:")[1].split()[0]) if status.exists() else 0

    def differs(n, version, answer):
        texts, numbers = expected[version, n]
        return texts != answer[0] or np.abs(np.subtract(numbers, answer[1])).max() > 1e-5

    versions = [version for _, version, *_ in heard]
    return {
        "seconds": round(took),
        "replies": {version: versions.count(version) for version in sorted(set(versions))},
        "errors": len(errors),
        "other_answers": sum(bool(differs(*one[:3])) for one in heard),
        "median_ms": round(1000 * float(np.median([one[3] for one in heard]))),
        "peak_mb": peak // 1024,
    }


def corpus(split):
    lines = Path(os.environ["PAIRFLOW_DATA"], f"insuranceqa_pairs/{split}.jsonl").read_bytes()
    return [json.loads(line) for line in lines.splitlines()]


def prepare(root):
    """InsuranceQA's answers, in numbered copies. In the second commit, one of them is edited."""

    def run(*command):
        subprocess.run(command, cwd=root, check=True)

    def commit():
        run("git", "add", "--all")
        run("git", *identity(root), "commit", "--quiet", "--message", "Index the answers")

    subprocess.run(["pairflow", "init", root], check=True)
    known, scratch = corpus("valid"), root / ".pairflow"
    spare = ANSWERS - len({row["output"] for row in known})
    copies = zip(range(spare), cycle(row["output"] for row in corpus("test")))
    write(scratch / "faq.csv", ["question", "answer"], [list(row.values()) for row in known])
    write(scratch / "answers.csv", ["answer"], [[f"Note {n}: {text}"] for n, text in copies])
    files = ["--train", scratch / "faq.csv", "--answers", scratch / "answers.csv"]
    run("pairflow", "add", "large", "--task", "faq", "--only", *files)
    faq = (draft := Draft(root)).params["faqs"][RUN]
    # These keep the indexing to minutes. The index is as large without them.
    faq["encoder"]["max_tokens"], faq["tune"]["epochs"] = 8, 0
    faq["select"] |= {"rerank": {}, "parts": False, "check": False}
    draft.save()
    run("dvc", "repro")
    commit()
    source = root / "sources/large/answers.csv"
    source.write_bytes(source.read_bytes().replace(b"Note 0:", b"Edited:"))
    run("pairflow", "reindex", RUN)
    commit()


if __name__ == "__main__":
    if not (project := Path(sys.argv[1]).resolve()).exists():
        prepare(project)
    else:
        asked = list(dict.fromkeys(row["input"] for row in corpus("test")))[:200]
        print(json.dumps(under_load(project, RUN, "HEAD~", "HEAD", asked, seconds=60)))
