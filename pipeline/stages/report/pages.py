"""The templates. Whatever they are given stays text."""

import re
from pathlib import Path
from typing import Any

import jinja2

HISTORY = ("<!-- history -->", "<!-- /history -->")
"""Between these marks `pairflow report` puts what it reads from git, which no stage may."""
PRODUCTION_MARK = "<!-- production -->"


def as_markdown(text: str) -> str:
    """Escapes a text from a user's file, so that it stays text."""
    return re.sub(r"[\\`*|<>&]|\](?=[(\[])|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def render(template: str, **content: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals |= {"zip": zip}
    pages.filters["markdown"] = as_markdown
    return pages.get_template(template).render(content)
