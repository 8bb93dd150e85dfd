"""Starts `npuforge serve` on a free port of the loopback interface, and talks to it."""

import json
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import ollama
import openai

QUESTION = "What is the capital of France?"
MESSAGES = [{"role": "user", "content": QUESTION}]


class Server:
    def __init__(self, program, pack, *words):
        self.process = subprocess.Popen(
            [program, "serve", pack, "--port", "0", "--threads", "1", "--json", *map(str, words)],
            stdout=subprocess.PIPE,
        )
        address = json.loads(self.process.stdout.readline())
        self.url, self.port, self.device = address["url"], address["port"], address["device"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        survived = self.process.poll() is None
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert (survived, self.process.returncode) == (True, 0)

    def openai(self, key="none"):
        return openai.OpenAI(
            base_url=self.url + "/v1",
            api_key=key,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def ollama(self):
        return ollama.Client(self.url, trust_env=False)

    def send(self, path, body=None, headers=None, method=None):
        """Returns the open connection. A dict goes as JSON, and an iterator in chunks."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(
            method or ("GET" if body is None else "POST"),
            path,
            json.dumps(body) if isinstance(body, dict) else body,
            headers or {},
        )
        return connection

    def ask(self, *arguments, **keywords):
        """Returns the status and the JSON."""
        with closing(self.send(*arguments, **keywords)) as connection:
            response = connection.getresponse()
            return response.status, json.load(response)
