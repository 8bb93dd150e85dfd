"""npuforge.compare gives the command line's findings as plain data."""

import json
import shutil

import numpy as np
import pytest

import npuforge
from tests.program import DIGITS, LABELS, SEVEN


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("a.png", "c.png"):
        shutil.copy(SEVEN, tmp_path / "images" / name)
    (tmp_path / "images/b.png").write_bytes(SEVEN.read_bytes()[:60])
    return tmp_path / "images"


def test_a_folder_gives_the_commands_report_and_page(command, folder):
    calls = []
    report = npuforge.compare(
        DIGITS,
        folder,
        target="a311d",
        labels=LABELS,
        html=command.folder / "ours.html",
        progress=lambda *counts: calls.append(counts),
    )
    options = ("--target", "a311d", "--labels", LABELS, "--html", "theirs.html", "--json")
    assert report == json.loads(command.start("compare", DIGITS, folder, *options).stdout)
    pages = [(command.folder / name).read_text() for name in ("ours.html", "theirs.html")]
    assert pages[0] == pages[1]
    assert [len(report[key]) for key in ("samples", "skipped")] == [2, 1]
    assert calls[-1] == (3, 3)


def test_arrays_give_what_their_files_give():
    model = npuforge.load(DIGITS)
    image = npuforge.compile(model).read_input(SEVEN)
    report = npuforge.compare(model, image, [np.asfortranarray(image)], target="a311d")
    assert len(report["samples"]) == 2
    assert report["layers"] == npuforge.compare(model, SEVEN, SEVEN, target="a311d")["layers"]


def test_a_list_of_paths_is_so_many_samples():
    report = npuforge.compare(DIGITS, [SEVEN, str(SEVEN)], target=None, labels=range(10))
    assert (report["target"], len(report["samples"])) == ("cpu", 2)


def test_progress_can_stop_it(folder):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        npuforge.compare(DIGITS, folder, progress=interrupt)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        ([], {}, "sample"),
        ([SEVEN, np.zeros(1)], {}, "not both"),
        ([np.zeros(1)], {}, "wrong shape"),
        ([SEVEN], {"html": "model.tflite"}, r"end in \.html"),
        ([SEVEN], {"target": "tpu"}, "no target 'tpu'"),
    ],
)
def test_wrong_arguments_are_refused_by_their_cause(samples, options, cause):
    with pytest.raises(npuforge.InputError, match=cause):
        npuforge.compare(DIGITS, *samples, **options)
