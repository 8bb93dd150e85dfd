import pytest


@pytest.fixture
def command(npuforge):
    """The command line, under a name that leaves `npuforge` to the module."""
    return npuforge
