"""What an operator meets over a year: a second deployment, kills, and nights that never come."""

import json
import time

import pytest

from pairflow.projects.project import create
from tests.servers.conftest import free_port
from tests.servers.prefect_support import api, background, query, wait_for, working_in
from tests.servers.test_nightly import webhook  # noqa: F401
from tests.support import Project

NEVER = "0 2 29 2 *"
WAITS = "import pathlib, time\nwhile pathlib.Path({!r}).exists():\n    time.sleep(0.1)\n"
EXPECTS = """
import sys
from prefect.automations import Automation
from prefect.blocks.notifications import CustomWebhookNotificationBlock as Custom
from flows.notify import keep
from flows.silence import expect_success

hook = sys.argv[1]
Custom(name="team", url=hook, json_data={"block": "{{subject}}"}).save("team")
for _ in range(2):
    targets = [hook, hook.replace("http", "json"), "custom-webhook/team"]
    expect_success("quiet", 0.003, list(map(keep, targets, "abc")))
    print(Automation.read(name="quiet: no night has succeeded").id)
"""


@pytest.fixture
def project(tmp_path):
    """Its stage `wait` lasts for as long as the file `hold` lies beside the project."""
    create(tmp_path / "desk")
    project = Project(tmp_path / "desk")
    (project / "wait.py").write_text(WAITS.format(str(tmp_path / "hold")))
    with (project / "dvc.yaml").open("a") as file:
        file.write(f"  wait: {json.dumps({'cmd': 'python wait.py', 'deps': ['wait.py']})}\n")
    project.commit()
    (tmp_path / "hold").touch()
    return project


def start_night(url):
    [served] = wait_for(
        lambda: query(url, "deployments", flows={"name": {"any_": ["reproduce"]}}), "serving"
    )
    body = {"parameters": {"stages": ["wait"]}}
    return api("POST", f"{url}/deployments/{served['id']}/create_flow_run", **body)["id"]


def task_states(url, run):
    return [t["state_name"] for t in query(url, "task_runs", flow_runs={"id": {"any_": [run]}})]


def states(url, run):
    history = api("GET", f"{url}/flow_run_states/?flow_run_id={run}")
    return [state["name"] for state in sorted(history, key=lambda state: state["timestamp"])]


def await_work(url, run, project):
    wait_for(lambda: task_states(url, run) == ["Running"], "the task")
    wait_for(lambda: working_in(project.root, "wait.py"), "the stage")


def assert_crashed_once(url, run):
    wait_for(lambda: task_states(url, run) == ["Crashed"], "the task's end", 120)
    wait_for(lambda: states(url, run)[-1] != "Running", "the flow's end", 60)
    assert states(url, run)[-2:] == ["Running", "Crashed"]


def test_a_second_deploy_keeps_the_pools_settings(project, prefect_api):
    pool = f"{prefect_api['PREFECT_API_URL']}/work_pools/pairflow"
    project.call("pairflow", "deploy", env=prefect_api)
    template = api("GET", pool)["base_job_template"]
    template["variables"]["properties"]["env"]["default"] = {"PAIRFLOW_DATA": "/data"}
    settings = {"concurrency_limit": 3, "is_paused": True, "base_job_template": template}
    api("PATCH", pool, **settings)
    api("PATCH", f"{pool}/queues/gpu", concurrency_limit=1, is_paused=True)
    project.replace("prefect.yaml", "Runs one stage.", "Runs a single stage.")
    project.call("pairflow", "deploy", env=prefect_api)
    assert {name: api("GET", pool)[name] for name in settings} == settings
    queue = api("GET", f"{pool}/queues/gpu")
    assert (queue["concurrency_limit"], queue["is_paused"]) == (1, True)
    deployed = api("GET", f"{prefect_api['PREFECT_API_URL']}/deployments/name/stage/cpu")
    assert deployed["description"].startswith("Runs a single stage.")


def test_a_flow_dies_with_serve_and_the_server_tells_of_the_silence(
    project,
    prefect_api,
    tmp_path,
    webhook,  # noqa: F811
):
    (address, heard), url = webhook, prefect_api["PREFECT_API_URL"]
    serve = ["pairflow", "serve", "--cron", NEVER, "--notify", address, "--notify-after", "0.004"]

    def told(subject):
        return [message for message in heard if message["subject"] == f"desk: {subject}"]

    with background(project, *serve, log=tmp_path / "log", env=prefect_api) as served:
        await_work(url, run := start_night(url), project)
        served.kill()
        wait_for(lambda: not working_in(project.root, "wait.py"), "the stage's end", 30)
        heard.clear()
        (tmp_path / "hold").unlink()
        assert_crashed_once(url, run)
        assert len(wait_for(lambda: told("reproduce failed"), "news of the crash", 30)) == 1
        notice = wait_for(lambda: told("no night has succeeded"), "the notice", 90)[0]
    assert "for 0.004 hours" in notice["text"]
    assert "s3cret" not in json.dumps(query(url, "automations") + query(url, "block_documents"))
    wait_for(lambda: not working_in(project.root), "the processes' end", 30)
    assert not project.call("git", "branch", "--list", "pairflow/*").stdout
    for automation in query(url, "automations"):
        api("DELETE", f"{url}/automations/{automation['id']}")


def test_a_killed_run_ends_with_its_task(project, prefect_api, tmp_path):
    url = prefect_api["PREFECT_API_URL"]
    running = {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}}
    command = ["pairflow", "run", "wait"]
    with background(project, *command, log=tmp_path / "log", env=prefect_api) as flow:
        [run] = wait_for(lambda: query(url, "flow_runs", **running), "the flow")
        await_work(url, run["id"], project)
        flow.kill()
        assert_crashed_once(url, run["id"])


def test_a_restart_ends_what_died_with_the_local_server(project, tmp_path):
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}/api"
    command = ["pairflow", "serve", "--cron", NEVER, "--port", str(port)]
    with background(project, *command, log=log) as served:
        await_work(url, run := start_night(url), project)
        served.kill()
        wait_for(lambda: not working_in(project.root, "prefect"), "Prefect's end", 60)
        (tmp_path / "hold").unlink()
        with background(project, "pairflow", "serve", log=log):
            assert_crashed_once(url, run)
    assert "Traceback" not in log.read_text() and "No file hash info" not in log.read_text()


def test_only_a_successful_night_puts_the_notice_off(project, prefect_api, webhook):  # noqa: F811
    """The server's own events, for runs whose states are set by hand."""
    (address, heard), url = webhook, prefect_api["PREFECT_API_URL"]

    def deployed(flow):
        flow_id = api("POST", f"{url}/flows/", name=flow)["id"]
        return api("POST", f"{url}/deployments/", name="quiet", flow_id=flow_id)["id"]

    def end(deployment, **state):
        api("POST", f"{url}/deployments/{deployment}/create_flow_run", state=state)
        time.sleep(1)

    nights, audits = deployed("reproduce"), deployed("audit")
    made = project.call("python", "-c", EXPECTS, address, env=prefect_api).stdout.split()
    [automation] = query(url, "automations")
    assert made == [automation["id"]] * 2  # a restart does not set the clock back
    for _ in range(3):  # a slow start may have let a notice through
        end(nights, type="COMPLETED")
    heard.clear()
    for _ in range(16):
        end(nights, type="COMPLETED")
    assert not heard

    def only_failures():
        end(audits, type="COMPLETED")
        end(nights, type="FAILED", name="Rejected")
        return len(heard) >= 3

    wait_for(only_failures, "the notices", 60)
    subjects = {key: told[key] for told in heard for key in {*told} & {"subject", "title", "block"}}
    assert subjects == dict.fromkeys(["subject", "title", "block"], "desk: no night has succeeded")
    api("DELETE", f"{url}/automations/{automation['id']}")
    for deployment in (nights, audits):
        api("DELETE", f"{url}/deployments/{deployment}")


def test_the_notice_allows_for_the_schedules_longest_gap(project, prefect_api):
    hours = {"0 2 * * *": 36, "0 2 * * 1-5": 84, "@hourly": 13, "0 2 30 2 *": 366 * 24 + 12}
    script = f"from flows.silence import usual_wait; print(*map(usual_wait, {[*hours]}))"
    said = project.call("python", "-c", script, env=prefect_api).stdout
    assert [*map(int, said.split())] == [*hours.values()]
