"""load, compile, and what a Program offers."""

import dataclasses
import os
import pickle

import numpy as np
import pytest

import npuforge
from tests.litert import reference_output
from tests.program import DIGITS, LABELS, SEVEN, TARGETS, assert_identical
from tests.small_models import identity
from tools.tflite_builder import ModelBuilder


@pytest.mark.parametrize("target", TARGETS)
def test_the_main_job_survives_a_pickle(target):
    program = pickle.loads(pickle.dumps(npuforge.compile(npuforge.load(DIGITS), target)))
    session = npuforge.Session(program, device="sim")
    (scores,) = session.run(program.read_input(SEVEN))
    assert npuforge.read_labels(LABELS)[scores.argmax()] == "seven"
    assert (program.target, session.device) == (target, "sim" if target == "a311d" else "cpu")


def test_a_nb_file_runs_up_to_its_first_shader(models):
    path = models.parent / "vivante/vendor/blazeface_128x128_quant.nb"
    with pytest.raises(npuforge.InputError, match="layer 5 'TensorPadOperation2' is a shader"):
        npuforge.load(path)
    with pytest.raises(npuforge.InputError, match="choose layers"):
        npuforge.load(DIGITS, stop_at=1)
    program = pickle.loads(pickle.dumps(npuforge.load(path, stop_at=5)))
    image = np.random.default_rng(1).integers(0, 256, (1, 128, 128, 3), np.uint8)
    results = npuforge.Session(program, device="sim").run(image)
    assert_identical(results[0], image.transpose(0, 3, 1, 2))
    rest = npuforge.load(path, start_at=2, stop_at="TensorPadOperation2")
    assert_identical(npuforge.Session(rest, device="sim").run(results[1])[-1], results[4])


def test_a_program_is_the_command_lines(command):
    report = command.json("compile", DIGITS, "--target", "a311d", "-o", "digits.npuf")
    program = npuforge.compile(DIGITS, "a311d")
    assert [dataclasses.asdict(op) for op in program.operators] == report["operators"]
    assert program.npu_mac_share == report["npu_mac_share"]
    assert program.disassemble().strip() == command.text("disasm", "digits.npuf").strip()
    assert npuforge.__version__ in command.text("--version")
    program.save(command.folder / "saved.npuf")
    assert (command.folder / "saved.npuf").read_bytes() == program.to_bytes()
    assert npuforge.load(command.folder / "digits.npuf").to_bytes() == program.to_bytes()


def test_a_model_is_compiled_for_several_cores():
    assert "list 2," in npuforge.compile(DIGITS, "rk3588", cores=3).disassemble()


@pytest.mark.parametrize("cores", [1, 3])
def test_a_pickled_rknn_program_takes_pixels_of_any_type(rockchip, cores):
    program = npuforge.load(rockchip / "mobilenet_v2/mobilenet_v2.rknn", cores=cores)
    session = npuforge.Session(pickle.loads(pickle.dumps(program)), device="sim")
    pixels = np.fromfile(rockchip / "mobilenet_v2/bell_224x224.rgb", np.uint8).reshape(224, 224, 3)
    (logits,) = session.run(pixels)
    assert logits.argmax() == 494
    assert_identical(*session.run(np.float64(pixels)), logits)


def test_images_are_normalised_on_request(write_model):
    program = npuforge.compile(write_model(identity((1, 8, 8, 3), "float32")))
    pixels = program.read_input(SEVEN, std=1)
    assert pixels.max() > 100
    expected = (pixels - np.float32([1, 2, 3])) / 4
    assert_identical(program.read_input(SEVEN, mean=(1, 2, 3), std=4), expected)


def test_quantize_and_dequantize_are_litert_s(write_model):
    def model(operator, *types):
        builder = ModelBuilder()
        options = {"float32": {}, "int8": {"scale": 0.25, "zero_point": -3}}
        source, result = (builder.tensor(name, [999], name, **options[name]) for name in types)
        builder.operator(operator, [source], [result])
        return builder.finish([source], [result])

    quantize = model("QUANTIZE", "float32", "int8")
    (tensor,) = npuforge.load(write_model(quantize)).outputs
    real = np.arange(-499, 500, dtype=np.float32) / 8
    stored = reference_output(quantize, real)
    assert_identical(tensor.quantize(real), stored)
    expected = reference_output(model("DEQUANTIZE", "int8", "float32"), stored)
    assert_identical(tensor.dequantize(stored), expected)


def test_strict_names_the_first_fallback():
    with pytest.raises(npuforge.Error, match=r"no CPU fallback.*first [A-Z_2]+ '") as caught:
        npuforge.compile(DIGITS, "a311d", strict=True)
    assert not isinstance(caught.value, npuforge.InputError)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: npuforge.load("absent.tflite"), "absent.tflite: .*No such file"),
        (lambda: npuforge.load(SEVEN), "seven.png: this is neither"),
        (lambda: npuforge.load(DIGITS, cores=2), "only a .rknn file"),
        (lambda: npuforge.compile(DIGITS, "a311d", cores=2), "only the target rk3588"),
        (lambda: npuforge.load(DIGITS, cores=4), "1, 2 or 3, not 4"),
        (lambda: npuforge.compare(npuforge.compile(DIGITS), SEVEN), "compiled already"),
        (lambda: npuforge.compile(DIGITS, "tpu"), "no target 'tpu'; choose one of"),
        (lambda: npuforge.compile(npuforge.compile(DIGITS), "a311d"), "for cpu, not a311d"),
        (lambda: npuforge.compile(DIGITS).read_input(LABELS), "labels.txt: this is not"),
        (lambda: npuforge.compile(DIGITS).read_input(SEVEN, 1), "no input 1"),
        (
            lambda: npuforge.Program.from_bytes(npuforge.compile(DIGITS).to_bytes()[:-1] + b"?"),
            "checksum",
        ),
    ],
)
def test_errors_are_exceptions_that_cross_processes(call, cause):
    with pytest.raises(npuforge.InputError, match=cause) as caught:
        call()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (npuforge.InputError, str(caught.value))


def test_paths_and_names_need_not_be_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.tflite")
    with pytest.raises(npuforge.InputError, match="No such file"):
        npuforge.load(path)
    path.write_bytes(identity((1, 2), "float32").replace(b"input", b"inp\xfft"))
    assert npuforge.load(path).inputs[0].name == "inp\ufffdt"


def test_what_cannot_be_pickled_says_what_can():
    for thing in (npuforge.load(DIGITS), npuforge.Session(DIGITS)):
        with pytest.raises(TypeError, match=r"pickle (the|its) Program"):
            pickle.dumps(thing)
