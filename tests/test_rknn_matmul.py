"""The rknn_matmul functions against NumPy. The structures follow the vendor's ABI."""

import ctypes as c
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests import rknnrt as rk
from tests.program import assert_identical

i16 = c.c_int16
Info = rk.structure(
    64, M=rk.i32, K=rk.i32, N=rk.i32, type=rk.i32, B_layout=i16, B_quant_type=i16, AC_layout=i16,
    AC_quant_type=i16, iommu_domain_id=rk.i32, group_size=i16, reserved=rk.u8 * 34,
)  # fmt: skip
Attr = rk.structure(332, name=rk.Name, n_dims=rk.u32, dims=rk.u32 * 16, size=rk.u32, type=rk.i32)
IoAttr = rk.structure(996, A=Attr, B=Attr, C=Attr)
Params = rk.structure(
    288, name=rk.Name, scale=rk.pointer, scale_len=rk.i32, zp=rk.pointer, zp_len=rk.i32
)
Shape = rk.i32 * 3
F16_F32, I8_I32, I8_I8, F16_F16, F16_I8_F32, F16_I8_F16, I8_F32 = 1, 2, 3, 4, 5, 6, 9
NORMAL, NATIVE, TRANSPOSED = range(3)
PER_CHANNEL, PER_GROUP = 3, 5


def padded(matrix, rows, columns):
    return np.pad(matrix, [(0, -len(matrix) % rows), (0, -matrix.shape[1] % columns)])


def native_a(a):
    atom = 16 // a.itemsize
    return padded(a, 1, atom).reshape(len(a), -1, atom).transpose(1, 0, 2)


def native_b(b, group):
    segments = np.split(padded(b, 32, group), range(8192, len(b), 8192))
    blocks = [
        part.reshape(len(part) // 32, 32, -1, group).transpose(2, 0, 3, 1) for part in segments
    ]
    return np.concatenate([block.ravel() for block in blocks])


class Matmul(rk.Context):
    def create(self, kind, *shapes, **fields):
        self.info, self.attrs = Info(*shapes[0], kind, **fields), (IoAttr * len(shapes))()
        self.shapes, self.memory = shapes, {}
        start = c.byref(self.handle), c.byref(self.info)
        if len(shapes) == 1:
            return self.library.rknn_matmul_create(*start, self.attrs)
        self.info.M = self.info.K = self.info.N = 0
        listed = (Shape * len(shapes))(*shapes)
        return self.library.rknn_matmul_create_dynamic_shape(
            *start, len(shapes), listed, self.attrs
        )

    def open(self, *arguments, **fields):
        assert self.create(*arguments, **fields) == 0
        self.library.rknn_create_mem.restype = c.POINTER(rk.Memory)
        for name in "ABC":
            size = max(getattr(attrs, name).size for attrs in self.attrs)
            self.memory[name] = self.call("create_mem", size)
            assert self.set_io_mem(name, self.memory[name]) == 0
        return self

    def set_io_mem(self, name, memory):
        return self.call("matmul_set_io_mem", memory, c.byref(getattr(self.attrs[0], name)))

    def array(self, name, index=0):
        attr = getattr(self.attrs[index], name)
        values = rk.view(self.memory[name].contents, np.uint8)[: attr.size]
        return values.view(rk.DTYPES[attr.type]).reshape(attr.dims[: attr.n_dims])

    def operands(self, index=0, seed=0):
        rows, depth, columns = self.shapes[index]
        random = np.random.default_rng(seed)

        def draw(name, *shape):
            if self.array(name).dtype == np.int8:
                return random.integers(-128, 128, shape, np.int8)
            return np.float16(random.normal(size=shape))

        return draw("A", rows, depth), draw("B", depth, columns)

    def quantize(self, name, scale, zero_point=()):
        scale, zero_point = np.float32(scale).ravel(), np.int32(zero_point).ravel()
        params = Params(
            name.encode(), scale.ctypes.data, scale.size, zero_point.ctypes.data, zero_point.size
        )
        return self.call("matmul_set_quant_params", c.byref(params))

    def multiply(self, a, b=None, index=0):
        is_native = self.info.AC_layout == NATIVE
        self.array("A", index)[:] = native_a(a) if is_native else a
        if b is not None and self.info.B_layout == NATIVE:
            self.array("B", index).reshape(-1)[:] = native_b(b, 32 // a.itemsize)
        elif b is not None:
            self.array("B", index)[:] = b.T if self.info.B_layout == TRANSPOSED else b
        assert self.call("matmul_run") == 0
        result = self.array("C", index).copy()
        if is_native:
            result = result.transpose(1, 0, 2).reshape(len(a), -1)[:, : self.shapes[index][2]]
        return result


@pytest.fixture
def matmul(npuforge, monkeypatch):
    monkeypatch.setenv("NPUFORGE_DEVICE", "sim")
    context = Matmul(c.CDLL(npuforge.path.parent.parent / "compat/librknnrt.so"))
    yield context
    if context.handle:
        assert context.call("matmul_destroy") == 0
        assert context.call("matmul_run") == rk.CTX_INVALID


def assert_product(result, a, b):
    """Integers are exact. Floats may differ by the rounding of float32 sums, and of their type."""
    exact = np.float64(a) @ np.float64(b)
    if result.dtype == np.int32:
        return assert_identical(result, np.int32(exact))
    sums = 8 * np.finfo(np.float32).eps * (np.abs(np.float64(a)) @ np.abs(np.float64(b)))
    assert np.all(np.abs(result - exact) <= sums + np.spacing(np.abs(result)) / np.float64(2))


@pytest.mark.parametrize("kind", [F16_F32, F16_F16, I8_I32, F16_I8_F32, F16_I8_F16, I8_F32])
@pytest.mark.parametrize("layouts", [(NORMAL, NORMAL), (NATIVE, NATIVE), (NORMAL, TRANSPOSED)])
@pytest.mark.parametrize("shape", [(4, 64, 32), (1, 33, 5), (70, 8300, 50), (3, 32, 9000)])
def test_products_are_numpys(matmul, kind, layouts, shape):
    matmul.open(kind, shape, AC_layout=layouts[0], B_layout=layouts[1])
    a, b = matmul.operands()
    assert_product(matmul.multiply(a, b), a, b)


def test_native_attributes_are_the_documented_ones(matmul):
    for kind, expected in [
        (F16_F32, [(8, 5, 8), (6, 2, 16, 32), (24, 5, 4)]),
        (I8_I32, [(4, 5, 16), (3, 2, 32, 32), (24, 5, 4)]),
    ]:
        matmul.open(kind, (5, 64, 96), AC_layout=NATIVE, B_layout=NATIVE)
        assert [matmul.array(name).shape for name in "ABC"] == expected


@pytest.mark.parametrize("kind", [F16_F32, I8_I32])
@pytest.mark.parametrize("shape", [(1, 96, 64), (1, 8250, 40)])
def test_b_is_converted_to_its_native_layout(matmul, kind, shape):
    matmul.open(kind, shape, B_layout=NATIVE)
    _, b = matmul.operands()
    native = matmul.array("B")
    native[:] = 1
    convert = matmul.library.rknn_B_normal_layout_to_native_layout
    assert convert(b.ctypes, native.ctypes, *b.shape, c.byref(matmul.info)) == 0
    assert_identical(native.ravel(), native_b(b, 32 // b.itemsize))


def test_b_may_change_between_runs_and_outlives_its_memory(matmul):
    matmul.open(I8_I32, (9, 100, 100))
    for seed, mask in enumerate([0, 1, 2, 4, 3, 7, 0xFFFF]):
        assert matmul.call("matmul_set_core_mask", mask) == 0
        a, b = matmul.operands(seed=seed)
        assert_product(matmul.multiply(a, b), a, b)
    assert matmul.call("destroy_mem", matmul.memory["B"]) == 0
    assert_product(matmul.multiply(a[::-1]), a[::-1], b)


@pytest.mark.parametrize("layout", [NORMAL, NATIVE])
def test_dynamic_shapes(matmul, layout):
    shapes = [(1, 64, 48), (130, 64, 48), (7, 64, 48), (7, 96, 20)]
    matmul.open(F16_F32, *shapes, AC_layout=layout, B_layout=layout)
    for index in (0, 1, 2, 0, 3, 1):
        assert matmul.call("matmul_set_dynamic_shape", Shape(*shapes[index])) == 0
        a, b = matmul.operands(index)
        assert_product(matmul.multiply(a, b, index), a, b)
    assert matmul.call("matmul_set_dynamic_shape", Shape(2, 64, 48)) == rk.PARAM_INVALID


@pytest.mark.parametrize("kind", [I8_I8, I8_F32, I8_I32])
@pytest.mark.parametrize(
    ("quant_type", "scales"), [(1, (1, 1)), (PER_CHANNEL, (40, 1)), (PER_GROUP, (40, 3))]
)
def test_scales_and_zero_points(matmul, kind, quant_type, scales):
    matmul.open(kind, (6, 192, 40), B_quant_type=quant_type, group_size=64, AC_layout=NATIVE)
    a, b = matmul.operands()
    random = np.random.default_rng(1)
    scale, zero_point = np.float32(random.uniform(1, 2, scales)), random.integers(-9, 9, scales)
    assert (matmul.quantize("A", 0.25, -7), matmul.quantize("B", scale, zero_point)) == (0, 0)

    def spread(values):
        return np.repeat(values.T, 192 // scales[1], axis=0)

    real = 0.25 * (a + 7.0) @ ((b - spread(zero_point)) * spread(scale))
    if kind == I8_I8:
        assert matmul.quantize("C", 512, 11) == 0
        expected = np.int8(np.clip(np.rint(real / 512 + 11), -128, 127))
        assert_identical(matmul.multiply(a, b), expected)
    elif kind == I8_F32:
        assert_identical(matmul.multiply(a, b), np.float32(real))
    else:
        b_scale = c.c_float()
        assert matmul.call("matmul_get_quant_params", c.byref(Params()), c.byref(b_scale)) == 0
        assert np.abs(matmul.multiply(a, b) - real / (0.25 * b_scale.value)).max() <= 0.5001


def test_contexts_run_side_by_side(matmul):
    def work(seed):
        context = Matmul(matmul.library).open(I8_I32, (50, 256, 64))
        a, b = context.operands(seed=seed)
        for _ in range(5):
            assert_product(context.multiply(a, b), a, b)
        return context.call("matmul_destroy")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [0] * 4


@pytest.mark.parametrize(
    ("kind", "shape", "fields", "words"),
    [
        (10, (4, 64, 64), {}, "RKNN_INT4_MM_INT4_TO_INT16) is not supported"),
        (99, (4, 64, 64), {}, "the type 99"),
        (1, (0, 64, 64), {}, "M is 0"),
        (1, (4, -1, 64), {}, "K is -1"),
        (1, (4, 2**31 - 1, 2**31 - 1), {}, "must be from 1 to"),
        (1, (4, 2**16, 2**16), {}, "4 GiB"),
        (1, (2**31 - 1, 64, 64), {}, "A would take 4 GiB"),
        (1, (4, 64, 64), {"B_layout": 3}, "B_layout is 3"),
        (1, (4, 64, 64), {"AC_layout": 2}, "AC_layout is 2"),
        (9, (4, 64, 64), {"B_quant_type": PER_GROUP}, "no group_size"),
        (9, (4, 64, 64), {"B_quant_type": PER_GROUP, "group_size": 16}, "multiple of 32"),
    ],
)
def test_what_cannot_be_made_is_explained(matmul, capfd, kind, shape, fields, words):
    assert matmul.create(kind, shape, **fields) == rk.PARAM_INVALID
    assert words in capfd.readouterr().err


def test_misuse_gives_the_proper_code(matmul, monkeypatch):
    matmul.open(I8_I8, (4, 64, 32))
    assert matmul.set_io_mem("B", matmul.memory["A"]) == rk.PARAM_INVALID
    assert matmul.call("matmul_set_io_mem", matmul.memory["A"], c.byref(Attr())) == rk.PARAM_INVALID
    assert matmul.call("matmul_set_core_mask", 5) == rk.PARAM_INVALID
    assert matmul.quantize("B", np.ones(32)) == rk.PARAM_INVALID
    assert matmul.quantize("C", 0) == matmul.quantize("A", np.nan) == rk.PARAM_INVALID
    assert matmul.call("matmul_set_quant_params", None) == rk.PARAM_INVALID
    assert matmul.call("run", None) == rk.CTX_INVALID
    assert matmul.call("destroy_mem", matmul.memory["C"]) == 0
    assert matmul.call("matmul_run") == rk.OUTPUT_INVALID

    other = Matmul(matmul.library)
    assert (other.create(F16_F32, (4, 32, 16)), other.call("matmul_run")) == (0, rk.INPUT_INVALID)
    assert other.call("matmul_destroy") == 0
    monkeypatch.delenv("NPUFORGE_DEVICE")
    assert other.create(F16_F32, (4, 32, 16)) == rk.DEVICE_UNAVAILABLE
