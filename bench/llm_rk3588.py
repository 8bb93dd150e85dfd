"""SmolLM2-135M on the simulated RK3588, against the processor's own path."""

import json
import tempfile
from pathlib import Path

import numpy as np

from bench.measuring import NPUFORGE, output_of, peak_megabytes, print_row, processor
from bench.smollm2 import checkpoint

TEXT = Path("/usr/share/common-licenses/Apache-2.0")
PROMPT_CHARACTERS = 900
PATHS = {"`rk3588`, simulated": ("--target", "rk3588", "--device", "sim"), "`cpu`": ()}


def logits_of(pack: Path, *options: str) -> np.ndarray:
    path = pack.with_suffix(".npy")
    prompt = ("--raw", "--prompt", " ".join(TEXT.read_text().split())[:PROMPT_CHARACTERS])
    output_of(
        NPUFORGE, "generate", pack, *prompt, "--new-tokens", 0, "--logits", path, "--json", *options
    )
    logits: np.ndarray = np.load(path).astype(np.float64)
    return logits


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pack = Path(folder) / "SmolLM2"
        output_of(NPUFORGE, "pack", "convert", checkpoint(), "-o", pack)
        precise = logits_of(pack, "--precise")
        print(f"{processor()}, one thread; logits of {len(precise)} tokens against --precise\n")
        print_row("Target", "Worst cosine", "Same top token", "Prefill", "Decode", "Peak memory")
        print_row("---", *["---:"] * 5)
        for name, options in PATHS.items():
            ours = logits_of(pack, *options)
            lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(precise, axis=1)
            timing = (NPUFORGE, "bench", pack, "--threads", 1, "--new-tokens", 16, *options)
            rates = json.loads(output_of(*timing, "--json"))
            print_row(
                name,
                f"{((ours * precise).sum(axis=1) / lengths).min():.6f}",
                f"{np.mean(ours.argmax(axis=1) == precise.argmax(axis=1)):.1%}",
                f"{rates['prefill_tps']:.0f} tokens/s",
                f"{rates['decode_tps']:.0f} tokens/s",
                f"{peak_megabytes(*timing, '--runs', 1):.0f} MB",
            )


if __name__ == "__main__":
    main()
