"""This parses the syntax that LUIS's .lu and QnA Maker's .qna files share. It is not Markdown."""

import re
from collections.abc import Iterable

REFERENCE = re.compile(r"\[[^][]*\]\([^()]*[./#][^()]*\)")
_BULLET = re.compile(r"[-+*](?![-*])\s*(\S.*)")


def sections(text: str) -> list[tuple[int, str, list[str]]]:
    """Gives each heading with its line and its text, less comments. A definition has none."""
    parts, fenced = [(1, "", list[str]())], False
    for number, line in enumerate(text.split("\n"), 1):
        bare = line.strip()
        if fenced or bare.startswith("```"):
            fenced ^= bare.count("```") % 2 == 1
            parts[-1][2].append(line)
        elif bare.startswith("#"):
            parts.append((number, bare.lstrip("#").strip(), []))
        elif bare.startswith(("@", "$")):
            parts.append((number, "", []))
        elif not bare.startswith(">"):
            parts[-1][2].append(line)
    return parts


def bullets(lines: Iterable[str]) -> list[str]:
    return [match[1] for line in lines if (match := _BULLET.fullmatch(line.strip()))]
