"""Tokenizers, templates and requests, as the `tokenizer` and `chat_template` fuzzers take them."""

import json
from collections.abc import Iterator

from tokenizers import AddedToken, Tokenizer, models

from tests.fuzz.llm.models import joined
from tests.llm_text.forms import FORMS, SPECIAL
from tests.llm_text.samples import CONVERSATIONS, TEXTS, TOOLS
from tests.llm_text.templates import EXPRESSIONS, STATEMENTS, WITH_TOOLS


def tokenizers() -> Iterator[bytes]:
    words = [*SPECIAL, *"aehtĠ▁Ã©1", "th", "the", "Ġthe", "▁a", "<0xC3>", "<0xA9>", "<0x20>"]
    merges = [("t", "h"), ("th", "e"), ("Ġ", "the"), ("▁", "a")]
    for index, form in enumerate(FORMS.values()):
        stages = dict(form)
        vocabulary = {word: number for number, word in enumerate(words)}
        tokenizer = Tokenizer(models.BPE(vocabulary, merges, **stages.pop("model", {})))
        for name, stage in stages.items():
            setattr(tokenizer, name, stage)
        tokenizer.add_special_tokens(["<s>", AddedToken("<mask>", lstrip=True, rstrip=True)])
        tokenizer.add_tokens([AddedToken("word", single_word=True)])
        file = json.loads(tokenizer.to_str())
        if index % 2:
            file["model"]["merges"] = [" ".join(pair) for pair in merges]
        config = {"eos_token": {"content": "<s>"}, "eos_token_id": [1, -1]} if index % 2 else ""
        for text in (TEXTS[1 + index], TEXTS[9]):
            yield joined(file, config, f"{text} the é <mask> word sword<s>\1\21\22")


def templates() -> Iterator[bytes]:
    variables = {
        "s": " Hé, w 😀",
        "n": [3, 1, 2],
        "d": {"city": "a", "days": [1, 2.5], "unit": None},
    }
    messages = [{"role": "user", "content": "Hi"}]
    for source in ["{{ " + line + " }}" for line in EXPRESSIONS] + STATEMENTS:
        yield joined(source, "", messages, "", variables)
    config = {"bos_token": "<s>", "eos_token": {"content": "</s>"}}
    yield joined(WITH_TOOLS, config, CONVERSATIONS[2], TOOLS, {"enable_thinking": False})
    named = [{"name": name, "template": "{{ tools }}"} for name in ("default", "tool_use")]
    for template in (named, "{{ bos_token }}"):
        yield joined("", config | {"chat_template": template}, messages, [])


def requests() -> Iterator[bytes]:
    sampling = {"temperature": 0.5, "top_k": 2, "seed": 1, "stop": ["a"], "logit_bias": {"1": -2}}
    call = {"function": {"name": "f", "arguments": '{"a":1}'}}
    chat = {
        "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "Hi"}]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
        ],
        "tools": [{"function": {"name": "f"}}],
    }
    bodies = [
        ("/v1/chat/completions", chat | {"tool_choice": "auto", "chat_template_kwargs": {"a": 1}}),
        ("/v1/completions", sampling | {"prompt": "Hi", "stream_options": {"include_usage": True}}),
        ("/v1/completions", {"prompt": [[1, 2]], "max_tokens": 3, "n": 1, "echo": False}),
        ("/api/chat", chat | {"think": True, "options": sampling | {"num_predict": 2}}),
        ("/api/generate", {"prompt": "Hi", "system": "Be brief", "raw": False}),
    ]
    for path, body in bodies:
        yield joined(path, body | {"stream": True}, 'a<tool_call>{"name":"f"}</tool_call>')
        yield joined(path, body | {"stream": False}, '{"name":"f","parameters":{}}')
