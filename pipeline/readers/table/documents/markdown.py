"""A page whose headings are questions; also QnA Maker's .qna, and intents with their examples."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pipeline.readers.sources.limits import require_nodes
from pipeline.readers.table.documents.html import as_text

_LOWEST = 7
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_AS_HEADING = re.compile(
    r"(?:[-*] )?\*\*(.{1,300}[?？])\*\*:?"
    r"|(?:\*\*)?(?:Q|Question|问)[0-9]*\s?[:：](?:\*\*)?(.{1,300})"
    r"|(?:<details>)?<summary>(.{1,500})</summary>"
)
_ANSWER_MARK = re.compile(r"^(\*\*)?(A|Answer|答)[0-9]*\s?[:：](\*\*)?\s*")
_FRONT = re.compile(r"---\n(.{0,5000}?)\n---\n", re.S)
_FENCES = ("```", "~~~")


@dataclass
class _Section:
    line: int
    level: int
    title: str
    body: list[str] = field(default_factory=list)

    @property
    def asks(self) -> bool:
        return self.title.endswith(("?", "？", "؟"))


def read_page(name: str, text: str) -> list[tuple[int, dict[str, Any]]]:
    """Gives the entries, each with its line."""
    require_nodes(name, text.count("\n"))
    front = _FRONT.match(text)
    title = re.search(r"(?m)^(?:title|question):\s*(.+)", front[1]) if front else None
    skipped = front[0].count("\n") if front else 0
    top, *sections = _sections(text.split("\n")[skipped:], skipped)
    top.title = title[1].strip("\"' ") if title else ""
    if any(one.title.startswith("? ") for one in sections):
        return [(one.line, _qna(one)) for one in sections if one.title.startswith("? ")]
    if sections and all(_examples(one) for one in sections if one.title.startswith("intent:")):
        intents = [one for one in sections if one.title.startswith("intent:")]
        if intents := sections if name.endswith(".lu") else intents:
            return [(s.line, _intent(s)) for s in intents if _examples(s)]
    return list(_entries([top, *sections] if top.title else sections))


def _sections(lines: list[str], skipped: int) -> list[_Section]:
    found, fenced = [_Section(1, 0, "")], False
    for number, line in enumerate(lines, skipped + 1):
        fenced ^= (bare := line.strip()).startswith(_FENCES) and bare.count("```") < 2
        body = found[-1].body
        if not fenced and (marked := _HEADING.fullmatch(line)):
            found.append(_Section(number, len(marked[1]), _plain(marked[2])))
        elif not fenced and (marked := _AS_HEADING.fullmatch(bare)):
            found.append(_Section(number, _LOWEST, _plain(marked[marked.lastindex or 0])))
        elif not fenced and re.fullmatch("={3,}|-{3,}", bare) and body and body[-1].strip():
            if len(body) == 1 or not body[-2].strip():
                found.append(_Section(number - 1, 1 + (bare[0] == "-"), _plain(body.pop())))
        elif fenced or bare not in ("<details>", "</details>"):
            body.append(line)
    return found


def _entries(sections: list[_Section]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The questions are the level with the most question marks. Lower ones belong to answers."""
    levels = Counter(one.level for one in sections if one.asks)
    levels = levels or Counter(one.level for one in sections if "".join(one.body).strip())
    level = max(levels, key=lambda one: (levels[one], -one), default=0)
    entries, topic, inside = list[tuple[_Section, str]](), "", False
    for one, following in zip(sections, [*sections[1:], None], strict=False):
        leaf = following is None or following.level <= one.level
        if one.level == level or (one.asks and (leaf or one.level > level) and one.level < _LOWEST):
            entries.append((one, topic))
            inside = True
        elif one.level < level:
            topic, inside = one.title if one.level > 1 else "", False
        elif inside:
            entries[-1][0].body += [one.title, *one.body]
    for one, topic in entries:
        answer = _ANSWER_MARK.sub("", "\n".join(one.body).strip().removesuffix("---").strip())
        yield one.line, {"question": one.title, "answer": answer, "section": topic}


def _plain(title: str) -> str:
    bare = as_text(title) if "</" in title else title
    bare = re.sub(r"\{#[^{}]*\}$", "", bare.strip()).strip("#* ")
    return re.sub(r"^(Q[0-9]*\s?[:：.]|[0-9]{1,3}[.)])\s+", "", bare).strip("* ")


def _examples(section: _Section) -> list[str]:
    return [line.strip()[1:].strip() for line in section.body if line.strip()[:2] in ("- ", "* ")]


def _intent(section: _Section) -> dict[str, Any]:
    return {"intent": section.title.removeprefix("intent:").strip(), "examples": _examples(section)}


def _qna(section: _Section) -> dict[str, Any]:
    fences = [n for n, line in enumerate(section.body) if line.strip().startswith("```")]
    start, end = (fences[0], fences[-1]) if fences else (len(section.body), 0)
    head = "\n".join(section.body[:start]).partition("**Filters:**")
    asked, filters = (_examples(_Section(0, 0, "", part.split("\n"))) for part in head[::2])
    fields = {a.strip(): b.strip() for a, _, b in (one.partition("=") for one in filters)}
    answer = "\n".join(line.strip() for line in section.body[start + 1 : end])
    return fields | {"questions": [section.title[2:].strip(), *asked], "answer": answer}
