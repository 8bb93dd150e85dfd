"""generate, chat, and the other commands that take a pack."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.program import DIGITS

QUESTION = "What is the capital of France?"
STORY = ("--raw", "--prompt", "Once upon a time", "--new-tokens", 12)


def joined(tokens):
    return ",".join(map(str, tokens))


def template_tokens(tokenizer, *turns):
    messages = [{"role": role, "content": content} for role, content in turns]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]


def chat(npuforge, pack, typed, *words):
    return subprocess.run(
        [npuforge.path, "chat", pack, *map(str, words)],
        input=typed,
        capture_output=True,
        timeout=120,
    )


def test_names_the_capital_through_the_models_template(npuforge, smol_pack, peer_tokenizer):
    reply = npuforge.json("generate", smol_pack, "--prompt", QUESTION)
    assert "Paris" in reply["text"]
    assert (reply["ending"], reply["tokens"][-1]) == ("end_token", peer_tokenizer.eos_token_id)
    assert reply["text"] == peer_tokenizer.decode(reply["tokens"], skip_special_tokens=True)

    prompt = template_tokens(peer_tokenizer, ("user", QUESTION))
    assert reply["prompt_tokens"] == len(prompt)
    assert npuforge.text("generate", smol_pack, "--tokens", joined(prompt)) == reply["text"] + "\n"

    more = len(reply["tokens"]) + 2
    words = ("--prompt", QUESTION, "--ignore-end", "--new-tokens", more)
    assert npuforge.json("generate", smol_pack, *words)["tokens"][:-2] == reply["tokens"]


@pytest.mark.parametrize("family", ["llama3", "gemma3", "lfm2"])
def test_tokens_and_logits_are_those_of_transformers(npuforge, packs, family):
    pack = packs / "tiny" / family
    expected = json.loads((pack / "expected.json").read_text())
    words = ("--tokens", joined(expected["input_ids"]), "--new-tokens", 8, "--precise")
    reply = npuforge.json("generate", pack, *words, "--logits", "logits.npy")
    assert reply["tokens"] == expected["greedy_next"]
    assert npuforge.text("generate", pack, *words) == joined(expected["greedy_next"]) + "\n"
    logits = np.fromfile(pack / "logits.f32", np.float32).reshape(expected["logits_shape"])
    ours = np.load(npuforge.folder / "logits.npy")
    np.testing.assert_allclose(ours, logits, rtol=0, atol=1e-3, strict=True)


def test_the_seed_alone_decides_a_sample(npuforge, smol_pack):
    def sample(*words):
        return npuforge.text("generate", smol_pack, *STORY, "--temperature", 1.5, *words)

    first = sample("--seed", 1, "--threads", 1)
    assert sample("--seed", 1, "--threads", 2) == first
    assert sample("--seed", 2) != first


def test_a_stop_string_may_span_tokens(npuforge, smol_pack):
    whole = npuforge.json("generate", smol_pack, *STORY)["text"]
    stop = whole[12:24]
    cut = npuforge.json("generate", smol_pack, *STORY, "--stop", "never said", "--stop", stop)
    assert (cut["text"], cut["ending"]) == (whole[: whole.index(stop)], "stop_string")


def test_a_prompt_file_may_come_from_windows(npuforge, smol_pack):
    npuforge.write("prompt.txt", b"\xef\xbb\xbfOne\r\nTwo\r\n")
    words = ("generate", smol_pack, "--raw", "--new-tokens", 0, "--logits")
    npuforge.text(*words, "file.npy", "--prompt-file", "prompt.txt")
    npuforge.text(*words, "typed.npy", "--prompt", "One\nTwo")
    assert (npuforge.folder / "file.npy").read_bytes() == (
        npuforge.folder / "typed.npy"
    ).read_bytes()


def test_a_prompt_may_be_piped(npuforge, smol_pack):
    words = ("generate", smol_pack, "--new-tokens", "4")
    piped = subprocess.check_output(
        [npuforge.path, *words, "--prompt-file", "-"], input=QUESTION + "\n", text=True
    )
    assert piped == npuforge.text(*words, "--prompt", QUESTION)


def test_a_prompt_file_in_utf16_is_named(npuforge, smol_pack):
    npuforge.write("prompt.txt", "Hi".encode("utf-16"))
    message = npuforge.refusal("generate", smol_pack, "--prompt-file", "prompt.txt")
    assert "prompt.txt: this is UTF-16" in message


def test_settings_may_hold_pythons_infinity(npuforge, smol_pack, changed_pack):
    names = ("config.json", "tokenizer_config.json")
    pack = changed_pack(
        {n: (smol_pack / n).read_text().replace("{", '{"limit": Infinity,', 1) for n in names}
    )
    assert (
        npuforge.text("generate", pack, "--prompt", QUESTION, "--new-tokens", 2) == "The capital\n"
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tokenizer.json", '{"model": {"vocab": {"a": 1', "JSON"),
        ("generation_config.json", '{"a":', "malformed JSON"),
        ("chat_template.jinja", "Entry not found", "a server's refusal"),
        ("chat_template.jinja", "<!DOCTYPE html>", "a web page"),
        ("chat_template.jinja", "", "empty"),
    ],
)
def test_plan_and_generate_agree_on_a_failed_download(npuforge, changed_pack, name, text, cause):
    pack = changed_pack({name: text})
    plan = npuforge.json("pack", "plan", pack)
    assert (plan["runnable"], plan["servable"]) == (True, False)
    for message in (*plan["obstacles"], npuforge.refusal("generate", pack, "--prompt", "Hi")):
        assert name in message and cause in message


def test_the_context_ends_a_reply(npuforge, packs):
    for context, made in [(5, 2), (3, 0)]:
        words = ("--tokens", "1,2,3", "--context", context)
        reply = npuforge.json("generate", packs / "tiny/llama3", *words)
        assert (len(reply["tokens"]), reply["ending"]) == (made, "context_full")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--tokens", "1,2,3", "--context", 2], "has 3 tokens, and the context holds 2"),
        (["--tokens", "1,128"], "token 128, and the vocabulary goes from 0 to 127"),
        (["--tokens", "1,x"], "item 2 is not a token id"),
        (["--tokens", "1,,2"], "item 2 is not a token id"),
        (["--tokens", ""], "item 1 is not a token id"),
        (["--tokens", "1", "--top-p", 2], "top_p is 2"),
        (["--tokens", "1", "--stop", "a"], "tokenizer.json"),
        (["--tokens", "1", "--prompt", "a"], "excludes"),
        (["--prompt", "a"], "no tokenizer.json"),
        ([], "give --prompt"),
    ],
)
def test_refusals(npuforge, packs, words, cause):
    assert cause in npuforge.refusal("generate", packs / "tiny/llama3", *words, "--logits", "a.npy")


def test_text_that_is_not_utf8_is_refused(npuforge, smol_pack):
    assert "UTF-8" in npuforge.refusal("generate", smol_pack, "--prompt", os.fsdecode(b"caf\xe9"))


def test_a_broken_template_leaves_raw_prompts_working(npuforge, changed_pack):
    pack = changed_pack({"chat_template.jinja": "{% if %}"})
    assert "chat_template.jinja" in npuforge.refusal("generate", pack, "--prompt", "Hi")
    assert npuforge.text("generate", pack, *STORY).strip()


def test_chat_remembers_reuses_and_forgets(npuforge, smol_pack, peer_tokenizer):
    typed = f"\ufeff{QUESTION}\r\n\nAnd of Italy?\n/clear\n{QUESTION}\n/bye\nunread\n".encode()
    process = chat(npuforge, smol_pack, typed, "--json", "--new-tokens", 20)
    assert (process.returncode, process.stderr) == (0, b"")
    first, second, third = map(json.loads, process.stdout.splitlines())
    assert "Paris" in first["text"]
    assert third["text"] == first["text"]
    assert second["reused_tokens"] > first["prompt_tokens"]

    turns = [("user", QUESTION), ("assistant", first["text"]), ("user", "And of Italy?")]
    prompt = joined(template_tokens(peer_tokenizer, *turns))
    afresh = npuforge.json("generate", smol_pack, "--tokens", prompt, "--new-tokens", 20)
    assert second["tokens"] == afresh["tokens"]


def test_chat_keeps_its_commands_from_the_model(npuforge, smol_pack):
    process = chat(
        npuforge, smol_pack, b"/help\n/?\n \n/clear \n/exit\nunread\n", "--new-tokens", 1
    )
    assert (process.returncode, process.stdout, process.stderr.count(b"/bye")) == (0, b"", 2)


def test_chat_refuses_a_message_beyond_the_context(npuforge, smol_pack):
    process = chat(npuforge, smol_pack, b"word " * 100, "--context", 64)
    assert process.returncode == 2
    assert b"the context holds 64" in process.stderr


def test_bench(npuforge, packs):
    pack = packs / "tiny/qwen3"
    result = npuforge.json("bench", pack, "--prompt-tokens", 20, "--new-tokens", 5, "--threads", 1)
    assert (result["prompt_tokens"], result["new_tokens"], result["threads"]) == (20, 5, 1)
    assert result["prefill_tps"] * result["ttft_ms"] == pytest.approx(20 * 1000)
    assert result["decode_tps"] > 0
    assert npuforge.text("--version") == f"npuforge {result['version']}\n"
    assert f"kernels: {result['kernel_set']}" in npuforge.text("bench", pack)
    assert "less than the context" in npuforge.refusal("bench", pack, "--prompt-tokens", 10**6)
    assert "cpu and rk3588" in npuforge.refusal("bench", pack, "--target", "a311d")
    assert "folder of a pack" in npuforge.refusal("bench", DIGITS, "--new-tokens", 5)


def test_inspect_shows_the_plan(npuforge, packs):
    pack = packs / "tiny/phi4"
    assert npuforge.json("inspect", pack) == npuforge.json("pack", "plan", pack)
    assert "use generate" in npuforge.refusal("run", pack)


def test_check_fails_a_pack_whose_last_weights_are_noise(npuforge, packs):
    good = npuforge.json("pack", "check", packs / "tiny/llama3")
    assert good["passed"]
    assert all(check["finding"] and check["rests_on"] for check in good["checks"])

    pack = shutil.copytree(
        packs / "tiny/llama3", npuforge.folder / "noisy", copy_function=shutil.copyfile
    )
    weights = (pack / "model.q4nx").read_bytes()
    (pack / "model.q4nx").write_bytes(weights[:-5120] + b"\xff" * 5120)
    process = npuforge.start("pack", "check", pack)
    assert process.returncode == 1
    assert re.search(r"^failed ", process.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("template", "verdict", "finding"),
    [
        ("a{{ messages[0].content }}", "passed", "renders a message"),
        ("a", "failed", "leaves out the user's message"),
        ("{% if %}", "failed", "chat_template.jinja: line 1"),
        ("b{{ messages[0].content }}", "failed", "token 128 is beyond the model's 128"),
    ],
)
def test_check_tries_the_text_files(npuforge, packs, template, verdict, finding):
    for name in ("config.json", "model.q4nx"):
        (npuforge.folder / name).symlink_to(packs / "tiny/llama3" / name)
    tokenizer = {"model": {"vocab": {"a": 0, "b": 128}, "merges": []}, "decoder": {"type": "Fuse"}}
    npuforge.write("tokenizer.json", json.dumps(tokenizer).encode())
    npuforge.write("chat_template.jinja", template.encode())
    check = json.loads(npuforge.start("pack", "check", ".", "--json").stdout)["checks"][-1]
    assert (check["name"], check["verdict"]) == ("text_files_work", verdict)
    assert finding in check["finding"]


@pytest.mark.parametrize("command", ["plan", "convert", "check"])
def test_pack_commands_have_examples_that_parse(npuforge, command):
    examples = re.findall(r"^  npuforge (.+)", npuforge.text("pack", command, "--help"), re.M)
    assert examples
    for example in examples:
        assert example.startswith(f"pack {command} ")
        assert "see --help" not in npuforge.refusal(*example.split())
