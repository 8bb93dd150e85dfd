import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.program")

from tests.program import ROOT, Program  # noqa: E402


@pytest.fixture
def npuforge(tmp_path):
    """The program under test, working in the test's own folder."""
    path = Path(os.environ.get("NPUFORGE_BIN", ROOT / "build/release/bin/npuforge")).resolve()
    if not path.is_file():
        pytest.exit(f"{path} is missing; run ./dev build, or set NPUFORGE_BIN", returncode=1)
    return Program(path, tmp_path)


@pytest.fixture(scope="session")
def models():
    """The folder of real models and their known answers, which is not in the repository."""
    data = ROOT.parent / "shared/data"
    if not data.is_dir():
        report = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        report("../shared/data is absent, and with it the real models")
    return data / "models"


@pytest.fixture(scope="session")
def rockchip(models):
    """Programs that Rockchip's compiler made, beside those models."""
    return models.parent / "rockchip"


@pytest.fixture(scope="session")
def packs(models):
    """Tile vectors, tiny language-model packs and published headers, beside those models."""
    return models.parent / "packs"


@pytest.fixture(scope="session")
def smollm2():
    """The folder of SmolLM2-135M-Instruct (270 MB), downloaded once to Hugging Face's cache."""
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            allow_patterns=["*.json", "merges.txt", "model.safetensors"],
            ignore_patterns=["*/*"],
        )
    )
