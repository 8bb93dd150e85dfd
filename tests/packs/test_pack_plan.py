"""`pack plan`: roles, geometry, and what it says of models that are wrong."""

import json
import re

import gguf
import numpy as np
import pytest

from tests.packs.model_files import (
    BF16,
    TINY,
    header_of,
    read_tiny,
    write_config,
    write_gguf,
    write_raw,
    write_tensors,
)

ALL_KNOWN = "every tensor has a known role"
FAULTS = ("unassigned", "duplicates", "empty_slots", "wrong_shapes")
QUERY = "model.layers.1.self_attn.q_proj.weight"


def plan_of(npuforge, path="m"):
    plan = npuforge.json("pack", "plan", path)
    assert sum(plan["role_counts"].values()) == plan["tensors"]
    return plan


def assert_classified(plan, count, faults=FAULTS):
    assert {fault: plan[fault] for fault in faults if plan[fault]} == {}
    assert (plan["tensors"], len(plan["roles"]), plan["note"]) == (count, count, ALL_KNOWN)


def write_published(packs, name, path):
    entry = json.loads((packs / "headers/index.json").read_text())[name]
    header = (packs / f"headers/{name}.header.json").read_bytes()
    write_raw(path, header, entry["published_file_bytes"] - 8 - len(header))
    return entry


@pytest.fixture
def altered(npuforge, packs):
    """Plans a tiny pack after changes to its tensors and its configuration; None removes one."""

    def plan(tensors=(), config=(), name="qwen3"):
        settings, weights = read_tiny(packs, name)
        weights = {k: v for k, v in (weights | dict(tensors)).items() if v is not None}
        write_tensors(npuforge.folder / "m/model.q4nx", weights)
        write_config(npuforge.folder / "m", settings | dict(config))
        return plan_of(npuforge)

    return plan


def test_published_headers_classify_fully(npuforge, packs):
    names = json.loads((packs / "headers/index.json").read_text())
    assert len(names) == 17
    for name in names:
        entry = write_published(packs, name, npuforge.folder / name / "model.q4nx")
        assert_classified(plan_of(npuforge, name), entry["tensors"])
        if not entry["geometry"]:
            continue
        write_config(npuforge.folder / name, entry["geometry"])
        plan = plan_of(npuforge, name)
        assert_classified(plan, entry["tensors"])
        expected = {key: value for key, value in entry["geometry"].items() if key != "model_type"}
        if name.startswith("Qwen2.5"):
            expected["intermediate_size"] = 11264
        assert plan["geometry"].items() >= expected.items()


def test_shapes_give_the_geometry_without_a_configuration(npuforge, packs):
    entry = write_published(packs, "Qwen3-0.6B", npuforge.folder / "m/model.q4nx")
    plan = plan_of(npuforge)
    assert plan["geometry"] | {"model_type": "qwen3"} == entry["geometry"]
    assert set(plan["geometry_source"].values()) == {"tensor shapes", "tensor names"}
    assert "config.json is missing" in plan["obstacles"][0]


def test_a_published_pack_can_be_served_once_it_has_its_text_files(npuforge, packs):
    write_published(packs, "Qwen3-4B", npuforge.folder / "m/model.q4nx")
    npuforge.write("m/config.json", (packs / "configs/Qwen3-4B-NPU2.config.json").read_bytes())
    plan = plan_of(npuforge)
    assert (plan["usable"], plan["runnable"], plan["servable"]) == (True, True, False)
    assert [text.split(" is missing")[0] for text in plan["obstacles"]] == [
        "tokenizer.json",
        "a chat template",
    ]
    npuforge.write("m/tokenizer.json", b"{}")
    npuforge.write("m/tokenizer_config.json", b'{"chat_template": "x"}')
    assert plan_of(npuforge)["servable"]

    write_published(packs, "Qwen3-VL-4B-Instruct.vision", npuforge.folder / "m/vision_weight.q4nx")
    plan = plan_of(npuforge)
    assert (plan["tower_counts"], plan["servable"]) == ({"text": 399, "vision": 315}, True)
    alone = plan_of(npuforge, "m/vision_weight.q4nx")
    assert (alone["usable"], alone["obstacles"]) == (True, ["it holds no text model"])


def test_tiles_of_an_unknown_layout_are_refused_by_name(npuforge, packs):
    entry = write_published(packs, "Gemma3-1B", npuforge.folder / "m/model.q4nx")
    write_config(npuforge.folder / "m", entry["geometry"])
    plan = plan_of(npuforge)
    assert not plan["usable"]
    assert any("lm_head.weight (1280 bytes)" in text for text in plan["obstacles"])


def test_real_checkpoints_classify_fully_from_their_index(npuforge, packs):
    indices = sorted((packs / "names/checkpoints").glob("*.index.json"))
    assert len(indices) == 7
    (npuforge.folder / "m").mkdir()
    for index in indices:
        npuforge.write("m/model.safetensors.index.json", index.read_bytes())
        npuforge.write(
            "m/config.json", index.with_name(index.name.replace("index", "config")).read_bytes()
        )
        plan = plan_of(npuforge)
        assert_classified(plan, len(json.loads(index.read_text())["weight_map"]))
        assert not plan["usable"]
        assert "the download is incomplete" in plan["obstacles"][0]


@pytest.mark.parametrize("with_config", [True, False])
def test_roles_agree_with_the_gguf_names(npuforge, packs, with_config):
    lists = sorted((packs / "names/architectures").glob("*.tsv"))
    assert len(lists) == 37
    compared = 0
    for path in lists:
        rows = [line.split("\t") for line in path.read_text().splitlines()]
        folder = npuforge.folder / path.stem
        shapes = {
            name: ("BF16", [int(n) for n in re.findall(r"\d+", shape)]) for name, shape, _ in rows
        }
        write_raw(folder / "model.safetensors", header_of(shapes))
        if with_config:
            write_config(folder, {"model_type": path.stem})
        plan = plan_of(npuforge, folder)
        assert_classified(plan, len(rows), ("unassigned", "duplicates", "wrong_shapes"))

        twins = {name: twin for name, _, twin in rows if twin != "-"}
        write_gguf(
            npuforge.folder / "m.gguf",
            path.stem,
            {},
            dict.fromkeys(twins.values(), np.zeros(1, "f")),
        )
        slots = plan_of(npuforge, "m.gguf")["slots"]
        for name, twin in twins.items():
            for field in ("tower", "layer", "role", "part"):
                assert plan["slots"][name][field] == slots[twin][field], (path.stem, name, twin)
            compared += 1
    assert compared == 530


@pytest.mark.parametrize(
    ("name", "slot"),
    [
        ("blk.10.attn_output.weight", ("text", 10, None, "o_proj", "weight")),
        ("blk.2.attn_q_norm.weight", ("text", 2, None, "q_norm", "weight")),
        ("blk.0.ffn_gate_inp.bias", ("text", 0, None, "router", "bias")),
        ("layers.3.feed_forward.w3.weight", ("text", 3, None, "up_proj", "weight")),
        ("layers.3.attention.wo.weight", ("text", 3, None, "o_proj", "weight")),
        ("model.layer.1.linear_attn.qkv_proj.weight", ("text", 1, None, "ssm_in", "weight")),
        ("model.layers.1.self_attn.gate_proj.weight", ("text", 1, None, "ssm_gate", "weight")),
        ("model.layers.1.linear_attn.dt_bias", ("text", 1, None, "ssm_dt", "bias")),
        ("model.layers.1.mlp.experts.17.up_proj.weight", ("text", 1, 17, "expert_up", "weight")),
        ("model.layers.1.mlp.experts.gate_proj_bias", ("text", 1, None, "expert_gate", "bias")),
        ("model.embed_tokens.weight.scale", ("text", None, None, "embed", "scale")),
        (
            "model.per_layer_model_proj.weight_layer7",
            ("text", 7, None, "per_layer_model_proj", "weight"),
        ),
        ("mtp.fc.weight", ("draft", None, None, "draft.draft_proj", "weight")),
        ("model.mtp.layers.0.mlp.up_proj.weight", ("draft", 0, None, "draft.up_proj", "weight")),
        ("v.blk.4.attn_q.bias", ("vision", 4, None, "vision.q_proj", "bias")),
        ("model.vision.4.ffn.up_input_max", ("vision", 4, None, "vision.up_proj", "input_max")),
        ("model.audio.2.conv_dw.weight", ("audio", 2, None, "audio.shortconv_conv", "weight")),
        ("mm.a.fc.weight", ("audio", None, None, "audio.projector", "weight")),
        ("model.layers.0.self_attn.q_proj.lora_A.weight", (None,) * 5),
        ("model.layers.0.self_attn.q_proj", (None,) * 5),
        ("model.layers.x.self_attn.q_proj.weight", (None,) * 5),
        ("model.layers.99999999999.mlp.up_proj.weight", (None,) * 5),
        ("my_lm_head.weight", (None,) * 5),
        ("model.visual.mystery.weight", (None,) * 5),
    ],
)
def test_whole_names_decide_the_slot(npuforge, name, slot):
    write_raw(npuforge.folder / "m.safetensors", header_of({name: ("F32", [1])}))
    found = plan_of(npuforge, "m.safetensors")["slots"][name]
    assert tuple(found[key] for key in ("tower", "layer", "expert", "role", "part")) == slot


def test_the_last_blocks_of_a_gguf_file_are_its_draft_head(npuforge):
    names = ["blk.0.attn_qkv.weight", "blk.0.ssm_out.weight", "blk.1.nextn.eh_proj.weight"]
    keys = {"block_count": 2, "nextn_predict_layers": 1}
    write_gguf(npuforge.folder / "m.gguf", "qwen35", keys, dict.fromkeys(names, np.zeros(1, "f")))
    roles = plan_of(npuforge, "m.gguf")["roles"]
    assert [roles[name] for name in names] == ["ssm_in", "ssm_out", "draft.draft_proj"]


@pytest.mark.parametrize("name", TINY)
def test_tiny_packs_can_run(npuforge, packs, name):
    plan = plan_of(npuforge, packs / "tiny" / name)
    assert (plan["container"], plan["usable"], plan["runnable"]) == ("q4nx", True, True)


def test_unknown_tensors_get_no_role_and_are_all_listed(npuforge, altered):
    names = [f"model.layers.0.flux_capacitor_{i}.weight" for i in range(25)]
    plan = altered(dict.fromkeys(names, np.zeros(4, BF16)))
    note = f"25 of 50 tensors have no known role (first: {names[0]})"
    assert (plan["note"], plan["unassigned"]) == (note, names)
    assert not (plan["usable"] or plan["runnable"] or set(names) & set(plan["roles"]))
    text = npuforge.text("pack", "plan", "m")
    assert note in text and ALL_KNOWN not in text and "and 15 more" in text
    assert f"  {names[-1]}\n" in npuforge.text("pack", "plan", "m", "--tensors")


def test_a_name_cannot_steer_the_terminal(npuforge, altered):
    altered({"a\x1b[2J\nb": np.zeros(4, BF16)})
    assert "\x1b" not in npuforge.text("pack", "plan", "m", "--tensors")


@pytest.mark.parametrize(
    "rival", ["blk.1.attn_q.weight", "model.layers.1.self_attn.qkv_proj.weight"]
)
def test_two_names_for_one_slot_are_refused(altered, rival):
    plan = altered({rival: np.zeros((16, 5120), np.int8)})
    assert plan["duplicates"][0] == {"slot": "layer 1 q_proj", "names": [QUERY, rival]}
    assert not (plan["usable"] or plan["runnable"])


def test_one_name_twice_in_a_header_is_a_duplicate(npuforge):
    header = json.dumps(header_of({"lm_head.weight": ("F32", [1]), "twin": ("F32", [1])}))
    write_raw(
        npuforge.folder / "m/model.q4nx", header.replace("twin", "lm_head.weight").encode(), 8
    )
    assert plan_of(npuforge)["duplicates"] == [{"slot": "lm_head", "names": ["lm_head.weight"] * 2}]


def test_rows_that_do_not_fill_their_tiles_stop_a_pack(npuforge, altered):
    """Its products would write 32 keys and 32 values for each token where there is room for 2."""
    tile = np.zeros((1, 5120), np.int8)
    thin = {
        f"model.layers.{layer}.self_attn.{role}_proj.weight": tile
        for layer in range(2)
        for role in "kv"
    }
    config = {"num_attention_heads": 96, "num_key_value_heads": 1, "head_dim": 2}
    assert altered(thin, config, "smollm2")["usable"]
    assert "do not fill its tiles" in npuforge.refusal("generate", "m", "--tokens", "1")


def test_a_convolution_needs_taps(npuforge, altered):
    taps = {"model.layers.0.shortconv.conv.weight": np.zeros((256, 0), BF16)}
    assert altered(taps, {"conv_L_cache": None}, "lfm2")["missing_geometry"] == ["conv_L_cache"]
    assert "lacks conv_L_cache" in npuforge.refusal("generate", "m", "--tokens", "1")


def test_the_list_of_empty_slots_grows_no_faster_than_the_header(npuforge):
    places = [(layer, expert) for layer in range(2) for expert in range(100)]
    places += [(2 + expert, expert) for expert in range(100)]
    names = [f"blk.{layer}.ffn_up.{expert}.weight" for layer, expert in places]
    write_raw(npuforge.folder / "m/model.q4nx", header_of(dict.fromkeys(names, ("F32", [1]))))
    empty = plan_of(npuforge)["empty_slots"]
    assert len(empty) < 2 * len(names) and empty[-1] == "99 slots of text layer 101"


def test_empty_slots_are_named(npuforge, packs, altered):
    plan = altered({QUERY: None, "lm_head.weight": None})
    assert (plan["empty_slots"], plan["usable"]) == (["lm_head", "layer 1 q_proj"], False)

    header = json.loads((packs / "headers/Qwen3.6-35B-A3B.header.json").read_text())
    del header["model.layer.7.moe_router.weight"]
    write_raw(npuforge.folder / "moe/model.q4nx", header)
    assert plan_of(npuforge, "moe")["empty_slots"] == ["layer 7 router"]


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        (QUERY, np.zeros((15, 5120), np.int8)),
        ("model.layers.0.mlp.gate_proj.weight", np.zeros((16, 5120), np.int8)),
        ("model.layers.0.mlp.down_proj.weight", np.zeros((4, 2, 8704), np.int8)),
        ("model.layers.0.input_layernorm.weight", np.zeros(255, BF16)),
        ("model.embed_tokens.weight", np.zeros((256, 128), BF16)),
        ("model.layers.2.input_layernorm.weight", np.zeros(256, BF16)),
    ],
)
def test_only_the_wrong_shape_is_named(altered, name, tensor):
    plan = altered({name: tensor})
    assert ([text.split()[0] for text in plan["wrong_shapes"]], plan["usable"]) == ([name], False)


@pytest.mark.parametrize(
    ("pack", "key"),
    [
        ("qwen3", "rms_norm_eps"),
        ("qwen3", "rope_theta"),
        ("qwen3", "model_type"),
        ("lfm2", "norm_eps"),
        ("gemma3", "sliding_window"),
        ("phi4", "original_max_position_embeddings"),
        ("smollm2", "rope_theta"),
    ],
)
def test_a_missing_key_is_named(altered, pack, key):
    plan = altered(config={key: None}, name=pack)
    assert (plan["obstacles"][0], plan["usable"]) == (f"config.json lacks {key}", False)


@pytest.mark.parametrize(
    ("tensors", "config", "cause"),
    [
        ({}, {"model_type": "olmoe"}, "no forward pass for model_type olmoe"),
        ({}, {"rope_scaling": {"type": "yarn", "factor": 4}}, "yarn"),
        ({}, {"hidden_act": "relu"}, "relu"),
        ({"model.layers.0.mlp.up_proj.bias": np.zeros(256, BF16)}, {}, "mlp.up_proj.bias"),
        ({QUERY: np.zeros((512, 256), BF16)}, {}, f"{QUERY} is BF16"),
    ],
)
def test_what_the_forward_pass_would_ignore_stops_it(altered, tensors, config, cause):
    plan = altered(tensors, config)
    assert (plan["usable"], plan["runnable"]) == (True, False)
    assert cause in plan["obstacles"][0]


def test_a_configuration_as_editors_and_python_save_it(npuforge, altered):
    expected = altered(
        config={"limit": [0, float("inf")], "note": 'NaN \\" Infinity', "head_dim": 128.0}
    )
    assert expected["runnable"]
    text = json.dumps(json.loads((npuforge.folder / "m/config.json").read_text()), indent=2)
    npuforge.write("m/config.json", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert plan_of(npuforge) == expected


def test_gguf_types_have_the_sizes_of_the_gguf_package(npuforge):
    kinds = [kind for kind in gguf.GGMLQuantizationType if kind.value <= 39 and kind.name != "Q8_1"]
    sizes = {kind: gguf.GGML_QUANT_SIZES[kind] for kind in kinds}
    tensors = {
        kind.name: (np.zeros((1, 256 // n * size), np.uint8), kind)
        for kind, (n, size) in sizes.items()
    }
    write_gguf(npuforge.folder / "m.gguf", "llama", {}, tensors)
    plan = plan_of(npuforge, "m.gguf")
    assert all(slot["type"] == name for name, slot in plan["slots"].items())
    assert plan["bytes"] == sum(blocks.size for blocks, _ in tensors.values())
