"""Elastic's own client, set up from the environment."""

import base64
import re
import ssl
from collections.abc import Mapping
from typing import Any

from elastic_transport import HttpHeaders, NodeConfig, Urllib3HttpNode
from elastic_transport.client_utils import url_to_node_config
from elasticsearch import Elasticsearch

from pipeline.core.errors import UserError

_NAMES = ("URL", "CLOUD_ID", "API_KEY", "USER", "PASSWORD", "CA_FILE", "CA_FINGERPRINT")
_VERSIONED = re.compile(r"vnd\.elasticsearch\+([\w-]+); compatible-with=\d+")


class _PlainJson(Urllib3HttpNode):
    """The client asks for its own version's dialect, which an older server refuses."""

    def perform_request(self, *arguments: Any, **options: Any) -> Any:
        plain = {name: _VERSIONED.sub(r"\1", text) for name, text in options["headers"].items()}
        options["headers"] = HttpHeaders(plain)
        return super().perform_request(*arguments, **options)


def make_client(environment: Mapping[str, str], **options: Any) -> Elasticsearch:
    """Connects to nothing yet."""
    url, cloud, key, user, password, authority, fingerprint = (
        environment.get(f"PAIRFLOW_SEARCH_{name}", "") for name in _NAMES
    )
    if not url and not cloud:
        raise UserError(
            "`retrieval.engine: server` needs PAIRFLOW_SEARCH_URL or PAIRFLOW_SEARCH_CLOUD_ID. "
            "`pairflow search start` starts a local server and prints its URL."
        )
    if url and cloud:
        raise UserError("Set either PAIRFLOW_SEARCH_URL or PAIRFLOW_SEARCH_CLOUD_ID, not both.")
    node = _node(url) if url else None
    if node is None or node.scheme == "https":
        options |= _trust(authority, fingerprint.strip())
    elif fingerprint:
        raise UserError("PAIRFLOW_SEARCH_CA_FINGERPRINT needs a URL that begins with https://.")
    options |= {"hosts": [node]} if node else {"cloud_id": cloud.strip()}
    options |= _credentials(key.strip(), user, password)
    try:
        return Elasticsearch(node_class=_PlainJson, meta_header=False, **options)
    except ValueError:
        if node:
            raise
        raise UserError(
            "PAIRFLOW_SEARCH_CLOUD_ID is no cloud id. Copy it whole from the deployment's page."
        ) from None


def _node(url: str) -> NodeConfig:
    try:
        node = url_to_node_config(url.strip(), use_default_ports_for_scheme=True)
    except ValueError:
        node = None  # the library's message would repeat the URL, password and all
    if node is None or node.scheme not in ("http", "https"):
        raise UserError("PAIRFLOW_SEARCH_URL must be a URL such as http://127.0.0.1:9200.")
    return node


def _credentials(key: str, user: str, password: str) -> dict[str, Any]:
    if bool(user) != bool(password) or (key and user):
        raise UserError(
            "Set either PAIRFLOW_SEARCH_API_KEY, or both PAIRFLOW_SEARCH_USER and "
            "PAIRFLOW_SEARCH_PASSWORD."
        )
    if key:  # Elasticsearch shows a key both encoded and as id:secret
        return {"api_key": _encoded(key) if ":" in key else key}
    return {"basic_auth": _encoded(f"{user}:{password}")} if user else {}


def _encoded(secret: str) -> str:
    """Encodes a secret. The client would do this itself, but only for ASCII."""
    return base64.b64encode(secret.encode()).decode()


def _trust(authority: str, fingerprint: str) -> dict[str, Any]:
    if authority and fingerprint:
        raise UserError(
            "Set either PAIRFLOW_SEARCH_CA_FILE or PAIRFLOW_SEARCH_CA_FINGERPRINT, not both."
        )
    if fingerprint:
        if not re.fullmatch(r"[0-9a-fA-F]{64}", fingerprint.replace(":", "")):
            raise UserError(
                "PAIRFLOW_SEARCH_CA_FINGERPRINT must be a SHA-256 fingerprint: 64 hexadecimal "
                "digits, with or without colons."
            )
        return {"ssl_assert_fingerprint": fingerprint}
    if not authority:
        return {}
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        fault = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else "cannot be read"
        raise UserError(f"PAIRFLOW_SEARCH_CA_FILE names {authority}, which {fault}.") from None
    # The authority that Elasticsearch 8 generates states no key usage, which Python 3.13 demands.
    # Signatures, dates and the host's name are still checked.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return {"ssl_context": context}
