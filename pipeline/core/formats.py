"""Every artifact says what it is and which version of its format it follows."""

import json
import shlex
from pathlib import Path
from typing import Any

from pipeline.core.conflicts import require_merged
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
        require_merged(path)
        raise damaged(path, str(error)) from None


def damaged(path: Path, how: str) -> UserError:
    """Says how to restore this one file. A bare `dvc checkout --force` would revert sources too."""
    advice = f"`dvc checkout --force {shlex.quote(str(path))}` restores it"
    if path.match("runs/*/metrics.json") or path.match("runs/labeler.json"):
        advice = "`dvc repro` writes it again, and `git restore` brings the committed one back"
    elif path.match("results/*.json"):
        advice = "`git restore` brings the committed one back"
    elif path.name == "pairflow.json":
        advice = "Copy or export the model again"
    return UserError(f"{path} is damaged ({how}). {advice}.")


def require(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} is missing. `dvc repro` builds it, and `dvc pull` fetches it.")
    return path
