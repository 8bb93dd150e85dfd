"""`inspect`, `disasm` and `app sequence` on the files of XDNA applications."""

import json
import os
import struct
from pathlib import Path

import pytest

APPLICATIONS = [
    "color_detect_720p",
    "color_detect_1080p",
    "color_threshold_v1_720p",
    "color_threshold_v1_1080p",
    "color_threshold_v2_720p",
    "denoise_data_parallel_720p",
    "denoise_data_parallel_1080p",
    "denoise_task_parallel_720p",
    "edge_detect_720p",
]
PDI_START = struct.pack("<4I", 0xDD, 0x11223344, 0x55667788, 0x99AABBCC)
CDO_OFFSET = 0x150


@pytest.fixture
def xdna(models):
    return models.parent / "xdna"


@pytest.fixture
def binaries():
    if not os.environ.get("RIALLTO_DIR"):
        pytest.skip("RIALLTO_DIR does not name a copy of AMDResearch/Riallto")
    return Path(os.environ["RIALLTO_DIR"]).resolve() / "npu/lib/applications/binaries"


def facts_of(xdna, name):
    return json.loads((xdna / f"expected/{name}.json").read_text())


def write_application(npuforge, c_type, name="size"):
    """app.seq, whose last word is the parameter test_0.size, and app.json."""
    port = {"ctype": "rtp", "c_dtype": c_type, "value": 1}
    kernel = {"type": "CT", "tloc": [0, 2], "ports": {"out": {}, name: port}}
    npuforge.write("app.json", json.dumps({"kernels": {"test_0": kernel}}).encode())
    npuforge.write("app.seq", b"00000001\n02000200\n00002C04\n00000001\n")


@pytest.mark.parametrize("name", APPLICATIONS)
def test_the_words_after_loading_and_setting_are_rialltos(npuforge, xdna, name):
    facts, path = facts_of(xdna, name), xdna / f"riallto/{name}.seq"
    assert npuforge.text("app", "sequence", path).splitlines() == facts["words_after_load"].split()
    names = {p["words"][0]: p["name"] for p in npuforge.json("inspect", path)["parameters"]}
    settings = [
        f"--set={names[rtp['word']]}={value}"
        for rtp, value in zip(facts["rtps"], facts["set_values"], strict=True)
    ]
    words = npuforge.text("app", "sequence", path, *settings).splitlines()
    assert words == facts["words_after_set"].split()


@pytest.mark.parametrize(
    ("c_type", "options", "word", "value"),
    [
        ("float", "--set test_0.size=2.5", 0x40200000, 2.5),
        ("bfloat16", "--set test_0.size=3.14", 0x4049, 3.140625),
        ("float16", "--set test_0.size=-inf", 0xFC00, "-inf"),
        ("int16_t", "--set test_0.size=-16384", 0xFFFFC000, -16384),
        ("bool", "--set test_0.size=false", 0, 0),
        ("float", "", 0x3F800000, 1),
        ("float", "--set test_0.size:raw=1", 1, 2.0**-149),
        ("int8_t", "--set test_0.size=200 --type test_0.size=uint8", 200, 200),
    ],
)
def test_a_parameter_is_encoded_by_its_type(npuforge, c_type, options, word, value):
    write_application(npuforge, c_type)
    result = npuforge.json("app", "sequence", "app.seq", *options.split())
    assert (result["words"][-1], result["parameters"][0]["value"]) == (word, value)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("test_0.size=2.5", "test_0.size: 2.5 is not a whole number, which int8 needs"),
        ("test_0.size=200", "test_0.size: 200 is out of range for int8"),
        ("test_0.sise=1", "no parameter 'test_0.sise'; there are test_0.size (int8)"),
    ],
)
def test_a_wrong_setting_writes_nothing(npuforge, setting, cause):
    write_application(npuforge, "int8_t")
    assert cause in npuforge.refusal("app", "sequence", "app.seq", "--set", setting, "-o", "b.seq")


def test_a_patched_sequence_is_written_as_text_or_binary(npuforge):
    write_application(npuforge, "float")
    for output in ("b.seq", "b.bin"):
        npuforge.text("app", "sequence", "app.seq", "--set", "test_0.size=2.5", "-o", output)
    assert (npuforge.folder / "b.seq").read_text() == "00000001\n02000200\n00002C04\n40200000\n"
    binary = struct.pack("<3If", 1, 0x02000200, 0x2C04, 2.5)
    assert (npuforge.folder / "b.bin").read_bytes() == binary
    assert "write another" in npuforge.refusal("app", "sequence", "app.seq", "-o", "./app.seq")
    assert "patched already" in npuforge.refusal("app", "sequence", "b.seq", "--metadata=app.json")


def test_names_from_a_file_cannot_steer_the_terminal(npuforge):
    write_application(npuforge, "float", name="\x1b[2J")
    for words in (("inspect", "app.json"), ("inspect", "app.seq"), ("disasm", "app.seq")):
        assert "test_0.\\x1b[2j" in npuforge.text(*words).lower()


def test_a_bad_side_file_does_not_hide_the_sequence(npuforge):
    write_application(npuforge, "float")
    npuforge.write("app.json", b"{")
    assert "app.json: malformed JSON" in npuforge.json("inspect", "app.seq")["side_file_problem"]
    assert "write  (0,2) data[0x2c04] = 0x1" in npuforge.text("disasm", "app.seq")
    assert "app.json: malformed JSON" in npuforge.refusal("app", "sequence", "app.seq")


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.xclbin", b"PK", "not an xclbin"),
        ("a.bin", b"xclbin2\0" + bytes(100), "truncated or damaged: the xclbin's header"),
        ("a.pdi", PDI_START + bytes(128), "bad checksum in the PDI's table of headers"),
        ("a.cdo", struct.pack("<5I", 4, 0x4F4443, 0x200, 0, 0), "bad checksum in the CDO's header"),
        ("a.seq", b"00000001\nO2000200\n", "line 2: 'O2000200' is not a hexadecimal word"),
        ("a.bin", struct.pack("<4I", 0x06030100, 0x104, 1, 40), "header says 40 bytes"),
    ],
)
def test_a_damaged_file_gets_its_own_formats_error(npuforge, name, contents, cause):
    npuforge.write(name, contents)
    for command in ("inspect", "disasm"):
        message = npuforge.refusal(command, name)
        assert message.startswith(f"npuforge: {name}: ")
        assert cause in message


def test_run_points_to_app_run(npuforge):
    write_application(npuforge, "float")
    assert "use app run" in npuforge.refusal("run", "app.seq")


def test_transactions_are_recognised_by_their_contents(npuforge, xdna):
    files = json.loads((xdna / "transactions/expected.json").read_text())
    for name, facts in files.items():
        path = xdna / "transactions" / name
        sequence = npuforge.json("inspect", path)["sequence"]
        assert sequence["target"] == {3: "phoenix", 4: "strix"}[facts["header"][2]]
        assert sum(sequence["commands"].values()) == facts["ops"]
        assert sequence["buffers"] == facts["patched_args"]
        patches = npuforge.text("disasm", path).count("  patch  ")
        assert patches == facts["by_opcode"].get("0x81", 0)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_an_xclbin_shows_its_cores_and_parameters(npuforge, xdna, binaries, name):
    facts, info = facts_of(xdna, name), npuforge.json("inspect", binaries / f"{name}.xclbin")
    (entry,) = info["entry_points"]
    assert (info["uuid"], entry["name"]) == (facts["xclbin"]["uuid"], facts["kernel_name"])
    programs = {str(c["tile"][1]): c["program_bytes"] for c in entry["configuration"]["cores"]}
    assert programs == facts["xclbin"]["program_bytes"]
    parameters = [(p["name"].split(".")[1], p["value"]) for p in info["parameters"]]
    assert parameters == [(rtp["name"], rtp["default"]) for rtp in facts["rtps"]]


def test_a_pdi_and_a_cdo_are_read_alone(npuforge, binaries):
    path = binaries / "edge_detect_720p.xclbin"
    xclbin = path.read_bytes()
    pdi = xclbin[xclbin.rindex(PDI_START) :]
    listing = npuforge.text("disasm", npuforge.write("image", pdi))
    assert "(0,5) core.control = 0x1 under 0x1  enable=1" in listing
    assert listing == npuforge.text("disasm", npuforge.write("commands", pdi[CDO_OFFSET:]))
    assert listing in npuforge.text("disasm", path)
    assert npuforge.json("inspect", "commands")["format"] == "cdo"
