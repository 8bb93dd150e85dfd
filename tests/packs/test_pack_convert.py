"""`pack convert`, against the official converter's packs and the gguf package."""

import json
import re
import resource
import signal
import subprocess

import gguf
import numpy as np
import pytest
from tokenizers import Tokenizer

from tests.packs.model_files import (
    BF16,
    TINY,
    Q,
    columns_of,
    dequantize,
    header_of,
    read_tensors,
    read_tiny,
    untile,
    write_config,
    write_gguf,
    write_raw,
    write_tensors,
)

KINDS = {"q4_0": Q.Q4_0, "q4_1": Q.Q4_1, "q8": Q.Q8_0}
GGUF_NAMES = {
    r"model\.(embed_tokens|token_embd)": "token_embd",
    r"model\.norm": "output_norm",
    "lm_head": "output",
    r"model\.layers": "blk",
    "input_layernorm": "attn_norm",
    r"self_attn\.o_proj": "attn_output",
    r"self_attn\.(.)_proj": r"attn_\1",
    r"self_attn\.": "attn_",
    r"mlp\.(\w+)_proj": r"ffn_\1",
    "pre_feedforward_layernorm": "ffn_norm",
    "post_feedforward_layernorm": "post_ffw_norm",
    r"rope\.": "rope_factors_",
}
LFM2_NAMES = {
    "token_embd": "embed_tokens",
    r"model\.norm": "model.embedding_norm",
    "shortconv": "conv",
    "input_layernorm": "operator_norm",
    "post_attention_layernorm": "ffn_norm",
    "o_proj": "out_proj",
    r"\.([qk])_norm": r".\1_layernorm",
    "mlp.gate_proj": "feed_forward.w1",
    "mlp.down_proj": "feed_forward.w2",
    "mlp.up_proj": "feed_forward.w3",
}


def renamed(name, rules):
    for pattern, replacement in rules.items():
        name = re.sub(pattern, replacement, name)
    return name


def fuse(tensors, parts, whole):
    for name in [name for name in tensors if parts[0] in name]:
        pieces = [tensors.pop(name.replace(parts[0], part)) for part in parts]
        tensors[name.replace(parts[0], whole)] = np.concatenate(pieces)


def without_padding(name, rows, config):
    return rows[: config["intermediate_size"]] if re.search("gate_proj|up_proj", name) else rows


def blocks_of(tiles, columns):
    """The GGUF blocks that q4 tiles were made from, a row of bytes for each row of weights."""
    scales, minima, codes = untile(tiles, columns)
    fields = [scales, minima] if minima.any() else [scales]
    codes = (codes if minima.any() else codes + 8).astype(np.uint8)
    parts = [field.astype(np.float16).view(np.uint8) for field in fields]
    return np.concatenate([*parts, codes[..., :16] | codes[..., 16:] << 4], -1).reshape(
        len(codes), -1
    )


def as_gguf(packs, family):
    """Undoes the official converter: the architecture, keys and tensors that it was given."""
    config, stored = read_tiny(packs, family)
    architecture = config["model_type"].removesuffix("_text")
    head = config.get("head_dim", 64)
    after_attention = "post_attention_norm" if family == "gemma3" else "ffn_norm"
    tensors = {}
    for name, tensor in stored.items():
        if tensor.dtype == np.int8:
            tensor = without_padding(name, blocks_of(tensor, columns_of(name, config)), config)
        else:
            tensor = tensor.astype("f") / (16 if family == "gemma3" and "embed" in name else 1)
        if architecture == "llama" and re.search("[qk]_proj", name):
            tensor = (
                tensor.reshape(-1, 2, head // 2, tensor.shape[1])
                .swapaxes(1, 2)
                .reshape(tensor.shape)
            )
        tensors[renamed(name, GGUF_NAMES | {"post_attention_layernorm": after_attention})] = tensor
    keys = {
        "block_count": 2,
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "context_length": config["max_position_embeddings"],
        "attention.head_count": config["num_attention_heads"],
        "attention.head_count_kv": config["num_key_value_heads"],
        "attention.key_length": head,
        "attention.layer_norm_rms_epsilon": config.get("rms_norm_eps", 1e-5),
        "rope.freq_base": config["rope_theta"],
    }
    if family == "phi4":
        fuse(tensors, ["attn_q", "attn_k", "attn_v"], "attn_qkv")
        fuse(tensors, ["ffn_gate", "ffn_up"], "ffn_up")
        keys |= {"rope.dimension_count": 48, "rope.scaling.original_context_length": 4096}
    if family == "gemma3":
        keys |= {
            "attention.sliding_window": 8,
            "rope.scaling.type": "linear",
            "rope.scaling.factor": 8.0,
        }
    if family == "lfm2":
        tensors["token_embd_norm.weight"] = tensors.pop("output_norm.weight")
        keys |= {"attention.head_count_kv": [0, 2], "shortconv.l_cache": 3}
    kind = Q.Q4_0 if family in ("qwen2", "lfm2") else Q.Q4_1
    return (
        architecture,
        keys,
        {n: (t, kind) if t.dtype == np.uint8 else t for n, t in tensors.items()},
    )


def as_checkpoint(packs, family):
    """The same model as transformers saves it."""
    config, stored = read_tiny(packs, family)
    tensors = {}
    for name, tensor in stored.items():
        if tensor.dtype == np.int8:
            tensor = without_padding(name, dequantize(tensor, columns_of(name, config)), config)
        elif family == "gemma3":
            tensor = tensor.astype("f") / 16 if "embed" in name else tensor.astype("f") - 1
        elif "conv.conv" in name:
            tensor = tensor[:, None, :]
        if not name.startswith("rope"):
            tensors[renamed(name, LFM2_NAMES) if family == "lfm2" else name] = tensor
    if family == "phi4":
        fuse(tensors, ["q_proj", "k_proj", "v_proj"], "qkv_proj")
        fuse(tensors, ["gate_proj", "up_proj"], "gate_up_proj")
    return config, tensors


def write_checkpoint(folder, config, tensors):
    write_config(folder, config)
    write_tensors(folder / "model.safetensors", tensors)
    return folder


def convert(npuforge, source, *options, output="out"):
    process = npuforge.start("pack", "convert", source, "-o", output, "--json", *options)
    assert process.returncode == 0, process.stderr
    report = json.loads(process.stdout)
    assert len(process.stderr.splitlines()) == report["tensors"] == len(report["errors"])
    assert report["runnable"]
    return report


def result(npuforge):
    return read_tensors(npuforge.folder / "out/model.q4nx")


@pytest.mark.parametrize("family", TINY)
def test_a_gguf_file_becomes_the_official_converters_file(npuforge, packs, family):
    write_gguf(npuforge.folder / "m.gguf", *as_gguf(packs, family))
    report = convert(npuforge, "m.gguf")
    official = packs / "tiny" / family
    assert (npuforge.folder / "out/model.q4nx").read_bytes() == (
        official / "model.q4nx"
    ).read_bytes()
    expected = npuforge.json("pack", "plan", official)["geometry"]
    # GGUF does not store this; the published models' equals their head size.
    expected.pop("query_pre_attn_scalar", None)
    shared = expected.keys() - (
        {"factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"}
        if family == "llama3"
        else set()
    )
    assert {key: report["geometry"][key] for key in shared} == {
        key: expected[key] for key in shared
    }


@pytest.mark.parametrize("family", TINY)
def test_a_checkpoint_becomes_the_same_model(npuforge, packs, family):
    convert(
        npuforge,
        write_checkpoint(npuforge.folder / "m", *as_checkpoint(packs, family)),
        "--type",
        "q8",
    )
    config, official = read_tiny(packs, family)
    ours = result(npuforge)
    assert list(ours) == list(official)
    for name, tensor in official.items():
        if tensor.dtype == BF16:
            np.testing.assert_array_equal(ours[name], tensor, name, strict=True)
            continue
        expected = dequantize(tensor, columns_of(name, config))
        half_step = np.abs(expected).max() / 127 * 0.51
        np.testing.assert_allclose(
            dequantize(ours[name], columns_of(name, config)), expected, 0, half_step, err_msg=name
        )


@pytest.mark.parametrize("kind", KINDS)
def test_errors_are_as_reported_and_no_larger_than_with_gguf(npuforge, packs, kind):
    config, tensors = as_checkpoint(packs, "smollm2")
    random = np.random.default_rng(0)
    matrices = {
        n: random.standard_t(5, t.shape).astype("f") / 20 for n, t in tensors.items() if "proj" in n
    }
    report = convert(
        npuforge,
        write_checkpoint(npuforge.folder / "m", config, tensors | matrices),
        "--type",
        kind,
    )
    errors, ours = {error["name"]: error for error in report["errors"]}, result(npuforge)
    for name, weights in matrices.items():
        change = dequantize(ours[name], weights.shape[1]) - weights
        theirs = gguf.dequantize(gguf.quantize(weights, KINDS[kind]), KINDS[kind]) - weights
        codes = untile(ours[name], weights.shape[1])[2].astype(int)
        spans = np.ptp(codes, axis=-1) if kind == "q4_1" else np.abs(codes).max(axis=-1)
        assert np.mean(spans == {"q4_0": 8, "q4_1": 15, "q8": 127}[kind]) > 0.99
        # Both choose the same q8 steps, so only chance parts them.
        assert np.linalg.norm(change) < np.linalg.norm(theirs) * (1.02 if kind == "q8" else 1), name
        assert errors[name]["relative_error"] == pytest.approx(
            np.linalg.norm(change) / np.linalg.norm(weights), 1e-4
        )
        assert errors[name]["max_error"] == pytest.approx(np.abs(change).max(), 1e-4)


def test_scales_round_and_q8_blocks_pack_as_the_converters_do(npuforge, packs):
    architecture, keys, tensors = as_gguf(packs, "qwen3")
    vectors = {
        "attn_k": ("q4_1_rounding", Q.Q4_1, 32, 4),
        "attn_output": ("q8_8704", Q.Q8_0, 64, 4),
    }
    for role, (name, kind, rows, copies) in vectors.items():
        blocks = np.fromfile(packs / f"tiles/{name}.ggml", np.uint8).reshape(rows, -1)
        tensors[f"blk.0.{role}.weight"] = (np.tile(blocks, (copies, 1)), kind)
    write_gguf(npuforge.folder / "m.gguf", architecture, keys, tensors)
    convert(npuforge, "m.gguf")
    for role, (name, _, _, copies) in zip("ko", vectors.values(), strict=True):
        tiles = result(npuforge)[f"model.layers.0.self_attn.{role}_proj.weight"]
        assert tiles.tobytes() == (packs / f"tiles/{name}.tiles").read_bytes() * copies


@pytest.mark.parametrize("kind", ["q4_1", "q8"])
def test_q4_0_widens_without_loss(npuforge, packs, kind):
    write_gguf(npuforge.folder / "m.gguf", *as_gguf(packs, "lfm2"))
    convert(npuforge, "m.gguf", "--type", kind)
    official = read_tiny(packs, "lfm2")[1]["lm_head.weight"]
    assert np.array_equal(
        dequantize(result(npuforge)["lm_head.weight"], 256), dequantize(official, 256)
    )


@pytest.mark.parametrize(
    "kind",
    ["F16", "BF16", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"],
)
def test_gguf_types_decode_as_in_the_gguf_package(npuforge, packs, kind):
    kind = Q[kind]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    pool = np.random.default_rng(1).integers(0, 256, (4 * 128 * 256 // weights, size), np.uint8)
    with np.errstate(all="ignore"):
        blocks = pool[(np.abs(gguf.dequantize(pool, kind)) < 1e9).all(axis=1)]
    blocks = blocks[: 128 * 256 // weights].reshape(128, -1)
    architecture, keys, tensors = as_gguf(packs, "qwen3")
    write_gguf(
        npuforge.folder / "m.gguf",
        architecture,
        keys,
        tensors | {"token_embd.weight": (blocks, kind)},
    )
    convert(npuforge, "m.gguf")
    assert np.array_equal(
        result(npuforge)["model.embed_tokens.weight"], gguf.dequantize(blocks, kind).astype(BF16)
    )


def test_shards_threads_and_other_towers_do_not_change_the_bytes(npuforge, packs):
    config, tensors = as_checkpoint(packs, "gemma3")
    convert(
        npuforge,
        write_checkpoint(npuforge.folder / "m", config, tensors),
        "--threads",
        1,
        output="one",
    )
    tensors = {f"language_model.{name}": tensor for name, tensor in tensors.items()}
    tensors["vision_tower.vision_model.post_layernorm.weight"] = np.ones(8, BF16)
    places = {name: f"model-0000{1 + i % 2}-of-00002.safetensors" for i, name in enumerate(tensors)}
    for shard in set(places.values()):
        write_tensors(
            npuforge.folder / "s" / shard, {n: t for n, t in tensors.items() if places[n] == shard}
        )
    write_config(npuforge.folder / "s", {"model_type": "gemma3", "text_config": config})
    convert(npuforge, "s", output="by name/")
    npuforge.write("s/model.safetensors.index.json", json.dumps({"weight_map": places}).encode())
    report = convert(npuforge, "s", "--threads", 3, output="new/by index")
    assert report["skipped"] == ["vision_tower.vision_model.post_layernorm.weight"]
    assert json.loads((npuforge.folder / "by name/config.json").read_text()) == config
    assert len({path.read_bytes() for path in npuforge.folder.rglob("model.q4nx")}) == 1


def test_a_tied_head_is_made_and_padded_to_whole_tiles(npuforge, packs):
    config, tensors = as_checkpoint(packs, "smollm2")
    del tensors["lm_head.weight"]
    embedding = tensors["model.embed_tokens.weight"] = tensors["model.embed_tokens.weight"][:100]
    convert(
        npuforge,
        write_checkpoint(npuforge.folder / "m", config | {"vocab_size": 100}, tensors),
        "--type",
        "q8",
    )
    ours = result(npuforge)
    assert np.array_equal(ours["model.embed_tokens.weight"], embedding)
    expected = np.pad(embedding.astype("f"), ((0, 28), (0, 0)))
    np.testing.assert_allclose(
        dequantize(ours["lm_head.weight"], 192), expected, 0, np.abs(expected).max() / 250
    )


def test_a_gguf_files_tokenizer_becomes_the_original(npuforge, packs, smollm2):
    original = json.loads((smollm2 / "tokenizer.json").read_text())
    tokens = sorted(original["model"]["vocab"], key=original["model"]["vocab"].get)
    special = {token["content"] for token in original["added_tokens"]}
    architecture, keys, tensors = as_gguf(packs, "smollm2")
    vocabulary = {
        "model": "gpt2",
        "pre": "smollm",
        "tokens": tokens,
        "merges": original["model"]["merges"],
        "token_type": [3 if token in special else 1 for token in tokens],
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    keys |= {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()} | {
        "tokenizer.chat_template": "T"
    }
    write_gguf(npuforge.folder / "m.gguf", architecture, keys, tensors)
    write_config(npuforge.folder, {"model_type": "qwen3", "rope_theta": 1})
    npuforge.write("tokenizer.json", b'"of another model"')
    report = convert(npuforge, "m.gguf")
    assert (report["servable"], report["geometry"]["rope_theta"]) == (True, 100000)
    text = "<|im_start|>It's 2026:  東京 café 🙂\n\n<|im_end|>"
    ours, theirs = (
        Tokenizer.from_file(str(f / "tokenizer.json")) for f in (npuforge.folder / "out", smollm2)
    )
    assert ours.encode(text).ids == theirs.encode(text).ids

    write_gguf(
        npuforge.folder / "m.gguf",
        architecture,
        keys | {"tokenizer.ggml.add_bos_token": True},
        tensors,
    )
    convert(npuforge, "m.gguf", output="bos")
    ours = Tokenizer.from_file(str(npuforge.folder / "bos/tokenizer.json"))
    assert ours.encode(text).ids == [1, *theirs.encode(text).ids]


def test_every_template_is_copied(npuforge, packs):
    folder = write_checkpoint(npuforge.folder / "m", *as_checkpoint(packs, "smollm2"))
    name = "additional_chat_templates/tool_use.jinja"
    (folder / name).parent.mkdir()
    (folder / name).write_text("{{ tools }}")
    convert(npuforge, folder)
    assert (npuforge.folder / "out" / name).read_text() == "{{ tools }}"


@pytest.mark.parametrize(
    ("file", "config", "cause"),
    [
        (
            "model.safetensors",
            {"quantization_config": {"quant_method": "awq"}},
            "quantised already",
        ),
        ("model.safetensors", {"quantization": {"bits": 4}}, "quantised already"),
        ("adapter_model.safetensors", {}, "merge it into its base model"),
        ("pytorch_model.bin", {}, "save_pretrained"),
    ],
)
def test_other_kinds_of_checkpoint_are_named(npuforge, file, config, cause):
    write_config(npuforge.folder / "m", {"model_type": "llama"} | config)
    write_raw(npuforge.folder / "m" / file, header_of({"lm_head.qweight": ("I8", [4])}))
    assert cause in npuforge.refusal("pack", "convert", "m", "-o", "out")


def test_smollm2_can_be_served(npuforge, smollm2):
    report = convert(npuforge, smollm2, "--type", "q8")
    assert report["servable"] and max(error["relative_error"] for error in report["errors"]) < 0.01
    for name in (
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "generation_config.json",
    ):
        assert (npuforge.folder / "out" / name).read_bytes() == (smollm2 / name).read_bytes()


@pytest.mark.parametrize(
    ("tensors", "config", "cause"),
    [
        ({"mystery": np.ones(1, "f")}, {}, "no known role (first: mystery)"),
        ({"blk.0.attn_norm.weight": np.ones(256, "f")}, {}, "duplicate"),
        ({"lm_head.weight": None}, {}, "missing for lm_head"),
        ({"lm_head.weight": np.ones((128, 256), np.int8)}, {}, "its type, I8, cannot be converted"),
        ({"lm_head.weight": np.ones((127, 256), "f")}, {}, "wrong shape: lm_head.weight"),
        ({}, {"rope_theta": None}, "lacks rope_theta"),
        ({}, {"model_type": "mamba"}, "no forward pass"),
    ],
)
def test_a_model_that_would_not_run_is_refused(npuforge, packs, tensors, config, cause):
    settings, weights = as_checkpoint(packs, "qwen3")
    weights = {name: tensor for name, tensor in (weights | tensors).items() if tensor is not None}
    write_checkpoint(npuforge.folder / "m", settings | config, weights)
    assert cause in npuforge.refusal("pack", "convert", "m", "-o", "out")


def test_nothing_is_overwritten(npuforge, packs):
    write_checkpoint(npuforge.folder / "m", *as_checkpoint(packs, "qwen3"))
    for taken in ("m", "m/config.json", "."):
        assert "already exists" in npuforge.refusal("pack", "convert", "m", "-o", taken)
    (npuforge.folder / "out").mkdir()
    convert(npuforge, "m")
    assert "a pack already" in npuforge.refusal("pack", "convert", "out", "-o", "again")
    npuforge.write("m/tokenizer.json", b'{"model":')
    assert "tokenizer.json: malformed" in npuforge.refusal("pack", "convert", "m", "-o", "again")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_late_fault_leaves_nothing(npuforge, packs, value):
    config, tensors = as_checkpoint(packs, "qwen3")
    tensors["model.layers.1.self_attn.v_proj.weight"][-1, -1] = value
    write_checkpoint(npuforge.folder / "m", config, tensors)
    process = npuforge.start("pack", "convert", "m", "-o", "out")
    assert process.returncode == 2
    assert "v_proj.weight: it holds a NaN or an infinity" in process.stderr.splitlines()[-1]
    assert [path.name for path in npuforge.folder.iterdir()] == ["m"]


def start_large_conversion(npuforge, packs, **options):
    """Of a sparse model with a vocabulary so large that its embedding takes seconds."""
    config, tensors = as_checkpoint(packs, "smollm2")
    shapes = {
        name: ("BF16", tensor.shape) for name, tensor in tensors.items() if "lm_head" not in name
    }
    write_raw(
        npuforge.folder / "m/model.safetensors",
        header_of(shapes | {"model.embed_tokens.weight": ("BF16", (2**18, 192))}),
    )
    write_config(npuforge.folder / "m", config | {"vocab_size": 2**18})
    command = [npuforge.path, "pack", "convert", "m", "-o", "out"]
    return subprocess.Popen(
        command, cwd=npuforge.folder, stderr=subprocess.PIPE, text=True, **options
    )


def test_a_failed_write_leaves_nothing(npuforge, packs):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    process = start_large_conversion(npuforge, packs, preexec_fn=limit_files)
    assert "out/model.q4nx: cannot write" in process.communicate()[1]
    assert (process.returncode, [path.name for path in npuforge.folder.iterdir()]) == (1, ["m"])


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGTERM, 1), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interruption_leaves_nothing(npuforge, packs, sent, code):
    process = start_large_conversion(npuforge, packs)
    while process.poll() is None and not has_written(process, 100_000):
        pass
    process.send_signal(sent)
    assert ("stopped" in process.communicate()[1]) == (sent == signal.SIGTERM)
    assert (process.returncode, [path.name for path in npuforge.folder.iterdir()]) == (code, ["m"])


def has_written(process, count):
    with open(f"/proc/{process.pid}/io") as counters:
        return int(dict(map(str.split, counters))["wchar:"]) > count
