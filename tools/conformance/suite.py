"""Making Arm's tests for one operator."""

import json
import math
import random
import shutil
from pathlib import Path
from typing import Any

from tools.conformance import arm


def generate(operator: str, entry: dict[str, Any], folder: Path) -> list[Path]:
    """The folders of the tests that `entry` of Arm's configuration asks for, generated once."""
    tests = folder / "tests"
    if not tests.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "configuration.json").write_text(json.dumps({operator: entry}))
        # Inputs are made as each test runs, if the generator can: it skips the operator otherwise.
        lazy = "lazy_data_gen" in entry.get("support_for", ())
        arm.run_generator(
            "tosa_verif_conformance_generator",
            *("--profile", "all", "--extension", "all", "--operators", operator, "-j", 1),
            *("--cts-config", folder / "configuration.json", "--build-directory", folder / "build"),
            *("--output-type", "binary", "--output-directory", folder / "partial"),
            *(("--lazy-data-generation",) if lazy else ()),
        )
        shutil.rmtree(folder / "build", ignore_errors=True)
        (folder / "partial").rename(tests)
    return sorted(description.parent for description in tests.rglob("desc.json"))


def whole(operator: str, folder: Path) -> list[Path]:
    return generate(operator, arm.operators()[operator], folder)


def size_of(test: Path) -> int:
    shapes = json.loads((test / "desc.json").read_text())["test_details"]["output_shapes"]
    return sum(math.prod(shape) for shape in shapes)


def sample(operator: str, folder: Path, count: int, seed: int) -> list[Path]:
    """Up to `count` positive and as many negative tests, from the smaller ones of one family."""
    draw = random.Random(f"{operator} {seed}")
    entry = arm.operators()[operator]
    families = [name for name, one in entry["generation"].items() if "from_version" not in one]
    name = draw.choice(families)
    family = entry["generation"][name]
    family = family | {"generator_args": family["generator_args"][:1]}
    # Negative tests are chosen by names that only the whole family gives.
    selections = {
        key: {rule: value for rule, value in rules.items() if rule != "errorifs"}
        for key, rules in entry["selection"].items()
    }
    part = entry | {"generation": {name: family}, "selection": selections}
    tests = generate(operator, part, folder)

    negative = [test for test in tests if "_ERRORIF_" in test.name]
    positive = sorted((test for test in tests if test not in negative), key=size_of)
    if not positive:
        raise RuntimeError(f"the family {name} of {operator} has no positive test")
    kinds = (positive[: max(count, len(positive) // 2)], negative)
    return [test for kind in kinds for test in draw.sample(kind, min(count, len(kind)))]
