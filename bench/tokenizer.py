"""CPU time to load and encode, against the `tokenizers` package."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from bench.smollm2 import checkpoint
from tests.llm_text.probe import Probe
from tests.llm_text.samples import TEXTS

ROUNDS = 3
MANUAL = Path(__file__).resolve().parent.parent / "docs/architecture.md"


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    result = work()
    seconds = time.process_time() - start
    del result
    return seconds


def report(label: str, ours: Callable[[], dict[str, float]], peer: Callable[[], object]) -> None:
    our_ms = 1000 * min(ours()["seconds"] for _ in range(ROUNDS))
    peer_ms = 1000 * min(cpu_seconds(peer) for _ in range(ROUNDS))
    print(f"| {label} | {our_ms:.0f} ms | {peer_ms:.0f} ms | {peer_ms / our_ms:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="with tokenizer.json; default: SmolLM2"
    )
    folder = parser.parse_args().folder or checkpoint()
    probe = Probe()
    load_peer = partial(Tokenizer.from_file, str(folder / "tokenizer.json"))
    print("| Work | npuforge | tokenizers | Ratio |\n|---|---|---|---|")
    report("Load", partial(probe.ask, "load_tokenizer", folder=folder), load_peer)

    peer = load_peer()
    for label, unit in {
        "1 MB of English": MANUAL.read_text(encoding="utf-8"),
        "1 MB of many scripts": " ".join(TEXTS),
        "One word of 1 MB": "a",
    }.items():
        text = (unit.encode() * (10**6 // len(unit) + 1))[: 10**6].decode(errors="ignore")
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(text.encode())
            # The peer's quickest call: it computes no offsets.
            report(
                label,
                partial(probe.ask, "encode_file", path=file.name),
                partial(peer.encode_batch_fast, [text]),
            )
    probe.close()


if __name__ == "__main__":
    main()
