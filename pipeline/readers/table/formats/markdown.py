"""This reads a page of Markdown as its front matter and its sections, which stay Markdown."""

import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from pipeline.core.errors import UserError
from pipeline.readers.fields import is_public
from pipeline.readers.sources.limits import require_nodes
from pipeline.readers.table.formats import yaml_text
from pipeline.readers.table.formats.html import as_text
from pipeline.readers.table.formats.pages import LOWEST, Page, Section
from pipeline.readers.table.publication import tells_of_publication

_FRONT = re.compile(r"(---|\+\+\+)[ \t]*\n(.{0,20000}?\n)??\1[ \t]*(\n|$)", re.S)
_MARKED_QUESTION = re.compile(r"(?:\*\*)?(?:Q|Question|问)[0-9]*\s?[:：](?:\*\*)?(.{1,300})")
_LONGEST_QUESTION = 600  # characters, with its markup
_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z)", re.S)
"""This finds the comments of HTML and MDX, even unclosed ones, which CommonMark would show."""
_FOLDS = (["details"], ["/details"])
_TAGS = ("category", "categories", "tags", "topic", "product", "language", "lang", "locale")
_BLOCKS, _INLINE = MarkdownIt("commonmark").disable("inline"), MarkdownIt("commonmark")


def read_markdown(name: str, text: str) -> Page:
    require_nodes(name, text.count("\n"))
    about, text = _front_matter(name, text)
    tokens, lines, code = _BLOCKS.parse(text), text.split("\n"), set[int]()
    for token, (start, end) in ((token, token.map) for token in tokens if token.map):
        if token.type in ("fence", "code_block"):
            code.update(range(start, end))
        elif token.type in ("inline", "html_block"):
            lines[start:end] = _without_comments("\n".join(lines[start:end])).split("\n")
    headings, underlines = dict[int, tuple[int, str]](), set[int]()
    for start, end, level, title in _headings(tokens):
        headings[start] = level, title
        underlines.update(range(start + 1, end))
    parts = [(1, 0, "", list[str]())]
    for number, line in enumerate(lines):
        if number in headings:
            parts.append((number + 1, *headings[number], []))
        elif number not in code and (question := _question_in(line.strip())):
            parts.append((number + 1, LOWEST, question, []))
        elif number in code or not (number in underlines or _markup_of(line.strip()) in _FOLDS):
            parts[-1][3].append(line)
    sections = [
        Section(n, level, _plain(t), "\n".join(body).strip()) for n, level, t, body in parts
    ]
    fields = {
        key: value
        for key, value in about.items()
        if key in _TAGS
        or tells_of_publication(key)
        or (type(value) is str and is_public(key, [value], ()))
    }
    return Page(str(about.get("title") or about.get("question") or ""), sections, fields)


def _front_matter(name: str, text: str) -> tuple[dict[str, Any], str]:
    """Takes off the YAML or TOML above a page. The other lines keep their numbers."""
    if not (front := _FRONT.match(text)):
        return {}, text
    settings = f"\n{front[2] or ''}"
    try:
        about = yaml_text.parse(name, settings) if front[1] == "---" else tomllib.loads(settings)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{name} has malformed front matter: {error}.") from None
    if not isinstance(about, dict):
        return {}, text
    return about, "\n" * front[0].count("\n") + text[front.end() :]


def _headings(tokens: list[Token]) -> Iterator[tuple[int, int, int, str]]:
    """Yields each heading's lines, level and text. A rule below a paragraph makes no heading."""
    for token, inline in pairwise(tokens):
        if token.type == "heading_open" and token.map and not token.level:
            start, end = token.map
            if end - start <= 2:
                yield start, end, int(token.tag[1]), _without_comments(inline.content)


def _question_in(line: str) -> str | None:
    """Finds a question that is no heading: a line in bold, a `Q:`, or a folded text's summary."""
    bold = line.removeprefix("- ").removeprefix("* ").removesuffix(":")
    if bold.endswith(("?**", "？**")):
        markup = _markup_of(bold)
        if markup[:1] == ["strong_open"] and "strong_close" not in markup[:-1]:
            return bold[2:-2]
    markup = _markup_of(line) if line.endswith("</summary>") else []
    for tags in (["summary"], ["details", "summary"]):
        if markup[: len(tags)] == tags:
            return line.split(">", len(tags))[-1].removesuffix("</summary>")
    return marked[1] if (marked := _MARKED_QUESTION.fullmatch(line)) else None


def _markup_of(line: str) -> list[str]:
    """Names the parts of a short line that starts with markup: by HTML tag, or else by kind."""
    if not line.startswith(("<", "**")) or len(line) > _LONGEST_QUESTION:
        return []
    tokens = _INLINE.parseInline(line)[0].children or ()
    return [
        token.content.strip("<>").split()[0] if token.type == "html_inline" else token.type
        for token in tokens
        if token.type != "text" or token.content.strip()
    ]


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)


def _plain(title: str) -> str:
    bare = as_text(title) if "</" in title else title
    return re.sub(r"\{#[^{}]*\}$", "", bare.strip()).strip("* ")
