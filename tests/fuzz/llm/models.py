"""The smallest models of each family, as the `safetensors` and `gguf` fuzzers take them."""

import json
import math
import struct
from collections.abc import Iterator
from typing import Any

from gguf import GGML_QUANT_SIZES
from gguf import GGMLQuantizationType as Kind

Shapes = dict[str, tuple[int, ...]]

FAMILIES = ["llama", "qwen2", "qwen3", "gemma3", "phi3", "lfm2"]
# The dtype, bytes, rows and columns of each layout. The last is unknown.
TILES = [
    ("I8", 5120, 32, 256),
    ("I8", 8704, 32, 256),
    ("I8", 4736, 32, 256),
    ("I8", 4608, 32, 256),
    ("I8", 9216, 32, 256),
    ("I8", 2560, 32, 128),
    ("U8", 2560, 32, 128),
    ("I8", 2304, 16, 256),
    ("I8", 4352, 16, 256),
    ("I8", 1280, 32, 64),
]
# Small numbers whichever float type reads them, at any even offset.
WEIGHTS = bytes([0x11, 0x3C, 0x7A, 0xBB, 0x03, 0x3B, 0x58, 0x3A] * 4)
SCALINGS: list[dict[str, Any]] = [
    {},
    {"rope_scaling": {"type": "linear", "factor": 2}},
    {
        "rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1},
        "high_freq_factor": 4,
        "original_max_position_embeddings": 16,
    },
    {"use_sliding_window": True, "max_window_layers": 0, "hidden_act": "gelu_new"},
]
LONG_ROPE = {"partial_rotary_factor": 0.5, "original_max_position_embeddings": 2}


def shapes_of(family: str, hidden: int, head: int, fused: bool) -> Shapes:
    """Under GGUF's names, which every container may use. All heads together are 32 wide."""
    layer: Shapes = {"attn_norm": (hidden,), "ffn_norm": (hidden,), "ffn_down": (hidden, 32)}
    layer["attn_output"] = (hidden, 32)
    if fused:
        layer |= {"attn_qkv": (96, hidden), "ffn_up": (64, hidden)}
    else:
        layer |= dict.fromkeys(["attn_q", "attn_k", "attn_v", "ffn_gate", "ffn_up"], (32, hidden))
    if family in ("qwen3", "gemma3"):
        layer |= {"attn_q_norm": (head,), "attn_k_norm": (head,)}
    if family == "gemma3":
        layer |= {"post_attention_norm": (hidden,), "post_ffw_norm": (hidden,)}
    if family == "lfm2":
        layer = {name: shape for name, shape in layer.items() if "norm" in name or "ffn" in name}
        layer["shortconv.in_proj"] = (3 * hidden, hidden)
        layer |= {"shortconv.conv": (hidden, 3), "shortconv.out_proj": (hidden, hidden)}
    outside: Shapes = {"token_embd": (5, hidden), "output": (5, hidden), "output_norm": (hidden,)}
    if family == "phi3":
        outside |= dict.fromkeys(["rope_factors_short", "rope_factors_long"], (head // 4,))
    shapes = {f"{name}.weight": shape for name, shape in outside.items()}
    shapes |= {f"blk.0.{name}.weight": shape for name, shape in layer.items()}
    if family == "qwen2":
        shapes |= {f"blk.0.attn_{role}.bias": (32,) for role in "qkv"}
    return shapes


def is_projection(name: str, shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and "embd" not in name and "conv.conv" not in name


def config_of(family: str, head: int, variant: int) -> dict[str, Any]:
    config = {
        "model_type": family,
        "num_attention_heads": 32 // head,
        "num_key_value_heads": 32 // head,
        "head_dim": head,
        "rms_norm_eps": 1e-5,
        "rope_theta": 100,
        "sliding_window": 2,
    }
    if family == "gemma3":
        config |= {"query_pre_attn_scalar": 4, "rope_local_base_freq": 10}
        return {"text_config": config} if variant % 2 else config
    if family == "lfm2":
        return config | {"layer_types": ["conv"], "conv_L_cache": 3}
    return config | (LONG_ROPE if family == "phi3" else SCALINGS[variant % len(SCALINGS)])


def joined(*parts: object) -> bytes:
    """One input of several texts. Anything but a text becomes JSON."""

    def spelled(part: object) -> bytes:
        if isinstance(part, bytes):
            return part
        if not isinstance(part, str):
            part = json.dumps(part, separators=(",", ":"), ensure_ascii=False)
        return part.encode()

    return b"\0".join(map(spelled, parts))


def packs() -> Iterator[bytes]:
    # Tables of RoPE must be positive.
    weights = WEIGHTS.replace(b"\xbb", b"\x3b")
    for index in range(3 * len(TILES)):
        family, (dtype, size, rows, columns) = FAMILIES[index % 6], TILES[index % len(TILES)]
        hidden, head = 16 if rows == 16 else 32, [4, 8, 16, 32][index % 4]
        tensors = {
            name: [dtype, -(-shape[0] // rows) * -(-shape[1] // columns), size]
            if is_projection(name, shape)
            else [["BF16", "F16", "F32"][index % 3], *shape]
            for name, shape in shapes_of(family, hidden, head, False).items()
        }
        way = "pc" if index % 7 == 0 else "pf" if index % 7 == 1 else "p"
        config = config_of(family, head, index // 6)
        yield joined(way, config, tensors, weights if family == "phi3" else WEIGHTS)
    legacy = {"output.weight": ["Q4NX", 32, 256], "output_norm.weight": ["F32", 256]}
    yield joined("p", config_of("llama", 32, 0), legacy, WEIGHTS)


def checkpoints() -> Iterator[bytes]:
    for index, family in enumerate(FAMILIES * 2):
        shapes = shapes_of(family, 32, 8, family == "phi3")
        tensors = {name: [["BF16", "F16", "F32"][index % 3], *shapes[name]] for name in shapes}
        config = config_of(family, 8, index // 6 + index)
        yield joined("s08"[index // 2 % 3], config, tensors, WEIGHTS.replace(b"\xbb", b"\x3b"))
    towers = [
        *(f"model.layers.{layer}.mlp.experts.0.up_proj.weight" for layer in range(3)),
        *(f"visual.blocks.{layer}.norm1.bias" for layer in range(2)),
        "model.layers.0.self_attn.q_proj.weight_scale",
        "audio_tower.conv1.weight",
        "mm.0.weight",
        "mtp.fc.weight",
    ]
    config = {"model_type": "other", "n_embd": 2, "num_nextn_predict_layers": 1, "n_layer": 3}
    tensors = {name: ["F16", 2, 2] for name in towers}
    places = dict.fromkeys(towers, "model.safetensors") | {"norm.weight": "absent"}
    yield joined("i", config, {"weight_map": places}, tensors, WEIGHTS)
    header = {
        "__metadata__": {"format": "pt", "dims": {"hidden_size": 2}},
        "norm.weight": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]},
        "lm_head.weight": {"dtype": "U8", "shape": [1, 2], "data_offsets": [8, 10]},
    }
    yield joined("h", config, header, WEIGHTS)
    yield joined("wp", config, struct.pack("<Q", len(joined(header))) + joined(header) + WEIGHTS)


def gguf_string(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def gguf_value(value: object) -> bytes:
    """With its type in front."""
    if isinstance(value, list):
        items = [gguf_value(item) for item in value]
        head = struct.pack("<I4sQ", 9, items[0], len(items))
        return head + b"".join(item[4:] for item in items)
    if isinstance(value, str):
        return struct.pack("<I", 8) + gguf_string(value)
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    return (
        struct.pack("<If", 6, value) if isinstance(value, float) else struct.pack("<II", 4, value)
    )


def gguf_file(family: str, kind: Kind, variant: int) -> bytes:
    """The header alone, and a pattern for the weights."""
    weights = GGML_QUANT_SIZES[kind][0]
    own = {
        "attention.head_count": 4,
        "attention.key_length": 8,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "attention.sliding_window": 2,
        "rope.freq_base": 100.0,
        "embedding_length": max(32, weights),
    }
    if family == "phi3":
        own |= {"rope.dimension_count": 4, "rope.scaling.original_context_length": 2}
    elif variant % 2:
        own |= {"rope.scaling.factor": 2.0, "attention.head_count_kv": [0, 4]}
    vocabulary: dict[str, object] = {
        "tokens": ["<s>", "a", "b", "ab", "<|end|>"],
        "token_type": [3, 1, 1, 1, 4],
        "bos_token_id": 0,
        "eos_token_id": 4,
    }
    if rule := ["", "gpt-2", "smollm", "llama-bpe", "", "qwen2", "gpt-4o"][variant % 7]:
        vocabulary |= {"model": "gpt2", "pre": rule, "merges": ["a b"], "add_bos_token": True}
    else:
        vocabulary |= {"model": "llama", "scores": [0.0] * 5, "unknown_token_id": 0}
    keys: dict[str, object] = {"general.architecture": family, "tokenizer.chat_template": "{{ a }}"}
    keys |= {f"{family}.{key}": value for key, value in own.items()}
    keys |= {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}

    shapes = shapes_of(family, max(32, weights), 8, family == "phi3")
    file = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(keys))
    file += b"".join(gguf_string(key) + gguf_value(value) for key, value in keys.items())
    offset = 0
    for name, shape in shapes.items():
        in_blocks = len(shape) == 2 and shape[1] % weights == 0
        used = kind if in_blocks else Kind.Q4_0 if is_projection(name, shape) else Kind.F32
        fields = (len(shape), *reversed(shape), used, offset)
        file += gguf_string(name) + struct.pack(f"<I{len(shape)}QIQ", *fields)
        weights_here, size = GGML_QUANT_SIZES[used]
        offset += math.prod(shape) // weights_here * size
    return (
        file
        + b"\0" * (len(file) % 2)
        + WEIGHTS.replace(b"\xbb", b"\x3b")[:-1]
        + bytes([0x38 + variant % 4])
    )


def gguf_files() -> Iterator[bytes]:
    small = ["F32", "F16", "BF16", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0"]
    for variant, name in enumerate(small * 2):
        yield gguf_file(FAMILIES[variant % 6], Kind[name], variant)
    for variant, name in enumerate(["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL"]):
        yield gguf_file("llama", Kind[name], variant)
