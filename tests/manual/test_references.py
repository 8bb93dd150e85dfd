"""What the manual's pages refer to exists: pages, headings, files, commands and options."""

import re
import shlex
import subprocess

import pytest

from tests.manual.pages import PAGES, README, anchors, blocks, links, name_of, prose
from tests.program import ROOT


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {ROOT / link.partition("#")[0] for link in links(README)} == {README}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_named_files_exist(page):
    folders = "bench|cmake|examples|include/npuforge|python|src|tests|tools"
    for path in re.findall(rf"`((?:{folders})/[\w./*-]*)`", prose(page)):
        assert any(ROOT.glob(path)), path


def test_dev_has_the_named_commands():
    usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
    commands = ["help", *re.findall(r"^  ([a-z-]+)", usage, re.MULTILINE)]
    for page in PAGES:
        for command, word in re.findall(r"\./dev ([a-z-]+)(?: ([a-z_]\w+))?", page.read_text()):
            assert command in commands, name_of(page)
            if command == "bench" and word:
                assert (ROOT / f"bench/{word}.py").is_file(), name_of(page)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_command_lines_parse(npuforge, page):
    for block in blocks(page):
        lines = block.text.replace("\\\n", " ")
        for line in re.findall(r"^(?:\$ )?npuforge ([^|&<>\n]+)", lines, re.MULTILINE):
            # Their files do not exist here, but only a wrong command line points to the help.
            process = npuforge.start(*shlex.split(line, comments=True))
            assert "see --help" not in process.stderr, block.place
