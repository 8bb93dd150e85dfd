import os
import subprocess
from pathlib import Path

import pytest

from tests.llm_serve.server import Server
from tests.program import ROOT

PROGRAM = Path(os.environ.get("NPUFORGE_BIN", ROOT / "build/release/bin/npuforge")).resolve()


@pytest.fixture(scope="session")
def smol_pack(smollm2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs") / "SmolLM2"
    subprocess.run(
        [PROGRAM, "pack", "convert", smollm2, "-o", folder], check=True, capture_output=True
    )
    return folder


@pytest.fixture
def changed_pack(smol_pack, tmp_path):
    """Makes that pack again with other contents for some files; None leaves one out."""

    def make(files):
        folder = tmp_path / "changed"
        folder.mkdir()
        for path in smol_pack.iterdir():
            if path.name not in files:
                (folder / path.name).symlink_to(path)
        for name, text in files.items():
            if text is not None:
                (folder / name).write_text(text)
        return folder

    return make


@pytest.fixture(scope="session")
def peer_tokenizer(smollm2):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(smollm2)


@pytest.fixture(scope="module")
def server(smol_pack):
    with Server(PROGRAM, smol_pack, "--context", 512) as started:
        yield started
