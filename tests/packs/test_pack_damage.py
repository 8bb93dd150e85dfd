"""Files that are damaged, or are not what their names say."""

import json
import random

import numpy as np
import pytest

from tests.packs.model_files import header_of, write_config, write_gguf, write_raw

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
TENSORS = {"lm_head.weight": ("F32", [4, 4]), "model.norm.weight": ("F32", [4])}


def small_gguf(npuforge):
    keys = {"block_count": 1, "embedding_length": 8, "tokenizer.ggml.tokens": ["a", "b"]}
    tensors = {"output.weight": np.zeros((2, 8), "f"), "output_norm.weight": np.zeros(8, "f")}
    write_gguf(npuforge.folder / "m.gguf", "llama", keys, tensors)
    return (npuforge.folder / "m.gguf").read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data_offsets": [60, 76]}, "overlap those of lm_head.weight"),
        ({"data_offsets": [72, 88]}, "out of range"),
        ({"data_offsets": [2**64 - 17, 2**64 - 1]}, "out of range"),
        ({"data_offsets": [80, 64]}, "run backwards"),
        ({"data_offsets": [-16, 0]}, "not negative"),
        ({"data_offsets": [64]}, "must be two numbers"),
        ({"shape": [5]}, "takes 20 bytes"),
        ({"shape": [2**62, 4]}, "too large"),
        ({"shape": [[4]]}, "whole numbers"),
        ({"shape": "4"}, "no shape"),
        ({"dtype": 3}, "no dtype"),
    ],
)
def test_a_bad_entry_is_refused_by_name(npuforge, change, cause):
    header = header_of(TENSORS)
    header["model.norm.weight"] |= change
    write_raw(npuforge.folder / "m/model.q4nx", header, 80)
    message = npuforge.refusal("pack", "plan", "m")
    assert "m/model.q4nx: tensor model.norm.weight: " in message and cause in message


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (b'{"a": {"dtype"', "malformed JSON"),
        (b"[]", "not a JSON object"),
        (b'{"a": 1}', "not a JSON object"),
        (b'{"\xff": {}}', "malformed JSON"),
        (b'{"__metadata__":' + b"[" * 100_000, "malformed JSON"),
    ],
    ids=range(5),
)
def test_a_malformed_header(npuforge, header, cause):
    write_raw(npuforge.folder / "m/model.q4nx", header)
    assert cause in npuforge.refusal("pack", "plan", "m")


@pytest.mark.parametrize("name", ["model.q4nx", "model.safetensors", "model.gguf"])
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (LFS_POINTER, "git lfs pull"),
        (b"", "empty"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"Entry not found", "a server's refusal"),
        (b"PK\3\4" + b"z" * 40, "not a "),
    ],
    ids=["pointer", "empty", "page", "refusal", "zip"],
)
def test_what_a_failed_download_leaves(npuforge, name, contents, cause):
    npuforge.write(name, contents)
    for command in (("plan", "."), ("convert", name, "-o", "out")):
        message = npuforge.refusal("pack", *command)
        assert name in message and cause in message


def test_a_truncated_download(npuforge):
    write_raw(npuforge.folder / "m.q4nx", header_of(TENSORS))
    for name, contents in {
        "m.q4nx": (npuforge.folder / "m.q4nx").read_bytes(),
        "m.gguf": small_gguf(npuforge),
    }.items():
        for size in [*range(4, len(contents), 23), len(contents) - 1]:
            npuforge.write(name, contents[:size])
            assert "truncated" in npuforge.refusal("pack", "plan", name)


def test_gguf_tensors_must_lie_apart(npuforge):
    contents = bytearray(small_gguf(npuforge))
    offset_at = contents.index(b"output_norm.weight") + len("output_norm.weight") + 4 + 8 + 4
    contents[offset_at] = 32
    npuforge.write("m.gguf", bytes(contents))
    assert "overlap those of output.weight" in npuforge.refusal("pack", "plan", "m.gguf")


def test_a_gguf_array_has_a_limit(npuforge):
    contents = small_gguf(npuforge)
    count_at = contents.index(b"ggml.tokens") + len("ggml.tokens") + 4 + 4
    count = (2**22 + 1).to_bytes(8, "little")
    npuforge.write("m.gguf", contents[:count_at] + count + contents[count_at + 8 :])
    assert "4194305 elements, and the limit is" in npuforge.refusal("pack", "plan", "m.gguf")


def test_a_changed_byte_of_a_gguf_file_is_described_or_refused(npuforge):
    contents, draw = small_gguf(npuforge), random.Random(0)
    for at in draw.sample(range(len(contents) - 96), 100):
        npuforge.write("m.gguf", contents[:at] + bytes([draw.randrange(256)]) + contents[at + 1 :])
        assert npuforge.start("pack", "plan", "m.gguf", "--json").returncode in (0, 2), at


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"model_type": "llama",\n}', "config.json: malformed JSON: parse error at line 2"),
        (b"[1]", "must be an object"),
        pytest.param(b"[" * 1000, "nested more than 64 deep", id="deep"),
        pytest.param(b"[" + b"0," * 2_000_001, "more than 2000000 values", id="long"),
        ('{"a": 1}'.encode("utf-16"), "UTF-16"),
        (LFS_POINTER, "Git LFS"),
        (b'{"model_type": "llama", "hidden_size": "4"}', "hidden_size must be a number"),
        (b'{"model_type": "llama", "num_attention_heads": 0}', "num_attention_heads must not be 0"),
        (b'{"model_type": "llama", "num_hidden_layers": 1e9}', "from 0 to 4096"),
        (b'{"model_type": "llama", "rope_theta": -1}', "must be positive"),
    ],
)
def test_a_bad_configuration(npuforge, text, cause):
    write_raw(npuforge.folder / "model.q4nx", header_of(TENSORS))
    npuforge.write("config.json", text)
    assert cause in npuforge.refusal("pack", "plan", ".")


@pytest.mark.parametrize(
    ("shard", "cause"),
    [("../a.safetensors", "not a file of this folder"), ("a.safetensors", "lacks it")],
)
def test_an_index_must_match_its_shards(npuforge, shard, cause):
    write_raw(npuforge.folder / "a.safetensors", header_of(TENSORS))
    npuforge.write(
        "model.safetensors.index.json", json.dumps({"weight_map": {"x": shard}}).encode()
    )
    assert cause in npuforge.refusal("pack", "plan", ".")


def test_a_folder_must_hold_one_model(npuforge):
    assert "No such file" in npuforge.refusal("pack", "plan", "absent")
    write_config(npuforge.folder, {})
    assert "no model here" in npuforge.refusal("pack", "plan", ".")
    npuforge.write("n.gguf", small_gguf(npuforge))
    assert "more than one model" in npuforge.refusal("pack", "plan", ".")
