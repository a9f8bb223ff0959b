"""Tells the hub's faults from this machine's, and which are worth another try."""

import errno
from pathlib import Path

from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError

from pipeline.core.errors import PassingError, UserError

# The base class of its HTTP library, which is another package in each major version of the client.
_HTTP_ERROR: type[Exception] = HfHubHTTPError.__bases__[0]
REQUEST_FAULTS = (OSError, _HTTP_ERROR)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_REFUSED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, *_NO_ROOM)


def may_pass(error: BaseException | None) -> bool:
    """Says whether a retry may help: after a lost connection or a busy server, but no refusal."""
    if error is None:
        return False
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    return isinstance(error, ConnectionError | TimeoutError | _HTTP_ERROR) or may_pass(
        error.__cause__
    )


def unwritable_cache(name: str, error: BaseException | None) -> UserError | None:
    """Finds the file system's refusal behind a download's error, which libraries wrap."""
    if error is None or Path(name).is_dir():
        return None
    # A firewall's refusal has the same numbers, and names no file.
    if isinstance(error, OSError) and error.errno in (_REFUSED if error.filename else _NO_ROOM):
        return UserError(
            f"Cannot write {name} to the cache in {constants.HF_HUB_CACHE} ({error.strerror}). "
            "Set HF_HOME to a folder that you can write to."
        )
    return unwritable_cache(name, error.__cause__ or error.__context__)


def unreachable(name: str) -> UserError:
    if constants.HF_HUB_OFFLINE:
        return UserError(f"{name} is not whole in the cache, and HF_HUB_OFFLINE is set. Unset it.")
    return PassingError(
        f"Cannot reach Hugging Face for {name}. Check the connection, or save the model to a "
        "folder and give that as `path`."
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
