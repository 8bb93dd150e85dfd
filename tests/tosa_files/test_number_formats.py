"""The narrow number formats agree with ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

from tests.program import assert_identical
from tests.tosa_files.programs import BUILD, check

FLOATS = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e5m2": ml_dtypes.float8_e5m2,
}
HELD_AS = FLOATS | {"float64": np.float64, "int4": np.int8, "int48": np.int64}
pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered in cast")


@pytest.fixture
def cast(tmp_path):
    def run(values, source, target):
        values.tofile(tmp_path / "in")
        check(BUILD / "tests/convert_elements", source, target, "in", "out", cwd=tmp_path)
        return np.fromfile(tmp_path / "out", HELD_AS[target])

    return run


def bits(values):
    return values.view(f"u{values.dtype.itemsize}")


def every_code(name):
    size = np.dtype(FLOATS[name]).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(FLOATS[name])


def assert_same_floats(actual, expected):
    """Bit for bit, except for the payloads of NaNs."""
    is_nan = np.isnan(expected)
    assert_identical(np.isnan(actual), is_nan)
    assert_identical(np.signbit(actual), np.signbit(expected))
    assert_identical(bits(actual)[~is_nan], bits(expected)[~is_nan])


def neighbours(name):
    """Each pair of adjacent magnitudes, the last being the largest and the one beyond it."""
    values = every_code(name).astype(np.float64)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    return values, np.append(values[1:], 2 * values[-1] - values[-2])


@pytest.mark.parametrize("name", FLOATS)
def test_every_code_widens_and_comes_back(cast, name):
    codes = every_code(name)
    wide = cast(codes, name, "float64")
    assert_same_floats(wide, codes.astype(np.float64))
    assert_same_floats(cast(wide, "float64", name), codes)


@pytest.mark.parametrize("name", FLOATS)
def test_float32_patterns_narrow_alike(cast, name):
    # Every upper half, with lower halves at and beside the ties of each type.
    lower = [0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF]
    sweep = np.arange(2**16, dtype=np.uint32)[:, None] << 16 | np.uint32(lower)
    ties = bits(np.mean(neighbours(name), axis=0).astype(np.float32))
    random = np.random.default_rng(1).integers(0, 2**32, 2**18, np.uint32)
    values = np.concatenate([sweep.ravel(), ties - 1, ties, ties + 1, random]).view(np.float32)
    expected = values.astype(FLOATS[name])
    assert_same_floats(cast(values, "float32", name), expected)
    assert_same_floats(cast(values.astype(np.float64), "float64", name), expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", FLOATS)
def test_float64_rounds_once(cast, name, sign):
    # By way of float32, each of these would become the tie and then go to the even neighbour.
    below, above = (sign * side for side in neighbours(name))
    ties = (below + above) / 2
    for side in (below, above):
        assert_same_floats(
            cast(np.nextafter(ties, side), "float64", name), side.astype(FLOATS[name])
        )
    extremes = sign * np.array([5e-324, 1e-300, 1e300])
    assert_same_floats(cast(extremes, "float64", name), extremes.astype(FLOATS[name]))


def pattern(word):
    return np.uint32(word).view(np.float32)


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        # The top exponent of e4m3 holds numbers, up to 448.
        ("float8_e4m3fn", 248, 0x78),
        ("float8_e4m3fn", 256, 0x78),
        ("float8_e4m3fn", 288, 0x79),
        ("float8_e4m3fn", 416, 0x7D),
        ("float8_e4m3fn", -448, 0xFE),
        # Nothing saturates.
        ("float8_e4m3fn", 464, 0x7E),
        ("float8_e4m3fn", 465, 0x7F),
        ("float8_e4m3fn", np.inf, 0x7F),
        ("float8_e5m2", 61439, 0x7B),
        ("float8_e5m2", 61440, 0x7C),
        # Far below the smallest subnormal, where a shift would be too long.
        ("float16", pattern(0x19DA8001), 0),
        ("float8_e4m3fn", pattern(0x19DA8001), 0),
        ("float8_e5m2", pattern(0x1BBF8001), 0),
        # Above half of the smallest subnormal.
        ("float16", 0.75 * 2.0**-24, 1),
        ("bfloat16", 0.75 * 2.0**-133, 1),
        ("float8_e4m3fn", 0.00146484375, 1),
        ("float8_e5m2", 0.75 * 2.0**-16, 1),
        # A quiet NaN stays one.
        ("float16", pattern(0x7FC00000), 0x7E00),
        ("bfloat16", pattern(0x7FC00000), 0x7FC0),
        ("float8_e4m3fn", pattern(0x7FC00000), 0x7F),
        ("float8_e5m2", pattern(0x7FC00000), 0x7E),
    ],
)
def test_known_pitfalls(cast, name, value, code):
    value = np.float32([value])
    assert bits(cast(value, "float32", name))[0] == bits(value.astype(FLOATS[name]))[0] == code


def test_every_int4_is_the_number_that_ml_dtypes_says(cast):
    values = np.arange(16, dtype=np.uint8).view(ml_dtypes.int4)
    assert_identical(cast(values.astype(np.int8), "int4", "float64"), values.astype(np.float64))


@pytest.mark.parametrize(("name", "lowest"), [("int4", -8), ("int48", -(2**47))])
def test_narrow_integers_round_to_even_and_saturate(cast, name, lowest):
    values = np.array([-0.5, 0.5, 1.5, 2.5, -2.5, 2.51, -lowest - 1.5, -lowest, -1e30, np.inf])
    expected = np.clip(np.rint(values), lowest, -lowest - 1).astype(HELD_AS[name])
    assert_identical(cast(values, "float64", name), expected)
