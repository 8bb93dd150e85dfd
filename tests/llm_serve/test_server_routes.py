"""The routes, through OpenAI's and Ollama's own clients."""

import json

import ollama
import openai
import pytest

from tests.llm_serve.server import MESSAGES, QUESTION, Server

CHAT = "/v1/chat/completions"


def complete(server, **fields):
    return server.openai().chat.completions.create(
        **{"model": "SmolLM2", "messages": MESSAGES} | fields
    )


def text_of(completion):
    return completion.choices[0].message.content


@pytest.mark.parametrize("fields", [{}, {"temperature": 1.2}, {"temperature": 1.2, "seed": 5}])
def test_identical_requests_return_identical_text(server, fields):
    server.openai().completions.create(model="SmolLM2", prompt="Else", max_tokens=1)
    replies = [complete(server, max_tokens=16, **fields) for _ in range(3)]
    assert len({text_of(reply) for reply in replies}) == 1
    cached = [reply.usage.prompt_tokens_details.cached_tokens for reply in replies]
    assert cached == [0, *[replies[0].usage.prompt_tokens - 1] * 2]


def test_seeds_differ(server):
    replies = [complete(server, max_tokens=8, temperature=2, seed=seed) for seed in (1, 2, -1, -1)]
    assert len({text_of(reply) for reply in replies}) == 4


def test_a_stream_adds_up_to_the_whole_answer(server, peer_tokenizer):
    whole = complete(server)
    assert "Paris" in text_of(whole)
    assert (whole.choices[0].finish_reason, whole.choices[0].message.role) == ("stop", "assistant")
    prompt = peer_tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True)["input_ids"]
    assert whole.usage.prompt_tokens == len(prompt)

    *chunks, last = complete(server, stream=True, stream_options={"include_usage": True})
    choices = [chunk.choices[0] for chunk in chunks]
    assert len(choices) > 3
    assert "".join(choice.delta.content or "" for choice in choices) == text_of(whole)
    assert choices[0].delta.role == "assistant"
    assert [choice.finish_reason for choice in choices[-2:]] == [None, "stop"]
    assert (last.choices, last.usage.total_tokens) == ([], whole.usage.total_tokens)


def test_limits_stops_and_content_parts(server):
    whole = text_of(complete(server))
    assert text_of(complete(server, stop="Paris")) == whole[: whole.index("Paris")]
    short = complete(server, max_completion_tokens=2)
    assert (short.choices[0].finish_reason, short.usage.completion_tokens) == ("length", 2)
    parts = [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}]
    assert text_of(complete(server, messages=parts)) == whole


def test_completions_and_models(server, peer_tokenizer):
    client = server.openai()
    (model,) = client.models.list()
    assert model.id == client.models.retrieve("SmolLM2").id == "SmolLM2"

    def create(prompt, **fields):
        return client.completions.create(model=model.id, prompt=prompt, **fields)

    prompt = "1, 2, 3, 4,"
    whole = create(prompt)
    text = whole.choices[0].text
    assert text.startswith(" 5, 6")
    assert whole.usage.completion_tokens == 16
    assert "".join(chunk.choices[0].text for chunk in create([prompt], stream=True)) == text
    assert create(peer_tokenizer.encode(prompt)).choices[0].text == text
    (cat,) = peer_tokenizer.encode(" cat")
    assert create(prompt, max_tokens=2, logit_bias={cat: 100}).choices[0].text == " cat cat"


def test_ollama(server):
    client = server.ollama()
    (model,) = client.list().models
    assert (model.model, model.details.family) == ("SmolLM2", "llama")
    assert client.show(model.model).modelinfo["llama.context_length"] == 512

    expected = text_of(complete(server))
    whole = client.chat(model.model, MESSAGES)
    assert (whole.message.content, whole.done, whole.done_reason) == (expected, True, "stop")
    parts = list(client.generate(model.model, QUESTION, stream=True))
    assert "".join(part.response for part in parts) == expected
    assert [part.done for part in parts[-3:]] == [False, False, True]

    raw = client.generate(model.model, "1, 2, 3, 4,", raw=True, options={"num_predict": 3})
    assert (raw.response, raw.done_reason, raw.eval_count) == (" 5,", "length", 3)
    assert client.generate(model.model).done_reason == "load"


def test_tool_calls_go_both_ways(npuforge, changed_pack):
    """The template repeats the conversation's call, and the model goes on repeating it."""
    template = (
        "{% for _ in range(4) %}<tool_call>"
        "{{ messages[0].tool_calls[0].function | tojson }}</tool_call>\n{% endfor %}"
    )
    tools = [{"type": "function", "function": {"name": "weather"}}]
    function = {"name": "weather", "arguments": '{"city":"Oslo"}'}
    messages = [{"role": "assistant", "content": None, "tool_calls": [{"function": function}]}]
    fields = {"messages": messages, "tools": tools, "stop": "\n", "max_tokens": 60}
    with Server(npuforge.path, changed_pack({"chat_template.jinja": template})) as server:
        (choice,) = complete(server, **fields).choices
        assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
        assert choice.message.tool_calls[0].function.to_dict() == function
        first, _ = complete(server, **fields, stream=True)
        assert first.choices[0].delta.tool_calls[0].function.to_dict() == function
        assert text_of(complete(server, **fields, tool_choice="none")).startswith("<tool_call>")

        _, reply = server.ask("/api/chat", fields | {"stream": False, "options": fields})
        (call,) = reply["message"]["tool_calls"]
        assert call["function"] == {"name": "weather", "arguments": {"city": "Oslo"}}


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_beyond_the_context_is_refused(server, stream):
    messages = [{"role": "user", "content": "word " * 600}]
    cause = r"the prompt has 6\d\d tokens, and the context holds 512"
    with pytest.raises(openai.BadRequestError, match=cause):
        complete(server, messages=messages, stream=stream)
    with pytest.raises(ollama.ResponseError, match=cause):
        list(server.ollama().chat("SmolLM2", messages, stream=stream))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"messages": [', "malformed JSON: parse error at line 1, column 15"),
        (b"", "malformed JSON"),
        (b'{"a": "\xff"}', "UTF-8"),
        (b'{"a": 1e999}', "malformed JSON"),
        (b"[]", "must be an object"),
        (b"[" * 100_000, "nested more than 64 deep"),
        (json.dumps(dict.fromkeys(range(2000))), "more than 1024 keys"),
        ({"messages": None}, "'messages' must hold at least one"),
        ({"messages": "Hi"}, "'messages' must be an array"),
        ({"messages": ["Hi"]}, "'messages[0]' must be an object"),
        ({"messages": [{"content": "Hi"}]}, "'messages[0].role' is missing"),
        ({"messages": [{"role": "user", "content": 1}]}, "'messages[0].content' must be a string"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "must be text"),
        ({"temperature": "hot"}, "'temperature' must be a number"),
        ({"temperature": -1}, "temperature is -1"),
        ({"max_tokens": -5}, "'max_tokens' must be at least 0"),
        ({"max_tokens": 1.5}, "'max_tokens' must be an integer"),
        ({"stop": [1]}, "'stop' must be"),
        ({"logit_bias": {"49152": 1}}, "must be from 0 to 49151"),
        ({"n": 2}, "'n' must be at most 1"),
        ({"logprobs": True}, "'logprobs' is not supported"),
        ({"response_format": {"type": "json_object"}}, "'response_format' must be text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_named(server, body, cause):
    if isinstance(body, dict):
        body = {"messages": MESSAGES} | body
    status, answer = server.ask(CHAT, body)
    assert (status, answer["error"]["type"]) == (400, "invalid_request_error")
    assert cause in answer["error"]["message"]


def test_errors_are_in_the_dialect_of_the_route(server):
    status, answer = server.ask("/api/generate", b"{")
    assert (status, answer["error"][:14]) == (400, "malformed JSON")
    for body in (None, b"{}"):
        status, answer = server.ask("/v1/embeddings", body)
        assert status == 404
        assert "no route" in answer["error"]["message"]


def test_the_content_type_of_curl_is_no_obstacle(server):
    body = json.dumps({"messages": MESSAGES, "max_tokens": 1}) + " " * 10_000
    assert server.ask(CHAT, body, {"Content-Type": "application/x-www-form-urlencoded"})[0] == 200
