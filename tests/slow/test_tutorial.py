"""The tutorial's commands, as they stand in docs/tutorial.md, give the output that it shows.

They run as on a new machine, where they ask for nothing but their models and leave no id behind.
"""

import re
import subprocess
import time
from contextlib import ExitStack

import requests

from tests.proxy import files_in, new_machine
from tests.servers.conftest import free_port
from tests.servers.prefect_support import background, wait_for
from tests.support import MINILM, ROOT, Project

FIGURE = re.compile(r"[-+]?(?<![\w.])\d+\.\d+(?![\d.])")
MODELS = [MINILM, "cross-encoder/nli-deberta-v3-xsmall"]
CACHED_MODEL = re.compile(r"\.cache/(huggingface/hub|pairflow/encoders)/")


def steps(text):
    """Each command, with a pattern of its output. Figures with a decimal point may differ."""
    for block in re.findall(r"```console\n(.*?)```", text, re.S):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            parts = (FIGURE.split(part.strip()) for part in shown.split("…"))
            yield command, ".*".join(FIGURE.pattern.join(map(re.escape, p)) for p in parts)


def output(command, project, environment):
    return subprocess.check_output(
        command, shell=True, cwd=project.root, env=environment, stderr=subprocess.STDOUT, text=True
    )


def test_the_tutorial(tmp_path):
    """tests/slow/test_review_page.py takes the last steps, in the browser."""
    ports, here = {"api": free_port(), "review": free_port()}, Project(tmp_path)
    text = (ROOT / "docs/tutorial.md").read_text()
    text = text.replace(":8000", f":{ports['api']}").replace(":8001", f":{ports['review']}")
    with ExitStack() as running:
        proxy = running.enter_context(new_machine(home := tmp_path / "home", *MODELS))
        as_new_user = ["env", "-i", *map("=".join, proxy.environment.items())]
        for command, pattern in steps(text):
            if command.startswith("cd "):
                here, said = Project(here / command[3:]), ""
            elif port := ports.get(command.split()[1]):
                words, log = [*command.split(), "--port", str(port)], tmp_path / f"{port}.log"
                running.enter_context(background(here, *as_new_user, *words, log=log))
                wait_for(lambda port=port: requests.get(f"http://127.0.0.1:{port}/").ok, command)
                said = log.read_text()
            else:
                said = output(command, here, proxy.environment)
            for _ in range(60):  # a promotion takes a moment to reach the service
                if command.startswith("curl") and not re.fullmatch(pattern, said.strip(), re.S):
                    time.sleep(0.5)
                    said = output(command, here, proxy.environment)
            assert re.fullmatch(pattern, said.strip(), re.S), f"$ {command}\n{said}"
    assert command.startswith("pairflow review")
    assert proxy.refused == [] and proxy.served == {*MODELS}
    assert all("torch/" not in agent or "telemetry/off" in agent for agent in proxy.agents)
    assert [path for path in files_in(home) if not CACHED_MODEL.match(path)] == []
