"""A reverse proxy on loopback in front of the real search server.

It adds what conda-forge's build lacks, passwords and TLS, and can spoil the server's replies.
"""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


@contextmanager
def gateway(upstream, before=None, after=None, certificate=None, elastic=False):
    """`before(request)` may answer in the server's place; `after(path, reply)` may edit a reply.

    With `elastic`, it answers the product check of Elasticsearch's client. Like Elasticsearch, it
    does not name the product in a refusal.
    """

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            try:
                status, reply = (before and before(self)) or self.forward(self.body)
            except (requests.ConnectionError, ConnectionError):
                return  # hangs up, as a dead server does
            data = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(data)))
            if elastic and status not in (401, 403):
                self.send_header("x-elastic-product", "Elasticsearch")
            self.end_headers()
            self.wfile.write(data)

        def forward(self, body):
            headers = {"content-type": self.headers.get("content-type", "application/json")}
            answer = requests.request(
                self.command, upstream + self.path, data=body, headers=headers
            )
            reply = answer.json()
            if after:
                after(self.path, reply)
            return answer.status_code, reply

        def log_message(self, *arguments):
            pass

        do_GET = do_PUT = do_POST = relay  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
