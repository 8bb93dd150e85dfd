"""Packs whose projections run on the simulated RK3588."""

import json

import numpy as np
import pytest

from tests.llm_serve.conftest import PROGRAM
from tests.llm_serve.server import MESSAGES, QUESTION, Server
from tests.llm_serve.test_generate import chat, joined
from tests.packs.model_files import BF16, TINY, read_tiny, write_config, write_tensors
from tests.packs.test_pack_plan import write_published

NPU = ("--target", "rk3588", "--device", "sim")


def logits_of(npuforge, pack, tokens, *words):
    words = ("--tokens", joined(tokens), "--new-tokens", 0, "--logits", "logits.npy", *words)
    npuforge.json("generate", pack, *words)
    return np.load(npuforge.folder / "logits.npy")


def worst_cosine(ours, theirs):
    ours, theirs = np.float64(ours), np.float64(theirs)
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return ((ours * theirs).sum(axis=1) / lengths).min()


@pytest.mark.parametrize("family", TINY)
def test_logits_are_those_of_transformers(npuforge, packs, family):
    pack = packs / "tiny" / family
    expected = json.loads((pack / "expected.json").read_text())
    theirs = np.fromfile(pack / "logits.f32", np.float32).reshape(expected["logits_shape"])
    assert worst_cosine(logits_of(npuforge, pack, expected["input_ids"], *NPU), theirs) >= 0.999
    words = ("--tokens", joined(expected["input_ids"]), "--new-tokens", 8, *NPU)
    reply = npuforge.json("generate", pack, *words)
    assert reply["tokens"] == expected["greedy_next"]
    assert (reply["target"], reply["device"]) == ("rk3588", "sim")


def test_a_token_depends_on_neither_the_threads_nor_later_tokens(npuforge, packs):
    pack, tokens = packs / "tiny/qwen3", list(range(1, 42))
    whole = logits_of(npuforge, pack, tokens, *NPU, "--threads", 1)
    for length in (1, 6):
        start = logits_of(npuforge, pack, tokens[:length], *NPU, "--threads", 2)
        np.testing.assert_array_equal(start, whole[:length])


@pytest.mark.parametrize("factor", [2.0**20, 2.0**-30])
def test_activations_beyond_the_range_of_fp16_keep_their_precision(npuforge, packs, factor):
    config, tensors = read_tiny(packs, "llama3")
    tensors["model.norm.weight"] = (np.float32(tensors["model.norm.weight"]) * factor).astype(BF16)
    write_config(npuforge.folder / "scaled", config)
    write_tensors(npuforge.folder / "scaled/model.q4nx", tensors)
    usual = logits_of(npuforge, packs / "tiny/llama3", [1, 2, 3], *NPU)
    np.testing.assert_array_equal(logits_of(npuforge, "scaled", [1, 2, 3], *NPU), usual * factor)


def test_it_says_where_it_runs(npuforge, packs):
    pack = packs / "tiny/llama3"
    process = npuforge.start("generate", pack, "--tokens", 1, "--new-tokens", 1, *NPU)
    assert "rk3588 on the simulator" in process.stderr
    assert process.stdout.strip().isdigit()
    assert "rk3588 on the simulator" in npuforge.text("bench", pack, *NPU)
    assert npuforge.json("bench", pack, *NPU)["device"] == "sim"


def test_refusals(npuforge, packs):
    words = ("generate", packs / "tiny/llama3", "--tokens", 1)
    assert "--precise" in npuforge.refusal(*words, *NPU, "--precise")
    assert "needs no board" in npuforge.refusal(*words, "--device", "board")

    write_published(packs, "Qwen3-4B", npuforge.folder / "large/model.q4nx")
    npuforge.write("large/config.json", (packs / "configs/Qwen3-4B-NPU2.config.json").read_bytes())
    assert "7.49 GiB in FP16" in npuforge.refusal("generate", "large", "--tokens", 1, *NPU)


def test_a_real_model_chats_and_serves(npuforge, smol_pack):
    reply = json.loads(chat(npuforge, smol_pack, QUESTION.encode(), *NPU, "--json").stdout)
    assert ("Paris" in reply["text"], reply["device"]) == (True, "sim")
    with Server(PROGRAM, smol_pack, *NPU) as server:
        assert server.device == "sim"
        answer = server.openai().chat.completions.create(model="any", messages=MESSAGES)
    assert answer.choices[0].message.content == reply["text"]
