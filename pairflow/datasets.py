"""The datasets that a project holds, its own and the derived ones."""

from typing import Any

from pipeline.core.params import look_up


def dataset_names(params: dict[str, Any]) -> list[str]:
    """Each is a file of data/pairs/."""
    return [
        *look_up(params, "datasets"),
        *look_up(params, "three_class"),
        *(f"{run}_mined" for run in params.get("faqs") or ()),
        *(f"{run}_scored" for run in params.get("teachers") or ()),
    ]
