"""Which Prefect server a flow reports to. Call `configure` before Prefect is imported."""

import atexit
import json
import os
import socket
import time
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from flows.processes import Children
from pipeline.core.errors import UserError
from pipeline.core.progress import say

PORT = 4200
_START_S = 240


def configure(root: Path) -> None:
    """Prefect's database lies in the project, but the user's own profiles still count."""
    if "PREFECT_HOME" not in os.environ:
        (home := root / ".pairflow" / "prefect").mkdir(parents=True, exist_ok=True)
        os.environ["PREFECT_HOME"] = str(home)
        if (profiles := Path.home() / ".prefect" / "profiles.toml").exists():
            os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    os.environ["DO_NOT_TRACK"] = "1"
    # A proxy cannot reach this machine's own server. Libraries differ in the spelling they read.
    direct = [os.environ.get(name, "") for name in ("no_proxy", "NO_PROXY")]
    if "*" not in direct:
        hosts = dict.fromkeys(filter(None, ",".join([*direct, "127.0.0.1,localhost"]).split(",")))
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(hosts)
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "5")


def has_server(root: Path) -> bool:
    """Says whether a server is configured, or `pairflow serve` runs one for this project."""
    if _may_be_configured() and configured_url():
        return True
    record = root / ".pairflow" / "server.json"
    return record.exists() and _answers(json.loads(record.read_text())["url"])


def _may_be_configured() -> bool:
    """Looks for each source of Prefect's settings, since to read them takes a second."""
    profiles = (
        os.environ.get("PREFECT_PROFILES_PATH") or f"{os.environ['PREFECT_HOME']}/profiles.toml"
    )
    return (
        "PREFECT_API_URL" in map(str.upper, os.environ)
        or any(Path(file).exists() for file in (profiles, ".env", "prefect.toml"))
        or "prefect" in tomllib.loads(Path("pyproject.toml").read_text("utf-8")).get("tool", {})
    )


def configured_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


@contextmanager
def prefect_server(
    root: Path, lasting: bool = False, port: int | None = None, meanwhile: Sequence[str] = ()
) -> Iterator[str]:
    """Gives the configured server, or the one that this project is serving, or else a new one.

    A new one lasts as long as this process. While it starts, the modules in `meanwhile` load.
    """
    if configured := configured_url():
        require_answer(configured)
        yield configured
        return
    record = root / ".pairflow" / "server.json"
    lock = FileLock(root / ".pairflow" / "server.lock")
    while True:
        try:
            lock.acquire(timeout=0.5)
            break
        except Timeout:
            # A server that another command started ends with that command: wait for it.
            if record.exists() and _answers(url := json.loads(record.read_text())["url"]):
                with _using(url):
                    yield url
                return
    # Logs and task states travel in the background. Prefect sends the last of them as Python exits,
    # just before `atexit` calls its functions, so the server must last until then.
    atexit.register((until_exit := ExitStack()).close)
    until_exit.callback(lock.release)
    try:
        record.unlink(missing_ok=True)
        with _using(url := until_exit.enter_context(_local(root, lasting, port, meanwhile))):
            if lasting:
                record.write_text(json.dumps({"url": url}))
            yield url
    finally:
        record.unlink(missing_ok=True)


@contextmanager
def _local(root: Path, lasting: bool, port: int | None, meanwhile: Sequence[str]) -> Iterator[str]:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port or (PORT if lasting else 0)))
        except OSError:
            raise UserError(
                f"Port {port or PORT} is taken. Choose another with --port, or set PREFECT_API_URL "
                "if a Prefect server has it."
            ) from None
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}/api", root / ".pairflow" / "server.log"
    command = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--analytics-off", *([] if lasting else ["--no-ui", "--no-scheduler"])]
    settings = {"PREFECT_API_URL": url, "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false"}
    # Other sites' pages in the user's browser must not be able to start flows.
    settings["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = f"http://localhost:{port}"
    say("Starting a Prefect server…")
    with log.open("wb") as output, Children().start(root, command, settings, output) as server:
        for module in meanwhile:
            import_module(module)
        deadline = time.monotonic() + _START_S
        while not _answers(url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"The Prefect server did not start. Its log is {log}.")
            time.sleep(0.1)
        yield url


@contextmanager
def _using(url: str) -> Iterator[None]:
    from prefect.settings import PREFECT_API_URL, temporary_settings

    os.environ["PREFECT_API_URL"] = url
    try:
        with temporary_settings({PREFECT_API_URL: url}):
            yield
    finally:
        del os.environ["PREFECT_API_URL"]


def _answers(url: str) -> bool:
    import httpx

    try:
        return httpx.get(f"{url}/health", timeout=5, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def require_answer(url: str) -> None:
    from prefect import get_client

    from pipeline.readers.sources.fetch import public_form

    with get_client(sync_client=True) as client:
        if client.api_healthcheck() is not None:
            raise UserError(
                f"The Prefect server at {public_form(url)} does not answer. Start it, or unset "
                "PREFECT_API_URL to have pairflow start its own."
            )
