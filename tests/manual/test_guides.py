"""Follows the README and each guide, in one shell and in a folder that stands for the checkout.

| Block  | Is                                                                                |
|--------|-----------------------------------------------------------------------------------|
| `sh`   | Run. Each command must succeed                                                    |
| `text` | What the block before it prints, on stdout and stderr. `...` stands for any text  |
| Others | Saved, under the name in the comment on their first line                          |

A block under the line `<!-- not run: REASON -->` is left out.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess

import pytest

from tests.manual.pages import GUIDES, README, blocks, name_of
from tests.program import ROOT


def matches(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r" *\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


def as_commands(block):
    if block.language == "sh":
        return block.text
    name = re.match(r"(?:#|//) (\S+\.\w+)\n", block.text)
    assert name, f"{block.place}: this block is no command, output or named file"
    return f"printf %s {shlex.quote(block.text)} > {name[1]}\n"


def run_shell(script, folder):
    """Also stops what the script has left in the background."""
    with subprocess.Popen(
        ["bash", "-e", "-c", script], cwd=folder, stdin=subprocess.DEVNULL, start_new_session=True
    ) as shell:
        try:
            return shell.wait(timeout=600)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "npuforge"
    (folder / "build").mkdir(parents=True)
    for name in ("build/release", "docs", "examples"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "dev").write_text(f'#!/bin/sh\nexec {shlex.quote(str(ROOT / "dev"))} "$@"\n')
    (folder / "dev").chmod(0o755)
    return folder


@pytest.mark.parametrize("page", [README, *GUIDES], ids=name_of)
def test_commands_print_what_the_page_shows(page, checkout, tmp_path, monkeypatch):
    # The page has to set what it needs.
    for variable in ("PYTHONPATH", "NPUFORGE_DEVICE", "NPUFORGE_TARGET", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(variable, raising=False)
    script, logs, shown = "", [], []
    for block in blocks(page):
        if block.runs and block.language == "text":
            shown.append((block, logs[-1][1]))
        elif block.runs:
            log = tmp_path / f"{len(logs)}.log"
            logs.append((block, log))
            script += f"exec > {shlex.quote(str(log))} 2>&1\n{as_commands(block)}"
    assert shown

    if run_shell(script, checkout) != 0:
        block, log = [(block, log) for block, log in logs if log.exists()][-1]
        pytest.fail(f"{block.place} failed:\n{block.text}\n{log.read_text()}", pytrace=False)
    stale = [
        f"{block.place} shows:\n{block.text}\nbut the commands print:\n{log.read_text()}"
        for block, log in shown
        if not matches(block.text, log.read_text())
    ]
    if stale:
        pytest.fail("\n".join(stale), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("one 1.5\ntwo\n", True),
        ("one ...\n...\ntwo\n...\n", True),
        ("...\ntwo\n", True),
        ("one 1.5\n", False),
        ("two\n", False),
        ("one 1.6\n...\n", False),
        ("one ...\n", False),
        ("...\ntwo\none 1.5\n", False),
    ],
)
def test_only_dots_stand_for_other_text(shown, expected):
    assert matches(shown, "one 1.5\ntwo\n") == expected
