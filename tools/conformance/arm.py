"""Where Arm's tosa-tools keep their programs. Runs in the venv that holds them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import tosa_tools

PACKAGE = Path(next(iter(tosa_tools.__path__)))
MODEL = PACKAGE / "bin/tosa_reference_model"
VERIFIER = PACKAGE / "bin/tosa_verify"
SCHEMA = PACKAGE / "bin/tosa.fbs"
DATA_LIBRARY = PACKAGE / "tosa_reference_model/libtosa_reference_generate_lib.so"
CONFIGURATION = PACKAGE / "conformance/cts-config_v1.0.json"
VERSION = "1.0.2"


def operators() -> dict[str, dict[str, Any]]:
    """Those of TOSA 1.0 that have tests of their own, with what the generator is told for each."""
    entries = json.loads(CONFIGURATION.read_text())
    return {
        name: entry
        for name, entry in entries.items()
        if isinstance(entry, dict) and "from_version" not in entry
    }


def run(*command: object) -> subprocess.CompletedProcess[str]:
    # On an error Arm's model starts gdb if it finds one, which costs ten times a test.
    environment = {"PATH": "/dev/null", "OMP_NUM_THREADS": "1"}
    words = [str(word) for word in command]
    return subprocess.run(words, env=environment, capture_output=True, text=True, errors="replace")


def run_generator(name: str, *arguments: object) -> None:
    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [str(word) for word in (programs / name, "--tosa-version", VERSION, *arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{name} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
