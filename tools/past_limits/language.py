"""The files of language models, and requests to the server."""

import json
import struct
from collections.abc import Callable, Sequence

import numpy as np
from safetensors.numpy import save

from tools.past_limits.trial import Attempt, Case, Refusal, Trial

WIDTH = 256
CONFIG = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "vocab_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
    "tie_word_embeddings": True,
}


def tokenizer_of(vocabulary: dict[str, int]) -> bytes:
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
    model = {"type": "BPE", "vocab": vocabulary, "merges": []}
    return json.dumps({"pre_tokenizer": bytewise, "decoder": bytewise, "model": model}).encode()


def write_checkpoint(trial: Trial) -> str:
    matrices = [f"self_attn.{x}_proj" for x in "qkvo"]
    matrices += [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
    shapes: dict[str, tuple[int, ...]] = {"embed_tokens": (WIDTH, WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.0.{name}": (WIDTH, WIDTH) for name in matrices}
    shapes |= {f"layers.0.{x}_layernorm": (WIDTH,) for x in ("input", "post_attention")}
    weights = {f"model.{name}.weight": np.ones(shape, np.float16) for name, shape in shapes.items()}
    trial.write("source/model.safetensors", save(weights))
    trial.write("source/config.json", json.dumps(CONFIG).encode())
    trial.write("source/tokenizer.json", tokenizer_of({"a": 0}))
    return "source"


def write_pack(trial: Trial) -> str:
    trial.prepare("pack", "convert", write_checkpoint(trial), "-o", "pack")
    return "pack"


def in_pack(name: str, make: Callable[[int], bytes], *words: str, filled: bool = False) -> Attempt:
    """A sound pack but for one file. If `filled`, zeros make that as long as the count."""

    def attempt(trial: Trial, count: int) -> Refusal:
        pack = write_pack(trial)
        trial.write(f"{pack}/{name}", make(count), count if filled else 0)
        return trial.refuse("generate", pack, "--prompt", "a", *words)

    return attempt


def template(make: Callable[[int], str]) -> Attempt:
    return in_pack("chat_template.jinja", lambda count: make(count).encode())


def safetensors_of(shape: Sequence[int]) -> bytes:
    header = json.dumps({"x": {"dtype": "U8", "shape": shape, "data_offsets": [0, 0]}}).encode()
    return struct.pack("<Q", len(header)) + header


def empty_tensors(count: int) -> bytes:
    entry = b'"x":{"dtype":"U8","shape":[0],"data_offsets":[0,0]}'
    header = b"{" + b",".join([entry] * count) + b"}"
    return struct.pack("<Q", len(header)) + header


def safetensors_header(trial: Trial, size: int) -> Refusal:
    source = write_checkpoint(trial)
    trial.write(f"{source}/model.safetensors", struct.pack("<Q", size) + b"{", 8 + size)
    return trial.refuse("pack", "convert", source, "-o", "pack")


def gguf(tensors: Callable[[int], tuple[int, Sequence[int]]]) -> Attempt:
    """From the number of tensors that it claims, and the shape of the first."""

    def attempt(trial: Trial, count: int) -> Refusal:
        claimed, shape = tensors(count)
        header = struct.pack("<4sIQQQ1s", b"GGUF", 3, claimed, 0, 1, b"x")
        header += struct.pack(f"<I{len(shape)}Q12x", len(shape), *shape)
        return trial.refuse("pack", "convert", trial.write("model.gguf", header), "-o", "pack")

    return attempt


def gguf_array(trial: Trial, count: int) -> Refusal:
    header = struct.pack("<4sIQQQ1sIIQ", b"GGUF", 3, 0, 1, 1, b"x", 9, 0, count)
    path = trial.write("model.gguf", header, len(header) + count)
    return trial.refuse("pack", "convert", path, "-o", "pack")


def prompt_file(trial: Trial, size: int) -> Refusal:
    prompt = trial.write("prompt.txt", b"a", size)
    return trial.refuse("generate", write_pack(trial), "--prompt-file", prompt)


def request(make: Callable[[int], object]) -> Attempt:
    """`make` gives the body, or what it has beside the prompt."""

    def attempt(trial: Trial, count: int) -> Refusal:
        body = make(count)
        if isinstance(body, dict):
            body = json.dumps({"prompt": "a", **body}).encode()
        assert isinstance(body, bytes)
        return trial.refuse_request(write_pack(trial), body)

    return attempt


def long_headers(trial: Trial, count: int) -> Refusal:
    headers = {f"X-{i}": "a" * 1000 for i in range(count // 1000 + 1)}
    return trial.refuse_request(write_pack(trial), b"", headers)


def nest(depth: int) -> bytes:
    return b'{"a":' * depth + b"0" + b"}" * depth


def zeros(count: int) -> bytes:
    return b'{"a":[' + b"0," * (count - 3) + b"0]}"


def layers(count: int) -> bytes:
    return json.dumps(CONFIG | {"num_hidden_layers": count}).encode()


INNER_LOOP = "{%for j in range(10000)%}{%endfor%}"
NESTING = "Nesting of JSON files"
HEADER = "Header of a safetensors or Q4NX file"

CASES = [
    Case(HEADER, "safetensors", safetensors_header),
    Case(HEADER, "Q4NX", in_pack("model.q4nx", lambda n: struct.pack("<Q", n), filled=True)),
    Case(
        "Dimensions of a tensor", "Q4NX", in_pack("model.q4nx", lambda n: safetensors_of([1] * n))
    ),
    Case("Tensors, or keys, of a GGUF file", "GGUF", gguf(lambda n: (n, [1]))),
    Case("Tensors of a safetensors or Q4NX file", "Q4NX", in_pack("model.q4nx", empty_tensors)),
    Case("Elements of a GGUF array", "GGUF", gguf_array),
    Case("Dimensions of a GGUF tensor", "GGUF", gguf(lambda n: (1, [1] * n))),
    Case("`config.json`", "JSON", in_pack("config.json", lambda _: b"{", filled=True)),
    Case("Layers", "JSON", in_pack("config.json", layers)),
    Case("A token's id", "JSON", in_pack("tokenizer.json", lambda n: tokenizer_of({"a": n}))),
    Case(NESTING, "config.json", in_pack("config.json", nest)),
    Case(NESTING, "tokenizer.json", in_pack("tokenizer.json", nest)),
    Case("Values in them", "config.json", in_pack("config.json", zeros)),
    Case("A chat template", "Jinja", template(lambda n: " " * n)),
    Case("Nesting of its blocks", "Jinja", template(lambda n: "{%if 1%}" * n + "{%endif%}" * n)),
    Case(
        "A string that it makes",
        "Jinja",
        template(lambda n: f"{{{{ 'a' * 4096 * {n // 4096 + 1} }}}}"),
    ),
    Case(
        "Steps of one rendering",
        "Jinja",
        template(lambda n: f"{{%for i in range({n // 10_000 + 1})%}}{INNER_LOOP}{{%endfor%}}"),
    ),
    Case("A file with a prompt", "text", prompt_file),
    Case("A request's line and headers", "HTTP", long_headers),
    Case("A request's body", "HTTP", request(lambda n: b"{}".ljust(n))),
    Case("Nesting of its JSON", "HTTP", request(nest)),
    Case("Keys of one object in it", "HTTP", request(lambda n: dict.fromkeys(range(n - 1), 0))),
    Case("Stop strings", "HTTP", request(lambda n: {"stop": [str(i) for i in range(n)]})),
    Case("Bytes of a stop string", "HTTP", request(lambda n: {"stop": "a" * n})),
]
