"""Reads the limits from their page, and gives inputs to the program under a cap on its memory."""

import json
import re
import resource
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/limits.md"
CAPPED = ["prlimit", "--as=1000000000"]


@dataclass(frozen=True)
class Limit:
    text: str  # as on the page: 16,384 or 2^30 or 4 MiB

    @property
    def value(self) -> int:
        number, _, unit = self.text.replace(",", "").partition(" ")
        base, _, exponent = number.partition("^")
        shift = {"": 0, "KiB": 10, "MiB": 20, "GiB": 30}[unit]
        return int(int(base) ** int(exponent or 1)) << shift

    def is_given_in(self, message: str) -> bool:
        return bool(re.search(rf"\b({self.value}|{re.escape(self.text)})\b", message))


def stated_limits() -> dict[str, Limit]:
    """By the first cell of each row in the tables whose second column is "At most"."""
    tables = re.findall(r"^\|[^|]*\| At most \|.*\n.*\n((?:\|.*\n)+)", PAGE.read_text(), re.M)
    rows = [line.split("|") for table in tables for line in table.splitlines()]
    return {cells[1].strip(): Limit(cells[2].strip()) for cells in rows}


@dataclass
class Refusal:
    message: str
    seconds: float  # of the processor for a command, and of the clock for a request


@dataclass
class Trial:
    program: Path
    folder: Path

    def write(self, name: str, contents: bytes, size: int = 0) -> str:
        """Zeros that take no room on the disk fill the file up to `size`."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            file.write(contents)
            file.truncate(max(size, len(contents)))
        return name

    def prepare(self, *words: str) -> None:
        subprocess.run([self.program, *words], cwd=self.folder, check=True, capture_output=True)

    def refuse(self, *words: str) -> Refusal:
        start = _seconds_of_children()
        process = subprocess.run(
            [*CAPPED, self.program, *words], cwd=self.folder, capture_output=True, text=True
        )
        if process.returncode != 2:
            raise AssertionError(f"it exits with {process.returncode}: {process.stderr}")
        return Refusal(process.stderr.strip(), _seconds_of_children() - start)

    def refuse_request(
        self, pack: str, body: bytes, headers: dict[str, str] | None = None
    ) -> Refusal:
        """By a server of its own, on a free port of the loopback interface."""
        words = ["serve", pack, "--port", "0", "--threads", "1", "--json"]
        with subprocess.Popen(
            [*CAPPED, self.program, *words],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                assert server.stdout
                port = json.loads(server.stdout.readline())["port"]
                start = time.perf_counter()
                with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                    connection.request("POST", "/v1/completions", body, headers or {})
                    response = connection.getresponse()
                    answer = response.read().decode()
                seconds = time.perf_counter() - start
            finally:
                server.terminate()
        if response.status // 100 != 4:
            raise AssertionError(f"it answers with {response.status}: {answer}")
        return Refusal(json.loads(answer)["error"]["message"], seconds)


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


Attempt = Callable[[Trial, int], Refusal]


@dataclass(frozen=True)
class Case:
    row: str
    format: str
    attempt: Attempt  # is given one more than the limit

    def __str__(self) -> str:
        return f"{self.row}: {self.format}"


def of_file(name: str, make: Callable[[int], bytes], *words: str) -> Attempt:
    """Gives one file to a command, by default to `inspect`."""
    return lambda trial, count: trial.refuse(*words or ["inspect"], trial.write(name, make(count)))
