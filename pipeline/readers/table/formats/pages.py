"""This turns a page's headings into a FAQ's entries, whether the page is Markdown or HTML."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

LOWEST = 7
"""A question that is no heading has this level: a line in bold, or a folded text's summary."""
_NUMBERING = re.compile(r"^(Q[0-9]*\s?[:：.]|[0-9]{1,3}[.)])\s+")
_ANSWER_MARK = re.compile(r"^(\*\*)?(A|Answer|答)[0-9]*\s?[:：](\*\*)?\s*")


@dataclass
class Section:
    line: int
    level: int
    title: str
    body: str

    @property
    def asks(self) -> bool:
        return self.title.endswith(("?", "？", "؟"))


@dataclass
class Page:
    title: str
    """This comes from the front matter or from `<title>`."""
    sections: list[Section]
    """The first has the level 0, and holds the text above every heading."""
    fields: dict[str, Any]


def entries_of(
    page: Page, name: str | None, passed_over: Counter[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each entry with its line. A page among others gives the `name` of its file.

    A section's question starts with the page's title, since "Limits" means nothing alone. Only on
    a single page whose headings are mostly questions does a heading stand by itself.
    """
    top, *sections = (replace(s, title=_NUMBERING.sub("", s.title)) for s in page.sections)
    top.title = page.title
    firsts = [section for section in sections if section.level == 1]
    if len(firsts) == 1 and firsts[0] is sections[0]:
        top = replace(sections.pop(0), level=0, body=f"{top.body}\n\n{firsts[0].body}".strip())
    top.title = top.title or re.sub(r"[-_]+", " ", name or "")
    entries = _entries(top, sections)
    repeats = Counter(section.title for section, _ in entries)
    asking = [section.asks for section, _ in entries if section is not top]
    lists_questions = not name and 2 * sum(asking) > len(asking)
    for section, topic in entries:
        answer = _ANSWER_MARK.sub("", section.body.strip().removesuffix("---").strip())
        alone = section.asks and repeats[section.title] == 1
        if section is top:
            path = [top.title] * (top.asks or not lists_questions)
            passed_over["introductions above the questions"] += not path
        elif lists_questions and repeats[section.title] == 1:
            path = [section.title]
        else:
            path = [top.title, "" if alone else topic, section.title]
        if question := ": ".join(filter(None, dict.fromkeys(path))):
            entry = {"question": question, "answer": answer, "section": topic}
            yield section.line, entry | page.fields


def _entries(top: Section, sections: list[Section]) -> list[tuple[Section, str]]:
    """Gives the sections that may be entries, each with the heading that it stands under.

    Their level is the one with the most question marks, or else the highest with text. Lower
    headings belong to the answers, and the text under a higher one is an entry of its own.
    """
    levels = Counter(section.level for section in (top, *sections) if section.asks)
    if not levels:
        levels.update(sorted(s.level for s in sections if s.body and s.level < LOWEST)[:1])
    level = max(levels, key=lambda candidate: (levels[candidate], -candidate), default=0)
    entries, above = [(top, "")], list[Section]()
    for section in sections:
        above = [outer for outer in above if outer.level < section.level]
        last = entries[-1][0]
        in_an_answer = section.level == LOWEST and last.asks and last.level < LOWEST
        if section.level <= level or (section.asks and not in_an_answer):
            entries.append((section, above[-1].title if above else ""))
            above += [section] * (section.level < level)
        else:
            last.body += f"\n\n{section.title}\n\n{section.body}"
    topics = {top.title, *(topic for _, topic in entries)}
    return [(s, topic) for s, topic in entries if s.body or (s.asks and s.title not in topics)]
