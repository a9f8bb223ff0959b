import shutil
import socket
import tempfile
from pathlib import Path

import pytest
import requests

from tests.servers.prefect_support import background, wait_for
from tests.support import Project


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def open_folder():
    """Unlike pytest's own folders, every user can enter it."""
    folder = Path(tempfile.mkdtemp(prefix="pairflow-tests-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def prefect_api(tmp_path_factory):
    """The settings that name a running Prefect server."""
    home, port = Project(tmp_path_factory.mktemp("prefect")), free_port()
    url = f"http://127.0.0.1:{port}/api"
    command = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    command.append("--analytics-off")
    settings = {"PREFECT_HOME": str(home.root), "PREFECT_API_URL": url}
    with background(home, *command, log=home / "log", env=settings):
        wait_for(lambda: requests.get(f"{url}/health").ok, "the Prefect server")
        yield settings
