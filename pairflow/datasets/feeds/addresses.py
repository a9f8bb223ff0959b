"""Tells an address from a file, and keeps its credentials out of the project and of messages."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pipeline.core.errors import UserError
from pipeline.readers.feeds import FILE_SCHEMES, INDIRECT, is_public


def is_address(given: str) -> bool:
    return given.startswith(INDIRECT) or bool(re.match(r"[A-Za-z][\w+.-]*://", given))


def resolved(root: Path, address: str) -> str:
    """Gives the address that `env:` or `block:` stands for."""
    kind, _, name = address.partition(":")
    if not address.startswith(INDIRECT):
        return address
    value = os.environ.get(name, "") if kind == "env" else _secret(root, name)
    if not is_address(value := value.strip()) or value.startswith(INDIRECT):
        holder = "variable" if kind == "env" else "block"
        raise UserError(f"The {holder} {name} must hold an address, such as postgresql://HOST/DB.")
    return value


def _secret(root: Path, name: str) -> str:
    from flows.server import configure, prefect_server

    configure(root)
    from prefect.blocks.system import Secret

    with prefect_server(root):
        try:
            block = Secret.load(name.removeprefix("secret/"), _sync=True)  # type: ignore[call-arg]
        except ValueError:
            raise UserError(
                f"Prefect has no Secret block {name}. Save the address as one."
            ) from None
    assert isinstance(block, Secret)
    return str(block.get())


def storable(address: str) -> str:
    """Gives the form for params.yaml, with no password, and with a SQLite file's full path."""
    scheme, _, rest = address.partition("://")
    if scheme.startswith("sqlite") and rest.startswith("/"):  # a night works in another folder
        address = f"{scheme}:///{Path(rest[1:]).resolve()}"
    elif scheme not in FILE_SCHEMES and "@" in rest:
        login, _, place = rest.rpartition("@")
        address = f"{scheme}://{login.partition(':')[0]}@{place}"
    if not is_public(address):
        raise UserError(
            "That address may hold a credential, and pairflow stores none. Put the address in a "
            "variable and give env:VARIABLE, or in a Prefect Secret and give block:NAME."
        )
    return address


def without_secrets(message: str, address: str) -> str:
    """Masks what a library's error may repeat of an address."""
    rest = address.partition("://")[2]
    login = rest.rpartition("@")[0]
    secrets = [login.partition(":")[2]]
    if address.startswith(FILE_SCHEMES):  # whose path may be the secret, as in a shared link
        parts = urlsplit(address)
        secrets += [address, login, parts.path[1:]]
    secrets += [value for _, value in parse_qsl(rest.partition("?")[2]) if len(value) > 5]
    spellings = {spelt for text in secrets for spelt in (text, unquote(text), quote(text))}
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        message = message.replace(secret, "…")
    return " ".join(message.split())
