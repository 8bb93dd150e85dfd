import pytest

from tests.llm_text.probe import Probe


@pytest.fixture
def probe():
    running = Probe()
    yield running
    running.close()
