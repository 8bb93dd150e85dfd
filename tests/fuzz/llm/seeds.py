"""The first inputs of the language-model readers' fuzzers."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.fuzz.llm import models, texts


def writer(*sources: Callable[[], Iterator[bytes]]) -> Callable[[Path], None]:
    def write(folder: Path) -> None:
        for number, seed in enumerate(itertools.chain(*(source() for source in sources))):
            (folder / str(number)).write_bytes(seed)

    return write


SEEDS = {
    "safetensors": writer(models.packs, models.checkpoints),
    "gguf": writer(models.gguf_files),
    "tokenizer": writer(texts.tokenizers),
    "chat_template": writer(texts.templates, texts.requests),
}
