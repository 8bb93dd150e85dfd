import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Builds go to the test's folder, and trust no kernel from outside it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def command(npuforge):
    """The command line, under a name that leaves `npuforge` to the module."""
    return npuforge


@pytest.fixture(scope="session")
def xdna(models):
    return models.parent / "xdna"


@pytest.fixture(scope="session")
def riallto():
    if not os.environ.get("RIALLTO_DIR"):
        pytest.skip("RIALLTO_DIR does not name a copy of the repository AMDResearch/Riallto")
    return Path(os.environ["RIALLTO_DIR"]).resolve()
