"""Reading params as DVC reads them, and validating them against typed models."""

from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pipeline.core.conflicts import require_no_markers
from pipeline.core.errors import UserError

T = TypeVar("T")

NONE = "pipeline/none"
"""Stands for a path that params.yaml leaves out, since DVC's templates have no conditionals."""
UNUSED = "pipeline/unused"
"""Holds a placeholder for each feature that a run may do without. DVC notices a new dependency but
not a dropped one, so with one placeholder for all it could miss that a feature was unwired."""

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_-]*$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Count = Annotated[int, Field(ge=1)]
Rate = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Params(BaseModel):
    """Base of every section of params.yaml: an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parse_yaml(text: str | bytes, name: str) -> dict[str, Any]:
    """Parses YAML 1.2, in which `1e-5` is a number and `no` is text."""
    try:
        content = deepcopy(_parsed(text))
    except YAMLError as error:
        require_no_markers(text.encode() if isinstance(text, str) else text, name)
        raise UserError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise UserError(f"{name} must hold a mapping of names to values.")
    return content


@lru_cache(32)
def _parsed(text: str | bytes) -> Any:
    """Parsing is slow, and libyaml is no way out: it refuses `{files: [md5:…]}`."""
    return YAML(typ="safe", pure=True).load(text)


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"{path} is missing. Run this in the top folder of a pairflow project.")
    return parse_yaml(path.read_bytes(), str(path))


def look_up(params: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        if not isinstance(params, dict) or key not in params:
            raise UserError(f"params.yaml has no `{dotted}`. Add it; the presets show examples.")
        params = params[key]
    return params


def validate(schema: type[T], value: Any, where: str) -> T:
    """Checks `value`, which stands at the dotted path `where` in params.yaml."""
    try:
        return TypeAdapter(schema).validate_python(value)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            path = ".".join([where, *map(str, fault["loc"])])
            unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
            reason = "unknown key" if unknown else fault["msg"].removeprefix("Value error, ")
            faults.append(f"{path}: {reason}")
        raise UserError(f"params.yaml: {'; '.join(faults)}") from None
