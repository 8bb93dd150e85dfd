"""SmolLM2-135M-Instruct against llama.cpp: speed, perplexity and memory."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from bench.llm_peer import TYPES, build_llama_cpp, gguf_of
from bench.measuring import NPUFORGE, output_of, peak_megabytes, print_goals, print_row, processor
from bench.smollm2 import MODEL, checkpoint

PROMPT_TOKENS = 128
NEW_TOKENS = 64
LENGTHS = ("--prompt-tokens", PROMPT_TOKENS, "--new-tokens", NEW_TOKENS)
# Every Debian system has this text. Perplexity is scored on the second half of each chunk of it.
TEXT = Path("/usr/share/common-licenses/GPL-3")
CHUNK_TOKENS = 512

Goal = tuple[str, str, bool]


def our_rates(pack: Path, threads: int) -> tuple[float, float]:
    """Tokens a second in prefill and in decode."""
    report = json.loads(
        output_of(NPUFORGE, "bench", pack, "--threads", threads, "--json", *LENGTHS)
    )
    return report["prefill_tps"], report["decode_tps"]


def their_rates(programs: Path, model: Path, threads: int) -> tuple[float, float]:
    """The better of its two kinds of attention. It decodes from an empty cache, which is easier."""
    options = ("-p", PROMPT_TOKENS, "-n", NEW_TOKENS, "-fa", "0,1", "-r", 3, "-o", "json")
    tests = json.loads(output_of(programs / "llama-bench", "-m", model, "-t", threads, *options))
    prefill, decode = (
        max(statistics.median(test["samples_ts"]) for test in tests if test[length])
        for length in ("n_prompt", "n_gen")
    )
    return prefill, decode


def our_perplexity(pack: Path, tokens: list[int], chunks: int) -> float:
    losses = []
    path = pack.with_suffix(".npy")
    for chunk in np.reshape(tokens[: chunks * CHUNK_TOKENS], (chunks, CHUNK_TOKENS)):
        prompt = ",".join(map(str, chunk))
        output_of(
            NPUFORGE, "generate", pack, "--tokens", prompt, "--new-tokens", 1, "--logits", path
        )
        logits = np.load(path)[CHUNK_TOKENS // 2 : -1].astype(np.float64)
        chosen = logits[np.arange(len(logits)), chunk[CHUNK_TOKENS // 2 + 1 :]]
        losses.append(np.log(np.exp(logits).sum(axis=1)) - chosen)
    return float(np.exp(np.mean(losses)))


def their_perplexity(programs: Path, model: Path, chunks: int) -> float:
    options = ("-f", TEXT, "-c", CHUNK_TOKENS, "-b", CHUNK_TOKENS, "--chunks", chunks)
    command = [str(word) for word in (programs / "llama-perplexity", "-m", model, *options)]
    log = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    return float(re.findall(r"Final estimate: PPL = ([\d.]+)", log)[0])


def speed_goal(kind: str, pack: Path, model: Path, threads: int, rounds: int) -> Goal:
    programs = build_llama_cpp()
    samples = [
        (our_rates(pack, threads), their_rates(programs, model, threads)) for _ in range(rounds)
    ]
    ours, theirs = np.median(samples, axis=0)
    prefill, decode = ours / theirs
    print_row(
        kind, str(threads), *(f"{a:.0f} | {b:.0f}" for a, b in zip(ours, theirs, strict=True))
    )
    goal = f"{kind}, threads {threads}: prefill and decode at least as fast"
    return goal, f"{prefill:.2f} and {decode:.2f} times", min(prefill, decode) >= 1


def perplexity_goal(kind: str, pack: Path, model: Path, source: Path) -> Goal:
    tokens = Tokenizer.from_file(str(source / "tokenizer.json")).encode(TEXT.read_text()).ids
    chunks = len(tokens) // CHUNK_TOKENS
    ours = our_perplexity(pack, tokens, chunks)
    theirs = their_perplexity(build_llama_cpp(), model, chunks)
    excess = ours / theirs - 1
    measured = f"{ours:.3f} against {theirs:.3f} ({excess:+.1%})"
    return f"{kind}: perplexity at most 2% higher", measured, excess <= 0.02


def memory_goal(kind: str, pack: Path) -> Goal:
    config = json.loads((pack / "config.json").read_text())
    kv_width = (
        config["hidden_size"] // config["num_attention_heads"] * config["num_key_value_heads"]
    )
    float16_cache = 2 * 2 * kv_width * config["num_hidden_layers"] * (PROMPT_TOKENS + NEW_TOKENS)
    limit = (1.3 * (pack / "model.q4nx").stat().st_size + float16_cache) / 1e6
    peak = peak_megabytes(NPUFORGE, "bench", pack, *LENGTHS)
    goal = f"{kind}: peaks under 1.3 times the pack, plus its cache"
    return goal, f"{peak:.0f} MB against {limit:.0f} MB", peak <= limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="turns that each program takes")
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    arguments = parser.parse_args()
    build_llama_cpp()
    source = checkpoint()

    print(f"{MODEL} on {processor()}, in tokens a second\n")
    print_row("Type", "Threads", "Prefill", "llama.cpp", "Decode", "llama.cpp")
    print_row("---", *["---:"] * 5)
    goals = []
    for kind in arguments.types:
        model = gguf_of(source, kind)
        with tempfile.TemporaryDirectory() as scratch:
            pack = Path(scratch) / kind
            output_of(NPUFORGE, "pack", "convert", source, "-o", pack, "--type", kind)
            goals += [speed_goal(kind, pack, model, count, arguments.rounds) for count in (1, 2)]
            goals += [perplexity_goal(kind, pack, model, source), memory_goal(kind, pack)]
    print_goals("against llama.cpp", goals)


if __name__ == "__main__":
    main()
