"""A new user's machine: an empty home folder, behind a proxy that records every request."""

import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests
from huggingface_hub import constants

_PASSED_ON = ("content-type", "etag", "x-repo-commit", "x-linked-etag", "x-error-code")


class Proxy(BaseHTTPRequestHandler):
    """It stands in for the hub too, and passes on only the requests for its server's `models`."""

    def answer(self):
        self.server.agents.add(self.headers.get("User-Agent", ""))
        named = re.match(r"(?:/api/models)?/([\w.-]+/[\w.-]+)(?:[/?]|$)", self.path)
        if self.command not in ("GET", "HEAD") or not (named and named[1] in self.server.models):
            self.server.refused.append(f"{self.command} {self.path}")
            return self.send_error(403)
        self.server.served.add(named[1])
        plain = {"Accept-Encoding": "identity"}
        reply = requests.request(self.command, constants.ENDPOINT + self.path, headers=plain)
        self.send_response(reply.status_code)
        for name in _PASSED_ON:
            if value := next(
                (r.headers[name] for r in (reply, *reply.history) if name in r.headers), None
            ):
                self.send_header(name, value)
        self.send_header("Content-Length", reply.headers.get("Content-Length", len(reply.content)))
        self.end_headers()
        return self.wfile.write(reply.content)

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = answer  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def new_machine(home, *models):
    """Gives the proxy, whose `environment` has none of the switches that the tests or CI set."""
    home.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.models, proxy.served, proxy.refused, proxy.agents = models, set(), [], set()
        address = f"http://127.0.0.1:{proxy.server_port}"
        kept = re.compile(r"PATH|LANG|LC_\w+|LD_LIBRARY_PATH|OMP_NUM_THREADS|GIT_(AUTH|COMM)\w+")
        routes = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], address)
        routes["no_proxy"] = "127.0.0.1,localhost"
        proxy.environment = (
            {name: value for name, value in os.environ.items() if kept.fullmatch(name)}
            | routes
            | {name.upper(): value for name, value in routes.items()}
            | {"HOME": str(home), "HF_ENDPOINT": address}
        )
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


def files_in(home):
    return sorted(path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file())
