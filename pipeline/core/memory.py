"""Small results that one stage's process leaves for the next, so that it need not redo them."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")

_KEPT = 16  # of each kind


def remembered(kind: str, inputs: bytes, make: Callable[[], T]) -> T:
    """`inputs` is all that the result depends on. It is kept only if JSON holds it exactly."""
    if not Path("dvc.yaml").is_file():  # outside a project, there is no place for it
        return make()
    file = Path(".pairflow/memory", kind, hashlib.sha256(inputs).hexdigest())
    with suppress(FileNotFoundError, ValueError):
        return cast(T, json.loads(file.read_bytes()))
    made = make()
    if json.loads(text := json.dumps(made, default=str, skipkeys=True)) == made:
        file.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another stage may be tidying too
            for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
                old.unlink()
        (part := file.with_suffix(f".{os.getpid()}")).write_text(text)
        part.replace(file)
    return made
