"""Token ids and decoded text against transformers and its `tokenizers`."""

import json
import random
import re

import pytest
from transformers import PreTrainedTokenizerFast

from tests.llm_text.forms import FORMS, train
from tests.llm_text.probe import RefusalError
from tests.llm_text.samples import TEXTS, scrambled


def decoded(probe, tokens, skip_special=True):
    return "".join(probe.ask("decode", tokens=tokens, skip_special=skip_special))


def test_smollm2_equals_transformers(probe, smollm2):
    # AutoTokenizer of transformers 5 would drop the Digits step that the file has.
    peer = PreTrainedTokenizerFast.from_pretrained(smollm2)
    facts = probe.ask("load_tokenizer", folder=smollm2)
    assert (facts["size"], facts["end_tokens"]) == (len(peer), [peer.eos_token_id])
    for text in TEXTS + scrambled(1, 1000):
        tokens = peer.encode(text)
        assert probe.ask("encode", text=text) == tokens, text
        assert decoded(probe, tokens, skip_special=False) == peer.decode(tokens)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_equals_the_peer(probe, tmp_path, form):
    peer = train(form, tmp_path)
    probe.ask("load_tokenizer", folder=tmp_path)
    for index, text in enumerate(TEXTS + scrambled(2, 600)):
        flag = index % 2 == 0
        tokens = peer.encode(text, add_special_tokens=flag).ids
        assert probe.ask("encode", text=text, add_special=flag) == tokens, text
        assert decoded(probe, tokens, flag) == peer.decode(tokens, skip_special_tokens=flag), text


def test_a_character_waits_for_its_last_byte(probe, tmp_path):
    peer = train("gemma3", tmp_path)
    probe.ask("load_tokenizer", folder=tmp_path)
    tokens = [peer.token_to_id(f"<0x{byte:02X}>") for byte in "😀é€".encode()[:-1]]
    assert probe.ask("decode", tokens=tokens) == ["", "", "", "😀", "", "é", "", "", "\ufffd"]


def test_any_bytes_decode_as_python_does(probe, tmp_path):
    peer = train("gemma3", tmp_path)
    probe.ask("load_tokenizer", folder=tmp_path)
    edges = bytes.fromhex("41 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ed ef f0 f1 f4 f5 ff")
    data = bytes(random.Random(3).choices(edges, k=20_000))
    tokens = [peer.token_to_id(f"<0x{byte:02X}>") for byte in data]
    assert decoded(probe, [-1, *tokens, 10**6]) == data.decode(errors="replace")


@pytest.mark.parametrize("form", ["qwen", "phi4", "gemma3"])
def test_long_runs_equal_the_peer(probe, tmp_path, form):
    peer = train(form, tmp_path)
    probe.ask("load_tokenizer", folder=tmp_path)
    text = "".join(run * 30_000 for run in [" ", "a", "\n ", "A", "7", "\u0307\u0323", "<"])
    assert probe.ask("encode", text=text) == peer.encode(text).ids


def test_text_must_be_utf8(probe, tmp_path):
    train("qwen", tmp_path)
    probe.ask("load_tokenizer", folder=tmp_path)
    (tmp_path / "latin1.txt").write_bytes("café au lait".encode("latin-1"))
    with pytest.raises(RefusalError, match="not UTF-8 at byte 3"):
        probe.ask("encode_file", path=tmp_path / "latin1.txt")


def tiny_file():
    return {
        "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
        "decoder": {"type": "Fuse"},
    }


def test_files_as_people_save_them(probe, tmp_path):
    file = tiny_file()
    file["model"]["merges"] = ["#version: 0.2", "a b"]
    text = json.dumps(file, sort_keys=True, indent=1).replace("\n", "\r\n")
    (tmp_path / "tokenizer.json").write_bytes(text.encode("utf-8-sig"))
    probe.ask("load_tokenizer", folder=tmp_path)
    assert probe.ask("encode", text="aab") == [0, 2]


def test_end_tokens_come_from_every_file(probe, tmp_path):
    for name, contents in {
        "tokenizer": tiny_file(),
        "tokenizer_config": {"eos_token": {"content": "ab"}, "eos_token_id": [7, 1]},
        "generation_config": {"eos_token_id": 5},
        "config": {"eos_token_id": [1, 9]},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(contents))
    assert probe.ask("load_tokenizer", folder=tmp_path)["end_tokens"] == [1, 2, 5, 7, 9]


def split(pattern, behavior="Isolated"):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior}


def framed(names, ids):
    return {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "s"}}] * names + [{"Sequence": {}}],
        "special_tokens": {"s": {"ids": [0] * ids}},
    }


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("normalizer", {"type": "NFKC"}, "normalizer: NFKC is not supported"),
        ("normalizer", {"type": "Replace", "pattern": {"Regex": "a"}}, "Replace with a Regex"),
        ("normalizer", 5, "normalizer: `type` is missing"),
        ("pre_tokenizer", {"type": "Metaspace"}, "pre_tokenizer: Metaspace is not supported"),
        ("pre_tokenizer", split("a", "Contiguous"), "behavior Contiguous is not supported"),
        ("pre_tokenizer", split("(a"), "the pattern (a is unusable"),
        ("post_processor", {"type": "BertProcessing"}, "BertProcessing is not supported"),
        ("post_processor", framed(20, 20), "adding over 256 tokens to one end of a text"),
        ("decoder", {"type": "WordPiece"}, "decoder: WordPiece"),
        ("added_tokens", [{"content": "x", "id": 2**40}], "added_tokens: the token id"),
        ("model.type", "Unigram", "model: Unigram is not supported"),
        ("model.dropout", 0.1, "dropout is not supported"),
        ("model.end_of_word_suffix", "</w>", "end_of_word_suffix is not supported"),
        ("model.vocab", {"a": 0, "b": 0}, "two tokens have the id 0"),
        ("model.vocab", {"a": -1}, 'the id of "a" is not a whole number'),
        ("model.merges", [["b", "a"]], '`vocab` lacks "ba"'),
        ("model.merges", [["a", "b", "a"]], "a merge is not a pair"),
        ("model.merges", [[["a"]]], "a merge is not a pair"),
    ],
)
def test_other_forms_are_refused_by_name(probe, tmp_path, key, value, message):
    file = tiny_file()
    (file["model"] if "." in key else file)[key.removeprefix("model.")] = value
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    with pytest.raises(RefusalError, match=r"tokenizer\.json: .*" + re.escape(message)):
        probe.ask("load_tokenizer", folder=tmp_path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "the file is empty"),
        (json.dumps(tiny_file()).encode()[:50], "malformed JSON: parse error at line 1"),
        (b'{"\xff', "malformed JSON"),
        (b"[]", "not a JSON object"),
        (b"[" * 1000, "nested more than 64 deep"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
)
def test_damaged_files_are_refused(probe, tmp_path, contents, message):
    (tmp_path / "tokenizer.json").write_bytes(contents)
    with pytest.raises(RefusalError, match=message):
        probe.ask("load_tokenizer", folder=tmp_path)


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"pre_tokenizer": split("(a|aa)+$")}, "pattern gave up"),
        ({"pre_tokenizer": split(r"(?=(?1))(?(DEFINE)(a+\K))")}, "out of order|pattern gave up"),
        ({"normalizer": {"type": "Prepend", "prepend": "b" * 2000}}, "over 16 times as long"),
        (
            {"normalizer": {"type": "Replace", "pattern": {"String": "a"}, "content": "b" * 17}},
            "over 16 times as long",
        ),
    ],
    ids=["backtracking", "backwards", "prepend", "replace"],
)
def test_a_step_that_would_run_away_is_stopped(probe, tmp_path, stage, message):
    (tmp_path / "tokenizer.json").write_text(json.dumps(tiny_file() | stage))
    probe.ask("load_tokenizer", folder=tmp_path)
    with pytest.raises(RefusalError, match=message):
        probe.ask("encode", text="a" * 100 + "b")
