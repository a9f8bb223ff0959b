"""This reads HTML as the text that a person sees, with its links and its headings."""

import re
from html.parser import HTMLParser

from pipeline.readers.sources.limits import DEPTH
from pipeline.readers.table.formats.pages import LOWEST, Page, Section

_ADDRESS = re.compile(r"https?:|mailto:|tel:|/", re.I)
_HEADINGS = {f"h{n}": n for n in range(1, 7)} | dict.fromkeys(["summary", "dt"], LOWEST)
_LINES = "p div br ul ol li table tr dd dl main section article details pre blockquote hr"
_MARKUP = {"p", "div", "a", "b", "i", "li", "ol", "ul", "span", "strong", "em", "table"}
_BLOCKS = {*_LINES.split(), *_HEADINGS}
_VOID_TAGS = "area base br col embed hr img input link meta source wbr"
_VOID = {*_VOID_TAGS.split()}
_SELF_ENDING = {"p", "li", "dt", "dd", "td", "th", "tr"}
_UNSEEN = {"script", "style", "title", "nav", "footer", "svg", "template", "noscript"}
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_FOLDED = re.compile(r"accordion|collaps|answer|panel|region|faq|until-found", re.I)

Attributes = dict[str, str]


def text_if_html(cell: str) -> str | None:
    """Gives the text of HTML, which a usual end tag or a <br> tells from a mere mention of tags."""
    reader = _Reader(cell) if "<" in cell else None
    return _joined([text for text, _ in reader.parts]) if reader and reader.is_marked_up else None


def as_text(html: str) -> str:
    return _joined([text for text, _ in _Reader(html).parts])


def read_html(html: str) -> tuple[Page, list[str]]:
    """Reads a page's main content, and the JSON that it holds for search engines."""
    reader, sections = _Reader(html), [(0, list[str](), list[str]())]
    content = reader.regions.get("main") or reader.regions.get("article")
    parts = [part for start, end in content or () for part in reader.parts[start:end]]
    previous = None
    for text, heading in parts or reader.parts:
        if heading and heading != previous:
            sections.append((heading[0], [], []))
        _, title, body = sections[-1]
        (title if heading else body).append(text)
        previous = heading
    listed = [
        Section(number, level, " ".join(_joined(title).split()), _joined(body))
        for number, (level, title, body) in enumerate(sections)
    ]
    return Page(" ".join(reader.title.split()), listed, reader.fields), reader.linked_data


def _joined(parts: list[str]) -> str:
    lines = (" ".join(line.split()) for line in "".join(parts).split("\n"))
    return re.sub(r"(?m)^-\n", "- ", "\n".join(filter(None, lines)))


def _is_unseen(tag: str, attributes: Attributes) -> bool:
    """Says whether an element is not shown. An answer that a click unfolds counts as shown."""
    if tag in _UNSEEN or attributes.get("role") in ("navigation", "banner", "contentinfo"):
        return True
    hidden = "hidden" in attributes or _HIDING.search(attributes.get("style", ""))
    marks = " ".join(attributes.get(name, "") for name in ("class", "id", "role", "hidden"))
    folded = _FOLDED.search(marks) or "aria-labelledby" in attributes
    return bool(hidden and not folded) or "headerlink" in marks or "hash-link" in marks


class _Reader(HTMLParser):
    """This collects in `parts` each text that is seen, with its heading's level and place."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.parts: list[tuple[str, tuple[int, int] | None]] = []
        self.regions: dict[str, list[tuple[int, int]]] = {}
        self.title, self.fields, self.linked_data = "", dict[str, str](), list[str]()
        self._open: list[tuple[str, Attributes, int, bool]] = [("", {}, 0, False)]
        self._heading: tuple[int, int] | None = None
        self.is_marked_up = False
        # The parser would search to the end again for each tag or comment that never closes.
        whole, bracket, rest = html.rpartition(">")
        self.feed(whole + bracket + rest.replace("<", "&lt;"))
        self.close()
        while len(self._open) > 1:
            self._close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self.is_marked_up |= tag == "br" and not attrs
        if tag == "link" and attributes.get("rel") == "canonical":
            self.fields["url"] = attributes.get("href", "")
        elif tag == "meta" and attributes.get("property") == "og:url":
            self.fields.setdefault("url", attributes.get("content", ""))
        if self._open[-1][0] in _SELF_ENDING & {tag} or (tag, self._open[-1][0]) == ("dd", "dt"):
            self._close()
        if tag not in _VOID and len(self._open) < 5 * DEPTH:
            of_the_site = tag in ("header", "aside") and self._open[-1][0] == "body"
            unseen = self._open[-1][3] or of_the_site or _is_unseen(tag, attributes)
            self._open.append((tag, attributes, len(self.parts), unseen))
            if tag in _HEADINGS and not (unseen or self._heading):
                self._heading = _HEADINGS[tag], len(self.parts)
        self._write(
            "\n- " if tag == "li" else "\n" if tag in _BLOCKS else " " * (tag in ("td", "th"))
        )

    def handle_endtag(self, tag: str) -> None:
        self.is_marked_up |= tag in _MARKUP or _HEADINGS.get(tag, LOWEST) < LOWEST
        if tag in (opened[0] for opened in self._open):
            while self._close() != tag:
                pass

    def handle_data(self, data: str) -> None:
        tag, attributes, *_ = self._open[-1]
        if tag == "title" and not self._open[-2][3]:
            self.title += data
        elif tag == "script" and "ld+json" in attributes.get("type", ""):
            self.linked_data.append(data)
        self._write(re.sub(r"\s+", " ", data))

    def _write(self, text: str) -> None:
        if text and not self._open[-1][3]:
            self.parts.append((text, self._heading))

    def _close(self) -> str:
        tag, attributes, start, _ = self._open[-1]
        link = attributes.get("href", "") if tag == "a" and not self._heading else ""
        if _ADDRESS.match(link) and "".join(t for t, _ in self.parts[start:]).strip() not in link:
            self._write(f" ({link})")
        self._write("\n" * (tag in _BLOCKS))
        self._open.pop()
        if tag in _HEADINGS and self._heading == (_HEADINGS[tag], start):
            self._heading = None
        region = "main" if attributes.get("role") == "main" else tag
        if region in ("main", "article"):
            spans = self.regions.setdefault(region, [])
            while spans and spans[-1][0] >= start:  # those inside it
                spans.pop()
            spans.append((start, len(self.parts)))
        return tag
