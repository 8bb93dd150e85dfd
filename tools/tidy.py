"""Runs clang-tidy on every source of a build, skipping those that passed with the same content.

A verdict depends on the source, the headers that it includes, its flags, the checks and clang-tidy
itself. The hash of all those names an empty file in the cache once the source has passed. The
checkout's own path is left out, so clones share one cache.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def content_hash(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def includes_by_source(build: Path) -> dict[Path, list[Path]]:
    """What the compiler read for each source. Ninja lists the source itself first."""
    records = output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n")
    files = [[build / line.strip() for line in record.splitlines()[1:]] for record in records]
    return {read[0].resolve(): read for read in files if read}


def write_plain_commands(build: Path, folder: Path) -> list[dict[str, str]]:
    """The commands for our own sources, without the precompiled headers that only GCC can read."""
    entries = [
        entry | {"command": re.sub(r" -Winvalid-pch -include \S+", "", entry["command"])}
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not Path(entry["file"]).is_relative_to(build.resolve())
    ]
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    return entries


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("cache", type=Path)
    parser.add_argument("only", nargs="?", default="", help="only sources whose path has this text")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    includes = includes_by_source(arguments.build)
    version = output_of(CLANG_TIDY, "--version").splitlines()[0].encode()
    checks = version + content_hash(ROOT / ".clang-tidy")

    commands = arguments.build / "tidy"
    entries = write_plain_commands(arguments.build, commands)

    def passes(entry: dict[str, str]) -> bool:
        source = Path(entry["file"]).resolve()
        key = hashlib.sha256(checks + entry["command"].replace(str(ROOT), "").encode())
        for path in includes[source]:
            key.update(content_hash(path))
        verdict = arguments.cache / key.hexdigest()
        if verdict.exists():
            return True
        # On GoogleTest's macros the path-sensitive analyser takes longer than all other checks.
        is_test = source.is_relative_to(ROOT / "tests") or source.name.endswith("_test.cc")
        fewer = ["--checks=-clang-analyzer-*"] if is_test else []
        command = [CLANG_TIDY, "--quiet", *fewer, "-p", commands, source]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        verdict.touch()
        return True

    chosen = [entry for entry in entries if arguments.only in entry["file"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, chosen)).count(False)
    print(f"clang-tidy: {failures} of {len(chosen)} sources have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
