"""The checkpoint that the benchmarks of language models use."""

from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def checkpoint() -> Path:
    files = ["*.json", "merges.txt", "model.safetensors"]
    return Path(snapshot_download(MODEL, allow_patterns=files, ignore_patterns=["*/*"]))
