import shutil
import socket
import tempfile
from pathlib import Path

import pytest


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
