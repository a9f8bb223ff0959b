"""A local OpenSearch server, on loopback."""

import json
import os
import pwd
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from pairflow.programs.conda import create, install_once
from pipeline.core.errors import UserError
from pipeline.core.machine import user_cache
from pipeline.core.progress import say

VERSION = "3.5.0"
_START_S = 240
_JAVA = "openjdk=21"  # both OpenSearch 2 and 3 run on it
_SETTINGS = {
    "cluster.name": "pairflow",
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    "node.portsfile": True,
    # These indices are small, and a disk that is 90% full would block them all the same.
    "cluster.routing.allocation.disk.threshold_enabled": False,
}


class LocalServer:
    """OpenSearch refuses to run as root. For root it runs as nobody, who cannot enter root's home,
    and so lives under /var/cache."""

    def __init__(self, cache: Path | None = None) -> None:
        self.account: dict[str, Any] = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            cache = cache or Path(os.environ.get("PAIRFLOW_CACHE") or "/var/cache/pairflow")
        self.folder = (cache or user_cache()).resolve() / "search"
        self.record = self.folder / "server.json"

    def start(self, version: str = VERSION, port: int | None = None) -> str:
        """Returns the URL. With no `port`, the server takes the first free one from 9200."""
        if not re.fullmatch(r"\d+\.\d+\.\d+", version):
            raise UserError(f"An OpenSearch version looks like {VERSION}, not '{version}'.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "server.lock"):
            if process := self._process():
                known = json.loads(self.record.read_text())
                if known["version"] != version or port not in (None, known["port"]):
                    raise UserError("Another local server is running. Run `pairflow search stop`.")
            else:
                process = self._launch(version, port)
                known = {"pid": process.pid, "since": process.create_time(), "version": version}
                self.record.write_text(json.dumps(known | {"port": port}))
            port = self._await(process, self.folder / f"node-{version}")
            self.record.write_text(json.dumps(known | {"port": port}))
        return f"http://127.0.0.1:{port}"

    def stop(self) -> bool:
        """Returns whether a server was running. Its indices stay."""
        if process := self._process():
            process.terminate()
            if psutil.wait_procs([process], timeout=30)[1] and _alive(process):
                process.kill()
        self.record.unlink(missing_ok=True)
        return process is not None

    def _process(self) -> psutil.Process | None:
        """Finds the server's process. Its id alone could by now be another program's."""
        if not self.record.exists():
            return None
        known = json.loads(self.record.read_text())
        try:
            process = psutil.Process(known["pid"])
            return process if process.create_time() == known["since"] and _alive(process) else None
        except psutil.NoSuchProcess:
            return None

    def _launch(self, version: str, port: int | None) -> psutil.Process:
        self.folder.chmod(0o755)
        if self.account and subprocess.run(["test", "-x", self.folder], **self.account).returncode:
            raise UserError(
                f"OpenSearch cannot run as root, and the user nobody cannot enter {self.folder}. "
                "Set PAIRFLOW_CACHE to a folder that every user can enter."
            )
        prefix, node = self.folder / f"opensearch-{version}", self.folder / f"node-{version}"
        home = prefix / "libexec" / "opensearch"

        def install() -> None:
            create(prefix, f"opensearch={version}", _JAVA)
            for part in ("extensions", "plugins"):  # the server would try to make them itself
                (home / part).mkdir(exist_ok=True)
                (home / part).chmod(0o755)

        install_once(prefix, f"OpenSearch {version}", install)
        for part in ("config", "logs", "tmp"):
            shutil.rmtree(node / part, ignore_errors=True)
        for part in ("config", "data", "logs", "tmp"):
            (node / part).mkdir(parents=True, exist_ok=True)
        shutil.copy(home / "config" / "log4j2.properties", node / "config")
        (node / "config" / "jvm.options").write_text(_java_options(home))
        places = {"path.data": str(node / "data"), "path.logs": str(node / "logs")}
        settings = _SETTINGS | places | {"http.port": port or "9200-9299"}
        (node / "config" / "opensearch.yml").write_text(json.dumps(settings, ensure_ascii=False))
        for path in (node, *node.iterdir(), *(node / "config").iterdir()) if self.account else ():
            os.chown(path, self.account["user"], self.account["group"], follow_symlinks=False)
        environment = {
            "PATH": os.defpath,
            "LC_ALL": "C.UTF-8",
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(node / "config"),
            "OPENSEARCH_TMPDIR": str(node / "tmp"),
        }
        say(f"Starting OpenSearch {version}…")
        with (self.folder / "server.log").open("wb") as log:
            return psutil.Popen(
                [str(home / "bin" / "opensearch")],
                cwd=node,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.account,
            )

    def _await(self, process: psutil.Process, node: Path) -> int:
        """Waits until the server has started, and has written its port to a file."""
        ports, deadline = node / "logs" / "http.ports", time.monotonic() + _START_S
        while _alive(process) and time.monotonic() < deadline:
            if ports.exists():
                return int(ports.read_text().split()[0].rpartition(":")[2])
            time.sleep(0.2)
        self.stop()
        log = self.folder / "server.log"
        taken = "BindHttpException" in log.read_text(errors="replace")
        cause = ": its port is taken; choose another with --port" if taken else ""
        raise UserError(f"OpenSearch did not start{cause}. Its log is {log}.")


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _java_options(home: Path) -> str:
    """Lists the distribution's JVM options, without those that write into its folder."""
    lines = (home / "config" / "jvm.options").read_text().splitlines()
    return "".join(f"{line}\n" for line in lines if not re.search(r"logs/|HeapDump", line))
