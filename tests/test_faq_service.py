"""A FAQ's export behind `pairflow api`, with only the packages that its requirements.txt names."""

import json
import re
import socket
import sys
from importlib import metadata
from urllib.parse import urlsplit

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.service import serving
from pairflow.logs.reading import LogReader
from tests.faqs import save
from tests.support import ROOT, Project

QUESTIONS = ["can I stop my loan at once", "who wrote <b>this</b> to a@b.example", ""]
LIGHT = """
import sys
from importlib.machinery import PathFinder
absent = set(sys.argv.pop(1).split(","))
class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in absent else super().find_spec(name, *rest)
sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
from pairflow.launcher import main
main()
"""


def light(folder):
    """The command line, as if nothing were installed but the export's requirements and theirs."""
    lines = (folder / "requirements.txt").read_text().splitlines()
    wanted, have = [Requirement(line).name for line in lines if line[0] != "#"], {"pairflow"}
    while wanted:
        if (name := canonicalize_name(wanted.pop())) not in have:
            have.add(name)
            needs = map(Requirement, metadata.requires(name) or ())
            wanted += [r.name for r in needs if not r.marker or r.marker.evaluate({"extra": ""})]
    absent = {
        module
        for module, owners in metadata.packages_distributions().items()
        if have.isdisjoint(map(canonicalize_name, owners)) and not (ROOT / module).exists()
    }
    return have, (sys.executable, "-c", LIGHT, ",".join(absent))


@pytest.fixture(scope="module")
def export(desks, tmp_path_factory):
    (desk := desks("faq")).pairflow(
        "export", desk.run, folder := tmp_path_factory.mktemp("x") / "m"
    )
    return folder


@pytest.fixture
def service(export, tmp_path):
    with serving(tmp_path, export, "--log", "log", program=(*light(export)[1], "api")) as started:
        yield started


def test_a_light_install_gives_the_same_replies(desks, export, service, tmp_path):
    packages, command = light(export)
    assert packages.isdisjoint(
        {"torch", "dvc", "prefect", "scikit-learn", "pandas", "pyarrow", "transformers"}
    )
    file = save(tmp_path / "asked.csv", ["question"], [[text] for text in QUESTIONS[:2]])
    full = json.loads(desks("faq").pairflow("ask", "desk-faq", "--file", file, "--json").stdout)
    assert Project(tmp_path).json(*command, "ask", export, "--file", file) == full
    replies = requests.post(f"{service[0]}/ask", json={"questions": QUESTIONS[:2]}).json()
    assert len({reply.pop("reply_id") for reply in replies}) == 2 and replies == full
    assert requests.get(f"{service[0]}/docs").ok
    loading = LIGHT.partition("from pairflow")[0] + "import pairflow\n"
    loading += f"print(pairflow.load({str(export)!r}).ask({QUESTIONS[0]!r}).confidence)"
    loaded = Project(tmp_path).call(sys.executable, "-c", loading, command[-1])
    assert float(loaded.stdout) == full[0]["confidence"]
    (table := tmp_path / "asked.parquet").write_bytes(b"PAR1")
    refused = Project(tmp_path).call(*command, "ask", export, "--file", table, code=1)
    assert "pip install pyarrow" in refused.stderr


def test_a_pair_models_export_names_what_it_needs(desks, tmp_path):
    (desk := desks("pairs")).pairflow("export", desk.run, folder := tmp_path / "model")
    packages, command = light(folder)
    assert "torch" in packages and packages.isdisjoint({"dvc", "prefect", "transformers"})
    file = desk.beside("first.csv")
    full = desk.pairflow("predict", folder, file).stdout
    assert Project(tmp_path).call(*command, "predict", folder, file).stdout == full


def test_feedback_outlives_a_kill_and_is_counted(service, tmp_path):
    url, process = service
    first, *_ = requests.post(f"{url}/ask", json={"questions": QUESTIONS}).json()
    right = {"reply_id": first["reply_id"], "id": first["answers"][1]["id"]}
    tried = [right | {"id": "none such"}, right | {"reply_id": "x"}, right]
    statuses = [requests.post(f"{url}/feedback", json=body).status_code for body in tried]
    counts = dict(re.findall(r"^pairflow_(\S+) (\S+)$", requests.get(f"{url}/metrics").text, re.M))
    process.kill()
    assert statuses == [422, 404, 200]
    logged = LogReader(tmp_path / "log").replies()
    assert logged[0]["right"] == right["id"] and logged[1]["question"].endswith("to [mail]")
    assert counts['requests_total{route="/ask",status="200"}'] == counts["feedback_total"] == "1.0"
    assert counts["request_seconds_count"] == counts['request_seconds_bucket{le="+Inf"}'] == "4.0"
    assert {name.partition("{")[0] for name in counts} == {
        *("model_info", "requests_total", "replies_total", "feedback_total", "waiting_requests"),
        *("log_dropped_total", *(f"request_seconds_{part}" for part in ("bucket", "sum", "count"))),
    }
    Project(tmp_path).call("git", "init")
    assert not Project(tmp_path).call("git", "status", "--porcelain").stdout


def test_a_stalled_client_does_not_keep_it_alive_and_its_page_says_when_it_is_down(service, page):
    url, process = service
    page.goto(url)
    page.get_by_label("Your question").fill(QUESTIONS[0])
    page.keyboard.press("Enter")
    page.get_by_text("See the page on loan_b.").wait_for()
    assert not page.errors and all(address.startswith(url) for address in page.asked)
    head = "POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as line:
        line.sendall(f'{head}Content-Length: 99\r\n\r\n{{"quest'.encode())
        assert requests.get(f"{url}/health").ok
        process.terminate()
        process.wait(60)
    page.get_by_text("The service is down").wait_for()
