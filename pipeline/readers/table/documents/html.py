"""HTML as the text that a reader sees, with its links."""

import re
from html import unescape

_MARKUP = re.compile(r"</(p|div|a|b|i|li|[ou]l|span|strong|em|h[1-6]|table)>|<br\s*/?>", re.I)
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]*)\b([^<>]*)>|<[!?][^<>]*>")
_LINK = re.compile(r"""\bhref\s*=\s*["']?((?:https?:|mailto:|tel:|/)[^"'\s]*)""", re.I)
_BLOCKS = {
    *[
        "p",
        "div",
        "br",
        "ul",
        "ol",
        "table",
        "tr",
        "dd",
        "dl",
        "section",
        "article",
        "details",
        "pre",
        "blockquote",
        "hr",
    ]
}
_UNSEEN = {"script", "style", "title", "nav", "footer", "svg", "template"}
_HEADINGS = {f"h{n}": n for n in range(1, 7)} | {"summary": 6, "dt": 6}


def is_html(text: str) -> bool:
    return bool(_MARKUP.search(text))


def as_text(html: str, headings: bool = False) -> str:
    """With `headings`, those are marked as in Markdown. It takes time in step with the length."""
    parts, end, hidden, link, opened = list[str](), 0, "", "", 0
    for tag in _TAG.finditer(html):
        if not hidden:
            parts.append(re.sub(r"\s+", " ", unescape(html[end : tag.start()])))
        end, closing, name = tag.end(), bool(tag[1]), (tag[2] or "").lower()
        if hidden or name in _UNSEEN:
            hidden = "" if closing and name == hidden else hidden or ("" if closing else name)
        elif name == "a" and not closing:
            link, opened = unescape(found[1]) if (found := _LINK.search(tag[3])) else "", len(parts)
        elif name == "a":
            parts += [f" ({link})"] * bool(link and "".join(parts[opened:]).strip() not in link)
            link = ""
        elif name in _HEADINGS:
            parts.append("\n" + f"{'#' * _HEADINGS[name]} " * (headings and not closing))
        elif name in _BLOCKS or name in ("li", "td", "th"):
            parts.append(
                " " if name in ("td", "th") else "\n" + "- " * (name == "li" and not closing)
            )
    parts.append("" if hidden else re.sub(r"\s+", " ", unescape(html[end:])))
    lines = (" ".join(line.split()) for line in "".join(parts).split("\n"))
    return re.sub(r"(?m)^(-|#{1,6})\n", r"\1 ", "\n".join(filter(None, lines)))


def linked_data(html: str) -> list[str]:
    """Gives the JSON that a page holds for search engines, such as schema.org's FAQPage."""
    scripts = (part.partition(">") for part in re.split(r"(?i)<script\b", html)[1:])
    return [re.split(r"(?i)</script", rest)[0] for tag, _, rest in scripts if "ld+json" in tag]
