"""Failures that are told in a line or two, with no traceback."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

PASSING_FAULT = 75  # EX_TEMPFAIL in sysexits.h
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_NO_ROOM += ["database or disk is full", "disk I/O error"]  # SQLite's words, from DVC's index
_NO_ROOM += ["File size limit exceeded", "Out of diskspace"]  # a signal's name, and git's words


class UserError(Exception):
    """Bad input or set-up. The message names the cause and the fix."""

    exit_code = 1


class PassingError(UserError):
    """A fault that may be gone on the next try, such as a lost connection."""

    exit_code = PASSING_FAULT


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns the failures that a user can cause into a message and an exit code."""
    try:
        yield
    except UserError as error:
        advice = (
            " Free some space, and run this again."
            if _no_room(error) and "Free some" not in str(error)
            else ""
        )
        print(f"error: {error}{advice}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    except ModuleNotFoundError as error:
        fix = "Activate the environment that pairflow is installed in with all its dependencies"
        if str(error.name).startswith(("pipeline.", "pairflow.")):
            fix = "Correct the import; pairflow/CHANGELOG.md lists the modules that have moved"
        raise SystemExit(f"error: {sys.executable} has no module '{error.name}'. {fix}.") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except Exception as error:
        if cause := _no_room(error):
            raise SystemExit(
                f"error: {cause}. Free some space and run this again; until then, "
                "`dvc checkout --force dvc.yaml` brings the last good results back."
            ) from None
        if isinstance(error, OSError):
            raise SystemExit(f"error: {error}") from None
        raise


def _no_room(error: BaseException | None) -> str | None:
    """Finds a full disk behind an error. Libraries wrap the system's in one of their own."""
    if error is None:
        return None
    said = next((text for text in _NO_ROOM if text in str(error)), None)
    return said or _no_room(error.__cause__ or error.__context__)
