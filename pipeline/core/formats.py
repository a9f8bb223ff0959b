"""Every artifact says what it is and which version of its format it follows."""

import json
from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError


def stamped(kind: str, content: dict[str, Any], version: int = 1) -> dict[str, Any]:
    return {"format": f"pairflow/{kind}", "version": version, **content}


def checked(content: Any, kind: str, origin: object, newest: int = 1) -> dict[str, Any]:
    if not isinstance(content, dict) or content.get("format") != f"pairflow/{kind}":
        raise UserError(f"{origin} is not a pairflow {kind} file.")
    if content["version"] > newest:
        raise UserError(
            f"{origin} has format version {content['version']}, and this pairflow reads up to "
            f"{newest}. Upgrade pairflow."
        )
    return content


def write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(require(path).read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). `dvc checkout` restores it.") from None


def require(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} is missing. `dvc repro` builds it, and `dvc pull` fetches it.")
    return path
