"""Reads the Markdown of the manual."""

import re
from dataclasses import dataclass

from tests.program import ROOT

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]

_FENCED = re.compile(
    r"^(?P<mark><!-- not run: .+? -->\n)?```(?P<language>\w*)\n(?P<text>(?s:.*?))^```$",
    re.MULTILINE,
)


@dataclass
class Block:
    place: str
    language: str
    text: str
    runs: bool


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    source = page.read_text()
    for match in _FENCED.finditer(source):
        line = source.count("\n", 0, match.start("text"))
        yield Block(f"{name_of(page)}:{line}", match["language"], match["text"], not match["mark"])


def prose(page):
    return _FENCED.sub("", page.read_text())


def links(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    return re.findall(r"\]\(([^)\s]+)\)", without_code)


def anchors(page):
    """Those that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
