"""Runs Arm's TOSA conformance suite on our tosa_reference_model.

Verdicts are kept for as long as the program stays the same, so a run that was stopped goes on where
it was. Exits with 1 unless every test passes.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from tools.conformance import arm, judge, suite

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "npuforge/conformance"


@dataclass
class Verdict:
    test: str
    negative: bool
    needs: str  # the extensions, or else the profiles
    failure: str | None


def run_test(arguments: argparse.Namespace, test: Path) -> Verdict:
    description = json.loads((test / "desc.json").read_text())
    requirements = description["test_requirements"]
    needs = requirements.get("extensions_required") or requirements["profiles_supported"]
    failure = judge.judge(arguments.program, test, arguments.precise)
    if not arguments.keep and not failure:
        shutil.rmtree(test / "expected", ignore_errors=True)
    return Verdict(test.name, description["expected_failure"], " ".join(sorted(needs)), failure)


def run_operator(arguments: argparse.Namespace, folder: Path, operator: str) -> list[Verdict]:
    """`folder` is where this program's verdicts are kept."""
    finished = folder / f"{operator}.jsonl"
    journal = finished if finished.exists() else finished.with_suffix(".partial")
    journal.touch()
    lines = journal.read_text().splitlines(keepends=True)
    verdicts = [Verdict(**json.loads(line)) for line in lines if line.endswith("\n")]
    if journal == finished:
        return verdicts

    shard = arguments.cache / operator
    if arguments.sample:
        tests = suite.sample(operator, shard, arguments.sample, arguments.seed)
    else:
        tests = suite.whole(operator, shard)
    done = {verdict.test for verdict in verdicts}
    with journal.open("w", buffering=1) as file:
        file.writelines(json.dumps(asdict(verdict)) + "\n" for verdict in verdicts)
        for test in tests:
            if test.name not in done:
                verdicts.append(run_test(arguments, test))
                file.write(json.dumps(asdict(verdicts[-1])) + "\n")
    journal.rename(finished)
    if not arguments.keep and not any(verdict.failure for verdict in verdicts):
        shutil.rmtree(shard)
    return verdicts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("operators", nargs="*", help="such as add or conv2d; default: all")
    parser.add_argument("--program", type=Path, default="build/release/compat/tosa_reference_model")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where tests and verdicts go")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="operators at a time")
    parser.add_argument("--sample", type=int, help="only so many small tests of each operator")
    parser.add_argument("--seed", type=int, default=1, help="chooses the sample")
    parser.add_argument(
        "--keep",
        action="store_true",
        help="keep the tests and Arm's results, so that the next program takes minutes",
    )
    parser.add_argument(
        "--precise",
        action="store_true",
        help="also hold our precise mode and bounds to those of Arm's model",
    )
    arguments = parser.parse_args()
    for unknown in set(arguments.operators) - set(arm.operators()):
        parser.error(f"there is no operator {unknown}; choose from {' '.join(arm.operators())}")
    if arguments.sample:
        arguments.cache /= f"sample-{arguments.sample}-{arguments.seed}"
    return arguments


def main() -> int:
    arguments = parse_arguments()
    program = arguments.program.read_bytes()
    name = hashlib.sha256(program).hexdigest()[:16] + ("-precise" if arguments.precise else "")
    folder = arguments.cache / "verdicts" / name
    folder.mkdir(parents=True, exist_ok=True)
    # A copy, so that a build during the run does not change what is judged.
    arguments.program = shutil.copy(arguments.program, folder / f"program-{os.getpid()}")

    verdicts: list[Verdict] = []
    operators = arguments.operators or list(arm.operators())
    with ProcessPoolExecutor(arguments.jobs) as pool:
        shards = pool.map(partial(run_operator, arguments, folder), operators)
        for operator, results in zip(operators, shards, strict=True):
            failed = [verdict for verdict in results if verdict.failure]
            print(f"{operator}: {len(results) - len(failed)} of {len(results)} pass", flush=True)
            for verdict in failed:
                print(f"  {verdict.test}:", *str(verdict.failure).split(), flush=True)
            verdicts += results
    arguments.program.unlink()

    passed = Counter(verdict.needs for verdict in verdicts if not verdict.failure)
    for needs, count in sorted(Counter(verdict.needs for verdict in verdicts).items()):
        print(f"{passed[needs]:6} of {count:6}  {needs}")
    negative = sum(verdict.negative for verdict in verdicts)
    print(f"{passed.total()} of {len(verdicts)} tests pass; {negative} of all are negative")
    return 0 if verdicts and passed.total() == len(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
