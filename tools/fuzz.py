"""Runs libFuzzer programs, and prints what each covered and found.

Each `tests/fuzz/*/seeds.py` has `SEEDS`, which maps a fuzzer's name to a function that writes its
first inputs into a folder. A fuzzer's corpus, log and findings stay in its folder of the cache, so
a later run goes on from there. To see a finding again, give its file to the fuzzer's program.
"""

import argparse
import importlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The sanitizers make the code some ten times slower, and hold freed memory back.
LIMITS = ["-timeout=20", "-rss_limit_mb=3072", "-malloc_limit_mb=1024"]
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=8",
    "ASAN_SYMBOLIZER_PATH": "/usr/lib/llvm-22/bin/llvm-symbolizer",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}

Seeder = Callable[[Path], None]


@dataclass
class Outcome:
    name: str
    processor_seconds: float
    log: str
    failed: bool

    def last(self, pattern: str) -> str:
        found: list[str] = re.findall(pattern, self.log)
        return found[-1] if found else "0"

    def row(self) -> str:
        inputs = int(self.last(r"number_of_executed_units: *(\d+)"))
        edges = int(self.last(r" cov: (\d+)"))
        result = self.last(r"Test unit written to (.*)") if self.failed else "nothing"
        return f"| {self.name} | {self.processor_seconds:.0f} | {inputs:,} | {edges:,} | {result} |"


def seeders() -> dict[str, Seeder]:
    found: dict[str, Seeder] = {}
    for file in sorted(ROOT.glob("tests/fuzz/*/seeds.py")):
        found |= importlib.import_module(f"tests.fuzz.{file.parent.name}.seeds").SEEDS
    return found


def fuzz(program: Path, seed: Seeder, home: Path, seconds: int) -> Outcome:
    corpus, log = home / "corpus", home / "log.txt"
    corpus.mkdir(parents=True, exist_ok=True)
    # On a disk, fuzzers that write files would spend most of their time waiting for it.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as temporary, log.open("w") as output:
        seeds = Path(temporary) / "seeds"
        seeds.mkdir()
        seed(seeds)
        length = f"-max_total_time={seconds}" if seconds else "-runs=0"
        words = sorted(ROOT.glob(f"tests/fuzz/*/{program.name}.dict"))
        options = [length, *LIMITS, "-print_final_stats=1", f"-artifact_prefix={home}/"]
        process = subprocess.Popen(
            [program, *options, *(f"-dict={file}" for file in words), corpus, seeds],
            stdout=output,
            stderr=output,
            env=os.environ | SANITIZER_OPTIONS | {"TMPDIR": temporary},
        )
        _, status, usage = os.wait4(process.pid, 0)
    text = log.read_text(errors="replace")
    return Outcome(program.name, usage.ru_utime + usage.ru_stime, text, status != 0)


def main() -> int:
    known = seeders()
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; all by default")
    parser.add_argument(
        "--seconds", type=int, default=300, help="for each; 0 only replays the seeds and the corpus"
    )
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - known.keys()):
        parser.error(f"no fuzzer is named {', '.join(unknown)}; there are {', '.join(known)}")

    def run(name: str) -> Outcome:
        home = arguments.cache / name
        return fuzz(arguments.programs / name, known[name], home, arguments.seconds)

    print("| Fuzzer | Processor seconds | Inputs | Edges | Found |")
    print("| --- | ---: | ---: | ---: | --- |", flush=True)
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for outcome in pool.map(run, arguments.names or known):
            print(outcome.row(), flush=True)
            if outcome.failed:
                print(*outcome.log.splitlines()[-60:], sep="\n", file=sys.stderr)
                failed = True
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
