import pytest


@pytest.fixture
def command(npuforge):
    """The command line, under a name that leaves `npuforge` to the module."""
    return npuforge


@pytest.fixture
def write_model(tmp_path):
    def write(contents):
        path = tmp_path / f"model{len(list(tmp_path.iterdir()))}.tflite"
        path.write_bytes(contents)
        return path

    return write
