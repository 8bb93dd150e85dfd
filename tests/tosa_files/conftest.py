import pytest

from tests.program import Program
from tests.tosa_files.programs import BUILD, run_in_arm_model, run_in_our_model


@pytest.fixture
def rewrite(tmp_path):
    return Program(BUILD / "tests/rewrite_tosa", tmp_path)


@pytest.fixture
def convert(npuforge):
    """Converts a file, or the bytes of one, and returns the result's path."""

    def run(model, name="converted.tosa"):
        source = npuforge.write("source", model) if isinstance(model, bytes) else model
        npuforge.text("convert", source, "-o", name)
        return npuforge.folder / name

    return run


@pytest.fixture
def refusal(npuforge):
    """The message with which a file, or the bytes of one, is refused."""

    def run(model):
        source = npuforge.write("source", model) if isinstance(model, bytes) else model
        return npuforge.refusal("convert", source, "-o", "refused.tosa")

    return run


@pytest.fixture(params=["ours", "converted_for_arm"])
def run_file(request, convert):
    """Runs a .tosa file of any version: as it is in our model, or converted in Arm's."""
    if request.param == "ours":
        return run_in_our_model
    return lambda path, *arguments: run_in_arm_model(convert(path), *arguments)


@pytest.fixture(scope="session")
def samples(models):
    """Arm's example files."""
    return models.parent / "tosa"
