"""`npuforge selftest` without a board. tests/selftest has the stand-in kernels."""

import json

import pytest

SIM = ("selftest", "--device", "sim", "--target")


@pytest.mark.parametrize("target", ["a311d", "imx8mp", "stm32mp25", "rk3588", "phoenix"])
def test_the_simulator_against_itself_says_so(npuforge, target):
    text = npuforge.text(*SIM, target)
    assert "the simulator against itself" in text and "says nothing of the chip" in text
    (path,) = npuforge.folder.iterdir()
    report = json.loads(path.read_text())
    assert path.name == f"selftest-{target}-sim.json"
    assert (report["device"], report["complete"], report["agrees"]) == ("sim", True, True)
    for case in report["cases"]:
        assert case["purpose"] and case["values"] > 0 and f"\n{case['name']} " in text


def test_json_is_the_file_and_names_rules(npuforge):
    report = npuforge.json(*SIM, "rk3588", "-o", "report.json")
    assert report == json.loads((npuforge.folder / "report.json").read_text())
    rules = {case["name"]: case.get("board_rule") for case in report["cases"]}
    assert rules["output_ties"] == "nearest, ties to even"


def test_without_a_board_it_says_how_to_go_on(npuforge):
    findings = npuforge.json("doctor")["findings"]
    if any(one["present"] for one in findings):
        pytest.skip("this machine has an NPU")
    process = npuforge.start("selftest", "--target", "imx8mp")
    assert (process.returncode, process.stdout) == (1, "")
    assert "Vivante" in process.stderr and "--device sim --target imx8mp" in process.stderr
    assert not list(npuforge.folder.iterdir())
    assert "npuforge selftest" in npuforge.text("doctor")


def test_refusals(npuforge):
    assert "choose one of a311d" in npuforge.refusal(*SIM, "cpu")
    assert "--target" in npuforge.refusal("selftest", "--device", "sim")
    model = npuforge.write("model.tflite", b"precious")
    assert "would overwrite" in npuforge.refusal(*SIM, "a311d", "-o", model)
    assert model.read_bytes() == b"precious"
    process = npuforge.start(*SIM, "a311d", "-o", "absent/report.json")
    assert process.returncode != 0 and process.stdout == "" and "absent" in process.stderr
