"""Many clients, clients that leave, and what the server keeps out."""

import gzip
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openai
import pytest

from tests.llm_serve.server import Server

COMPLETE = "/v1/completions"
SHORT = {"prompt": "Hi", "max_tokens": 1}
# Each takes far longer than a test waits for the model to be free.
ENDLESS = {"prompt": "Hi", "max_tokens": 8000, "ignore_eos": True}
LONG_PROMPT = {"prompt": [5] * 8000}


def join_queue(server, body):
    """Returns the response as soon as the queue has room; closing it leaves."""
    deadline = time.monotonic() + 30
    while (response := server.send(COMPLETE, body).getresponse()).status == 503:
        response.close()
        assert time.monotonic() < deadline, "the queue stays full"
        time.sleep(0.05)
    assert response.status == 200
    return response


def test_32_clients_at_once_each_get_their_own_answer(server):
    client = server.openai()

    def count_from(number):
        prompt = f"{number}, {number + 1}, {number + 2},"
        reply = client.completions.create(
            model="SmolLM2", prompt=prompt, max_tokens=4, stream=number % 2 == 1
        )
        return "".join(chunk.choices[0].text for chunk in (reply if number % 2 else [reply]))

    with ThreadPoolExecutor(32) as pool:
        together = list(pool.map(count_from, range(32)))
    assert together == list(map(count_from, range(32)))
    assert len(set(together)) > 16


@pytest.mark.parametrize(
    "body", [ENDLESS | {"stream": True}, ENDLESS, LONG_PROMPT], ids=["stream", "whole", "prefill"]
)
def test_a_client_that_leaves_frees_the_model(npuforge, smol_pack, body):
    with Server(npuforge.path, smol_pack, "--queue", 0) as server:
        with join_queue(server, body) as response:
            if "stream" in body:
                assert response.readline().startswith(b"data: ")
            assert server.ask(COMPLETE, SHORT)[0] == 503
        assert json.load(join_queue(server, SHORT))["usage"]["completion_tokens"] == 1
        assert [server.ask(COMPLETE, SHORT)[0] for _ in range(5)] == [200] * 5


def test_the_queue_is_bounded_and_a_place_can_be_given_up(npuforge, smol_pack):
    with Server(npuforge.path, smol_pack, "--queue", 2) as server:
        served, leaving, staying = (join_queue(server, body) for body in (ENDLESS, SHORT, SHORT))
        with ThreadPoolExecutor(32) as pool:
            answers = list(pool.map(lambda _: server.ask(COMPLETE, SHORT), range(32)))
        assert {status for status, _ in answers} == {503}
        assert "2 requests are waiting" in answers[0][1]["error"]["message"]
        assert server.ask("/v1/models")[0] == 200

        leaving.close()
        late = join_queue(server, SHORT)
        served.close()
        assert json.load(staying)["choices"] == json.load(late)["choices"]


def test_the_limits_of_body_and_reply(npuforge, smol_pack):
    with Server(npuforge.path, smol_pack, "--body-limit", 1000, "--new-tokens", 3) as server:
        body = json.dumps(ENDLESS).ljust(1000).encode()
        assert server.ask(COMPLETE, body)[1]["usage"]["completion_tokens"] == 3
        for larger, headers in [
            (body + b" ", None),
            (body * 5000, None),
            (iter([body, b" "]), None),
            (gzip.compress(body * 20), {"Content-Encoding": "gzip"}),
        ]:
            status, answer = server.ask(COMPLETE, larger, headers)
            assert status == 413
            assert "more than 1000 bytes" in answer["error"]["message"]


def status_of(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
        connection.sendall(request)
        with connection.makefile("rb") as response:
            return int(response.readline().split()[1])


def test_the_limit_of_the_head(server):
    def head(size):
        lines = b"GET /v1/models HTTP/1.1\r\n" + b"X: a\r\n" * 10_000 + b"Y: "
        return lines.ljust(size - 4, b"a") + b"\r\n\r\n"

    assert status_of(server, head(65_537)) == 431
    assert status_of(server, b"GET /".ljust(65_537, b"a")) == 431
    assert status_of(server, head(65_536)) == 200


def test_the_size_of_a_chunk_cannot_go_on_for_ever(npuforge, smol_pack):
    head = f"POST {COMPLETE} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    body = json.dumps(SHORT).ljust(1000).encode()
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in body) + b"0\r\n\r\n"
    with Server(npuforge.path, smol_pack, "--body-limit", 1000) as server:
        assert status_of(server, head + chunks) == 200
        assert status_of(server, head + b"0" * 70_000 + chunks) == 400


def test_the_api_key(npuforge, smol_pack, monkeypatch):
    key = 'a "secret" \\ key'
    monkeypatch.setenv("NPUFORGE_API_KEY", key)
    with Server(npuforge.path, smol_pack, "--name", "small one") as server:
        assert [model.id for model in server.openai(key).models.list()] == ["small one"]
        for wrong in (key[:-1], key + "y", key.upper()):
            with pytest.raises(openai.AuthenticationError):
                server.openai(wrong).completions.create(model="small one", **SHORT)
        assert server.ask("/api/tags")[0] == 401


def test_only_loopback_and_no_web_page_by_default(npuforge, server, smol_pack):
    def allowed(server, method):
        with closing(server.send("/v1/models", method=method)) as connection:
            response = connection.getresponse()
            return response.status, response.getheader("Access-Control-Allow-Origin")

    assert server.url == f"http://127.0.0.1:{server.port}"
    assert allowed(server, "GET") == (200, None)
    with Server(npuforge.path, smol_pack, "--allow-origin", "*") as open_server:
        assert allowed(open_server, "OPTIONS") == (204, "*")


def test_what_keeps_it_from_starting(npuforge, server, smol_pack, changed_pack):
    process = npuforge.start("serve", smol_pack, "--port", server.port)
    assert process.returncode == 1
    assert "Address already in use" in process.stderr
    pack = changed_pack({"tokenizer.json": None})
    assert "tokenizer.json" in npuforge.refusal("serve", pack, "--port", 0)
    assert "empty" in npuforge.refusal("serve", pack, "--port", 0, "--api-key", "")


def test_a_client_of_http_1_0_gets_no_chunks(server):
    body = json.dumps(SHORT)
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
        connection.sendall(
            f"POST {COMPLETE} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        with connection.makefile("rb") as response:
            _, answer = response.read().split(b"\r\n\r\n", 1)
    assert json.loads(answer)["usage"]["completion_tokens"] == 1


def test_a_broken_template_is_reported_at_the_start(npuforge, changed_pack, capfd):
    with Server(npuforge.path, changed_pack({"chat_template.jinja": "{% if %}"})) as server:
        assert "chat requests will be refused" in capfd.readouterr().err
        assert server.ask(COMPLETE, SHORT)[0] == 200
