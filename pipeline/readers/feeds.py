"""A feed is a database's query, or a file's address, from which a dataset is read again."""

from typing import Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import model_validator

from pipeline.core.params import Params
from pipeline.readers.table.params import Layout

FILE_SCHEMES = ("http", "https", "s3")
INDIRECT = ("env:", "block:")
"""Such an address names the variable, or the Prefect block, that holds the real one."""
_PUBLIC_OPTIONS = frozenset(
    [
        *("dl", "download", "export", "format", "gid", "output", "raw", "single", "versionid"),
        *("charset", "connect_timeout", "driver", "host", "port", "sslmode", "sslrootcert"),
    ]
)
"""The options of an address that are known to be no credential."""


def is_public(address: str) -> bool:
    """Says whether an address may be stored. A web address's user name is often a token."""
    parts = urlsplit(address)
    options = {key.lower() for key, _ in parse_qsl(parts.query, keep_blank_values=True)}
    if parts.scheme in FILE_SCHEMES:
        has_secret = "@" in parts.netloc
    else:  # a database's password may hold any mark
        has_secret = ":" in address.partition("://")[2].rpartition("@")[0]
    return not (has_secret or parts.fragment) and options <= _PUBLIC_OPTIONS


class Feed(Params):
    address: str
    query: str | None = None
    append: Literal["train", "dev", "test", "traffic"] | None = None
    """Where its new rows are added. Without this, its rows replace the training file's."""
    layout: Layout = Layout()
    """The flags that an appended feed is read with."""

    @model_validator(mode="after")
    def _holds_no_credential(self) -> Self:
        if not is_public(self.address):
            raise ValueError("`address` may hold a credential, so give it as env:VARIABLE")
        return self
