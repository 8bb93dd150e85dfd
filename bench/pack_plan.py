"""Times `pack plan` on a sparse pack of over 20 GB, and shows that it reads only the header."""

import ctypes
import json
import math
import mmap
import os
import struct
import tempfile
from pathlib import Path

import numpy as np

from bench.measuring import (
    NPUFORGE,
    elapsed_ms,
    interleaved,
    output_of,
    peak_megabytes,
    print_goals,
    processor,
)

# The geometry of Qwen3-32B.
CONFIG = {
    "hidden_size": 5120,
    "intermediate_size": 25600,
    "num_hidden_layers": 64,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151936,
}
TILE_WEIGHTS, TILE_BYTES = 32 * 256, 5120
# The system reads ahead of any page that is touched, by at most this much.
READ_AHEAD_BYTES = 32e6


def tensors() -> dict[str, tuple[str, list[int]]]:
    hidden, width, layers, heads, kv_heads, head, words = CONFIG.values()

    def tiled(rows: int, columns: int) -> tuple[str, list[int]]:
        return "I8", [rows * columns // TILE_WEIGHTS, TILE_BYTES]

    layer = {
        "input_layernorm": ("BF16", [hidden]),
        "post_attention_layernorm": ("BF16", [hidden]),
        **{f"self_attn.{kind}_norm": ("BF16", [head]) for kind in "qk"},
        **{f"self_attn.{kind}_proj": tiled(heads * head, hidden) for kind in "qo"},
        **{f"self_attn.{kind}_proj": tiled(kv_heads * head, hidden) for kind in "kv"},
        **{f"mlp.{kind}_proj": tiled(width, hidden) for kind in ("gate", "up", "down")},
    }
    return {
        "model.embed_tokens": ("BF16", [words, hidden]),
        "model.norm": ("BF16", [hidden]),
        "lm_head": tiled(words, hidden),
        **{f"model.layers.{i}.{name}": form for i in range(layers) for name, form in layer.items()},
    }


def write_pack(folder: Path) -> Path:
    header, end = {}, 0
    for name, (dtype, shape) in tensors().items():
        begin, end = end, end + math.prod(shape) * (2 if dtype == "BF16" else 1)
        header[f"{name}.weight"] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    path = folder / "model.q4nx"
    path.write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(path, 8 + len(text) + end)
    constants = {"model_type": "qwen3", "rms_norm_eps": 1e-6, "rope_theta": 1e6}
    (folder / "config.json").write_text(json.dumps(CONFIG | constants))
    return path


def cached_bytes(path: Path) -> int:
    """How much of a new sparse file anything has read, since reading puts it in the page cache."""
    mapped = np.memmap(path, mode="r")
    pages = np.zeros(math.ceil(mapped.size / mmap.PAGESIZE), np.uint8)
    status = ctypes.CDLL(None).mincore(mapped.ctypes, ctypes.c_size_t(mapped.size), pages.ctypes)
    assert status == 0
    return int(np.count_nonzero(pages & 1)) * mmap.PAGESIZE


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = write_pack(Path(folder))
        command = (NPUFORGE, "pack", "plan", folder, "--json")
        plan = json.loads(output_of(*command))
        assert plan["runnable"], plan["obstacles"]
        (milliseconds,) = interleaved(11, lambda: elapsed_ms(lambda: output_of(*command)))
        megabytes = peak_megabytes(*command)
        read = cached_bytes(path)
    print(f"{processor()}; {plan['tensors']} tensors; peak memory {megabytes:.0f} MB")
    goals = [
        ("takes under 0.2 s", f"{milliseconds / 1000:.3f} s", milliseconds < 200),
        (
            "reads only the header, and what the system reads ahead",
            f"{read / 1e6:.1f} MB",
            read < READ_AHEAD_BYTES,
        ),
    ]
    print_goals(f"for planning {plan['bytes'] / 1e9:.1f} GB", goals)


if __name__ == "__main__":
    main()
