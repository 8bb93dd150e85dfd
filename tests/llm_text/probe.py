"""Drives llm_text_probe, which answers one JSON request a line."""

import json
import subprocess
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parents[2] / "build/release/tests/llm_text_probe"


class RefusalError(Exception):
    pass


class Probe:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def close(self) -> None:
        self.process.communicate()

    def ask(self, action: str, **fields: object) -> Any:
        assert self.process.stdin and self.process.stdout
        request = json.dumps({"action": action, **fields}, default=str)
        print(request, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, f"the probe ended with status {self.process.wait()}"
        reply = json.loads(line)
        if "error" in reply:
            raise RefusalError(reply["error"])
        return reply["result"]

    def render(
        self,
        messages: object,
        tools: object = None,
        add_generation_prompt: bool = True,
        **variables: object,
    ) -> Any:
        return self.ask(
            "render",
            messages=json.dumps(messages),
            tools="" if tools is None else json.dumps(tools),
            variables=json.dumps(variables),
            add_generation_prompt=add_generation_prompt,
        )
