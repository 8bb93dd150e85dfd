"""Kernels from C++ source and from Python functions."""

from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import NDArray

from npuforge import Error, InputError
from npuforge.dataflow import AppRunner, Kernel, MTConcat, library, load_ipython_extension
from tests.program import assert_identical
from tests.xdna_builder.applications import builder_of, load, noise, run

AWKWARD = r"""
#include <algorithm>
#include <aie_api/aie.hpp>
#define LAST(name) const short name
typedef unsigned char pixel;
enum class Mode : uint16_t { kOff, kOn };
struct Pair { int sum(int a) { return a + '}'; } };
static const char* note = "void fake(int x) { \" }";
namespace outer::inner {
inline void helper(pixel* from, pixel* to) { *to = *from; }
extern "C" {
// void commented(uint8_t* a) {
__attribute__((noinline)) void
real(unsigned, const pixel* restrict in, /* a, b */ std::conditional_t<true, float, int> gain,
     pixel out[4], Mode mode, LAST(bias) = 1'0) noexcept {
  for (int i = 0; i < 4; ++i) chess_prepare_for_pipelining chess_loop_range(4, ) {
    out[i] = mode == Mode::kOn ? in[i] * gain + bias : 0;
  }
}
}
}
template <typename T> void later(T* x) {}
int table[] = {(1), 2};
void declared(int x);
"""


def test_the_compiler_gives_the_ports_of_the_last_function():
    kernel = Kernel(AWKWARD)
    ports = "in, out, arg0: uint32, gain: float32, mode: uint16, bias: int16"
    assert repr(kernel) == f"<Kernel real({ports})>"
    assert kernel(np.uint8([2, 4, 6, 8]), 0, 1.5, 1, -1).tolist() == [2, 5, 8, 11]
    assert repr(Kernel(AWKWARD, top_function="helper")) == "<Kernel helper(from, to)>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it_finds_its_headers_and_sees_them_change(encoding):
    folder = Path('my "kernels"')
    folder.mkdir()
    source = '#include "value.h"\r\n// é\r\nvoid fill(int* in, int* out) { *out = VALUE; } // end'
    (folder / "fill.cpp").write_bytes(source.encode(encoding))
    for value in (1, 2):
        (folder / "value.h").write_text(f"#define VALUE {value}\n")
        assert Kernel(str(folder / "fill.cpp"))(np.int32([0])) == value


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nvoid f(int* a, int* b) { nothing; }", r"(?s)does not compile.*kernel\.cc:2:.*nothing"),
        ("void f(int* a, int* b) {", "does not compile"),
        ("void g(); void f(int* a, int* b) { g(); }", "undefined"),
        ("int f(int* a, int* b) { return 0; }", "must return void"),
        ("void f(int* a, int* b, int& c) {}", "a pointer or a number"),
        ("void f(int* a, int* b, double c) {}", r"f\.c.*float64"),
        ("void f(int* a, int* b, size_t c) {}", r"f\.c is uint64 .* declare it as uint32_t"),
        ("void f(int* a, float* b, int c) {}", "the shape of b is unknown.*behavioralfx"),
        ("void f(int* a, int* b) { aie::mul(aie::load_v(a), 2); }", "AMD's vector API"),
        ("void f(int* a, int* b, int n) { b[n] = 1; }", r"past the end of b, which is int32\[4\]"),
        ("int x = {1};", "defines no function"),
        ("missing.cc", r"missing\.cc: it cannot be read"),
    ],
)
def test_bad_source_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        Kernel(source)(np.zeros(4, np.int32), 4)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
def test_short_floats_round_at_each_assignment(dtype):
    kernel = Kernel(
        f"""using T = {np.dtype(dtype).name};
        void f(const T* in, T* out, T gain) {{
          event0();
          for (int i = 0; i < 64; ++i) {{
            T x = in[i] > 0 ? in[i] : -in[i];
            x += gain, x *= x, x -= 1, x /= 3;
            out[i] = x;
          }}
          event1();
        }}"""
    )
    x = np.linspace(-9, 9, 64).astype(dtype)
    y = abs(x) + dtype(0.3)
    assert_identical(kernel(x, 0.3), (y * y - dtype(1)) / dtype(3))


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(Error, match="no-such-compiler does not start"):
        Kernel("void unseen(int* a, int* b) {}")


COUNTER = "void count(int* in, int* out) { static int calls; *out = ++calls; }"


def test_each_core_has_its_own_static_variables_and_keeps_them():
    x = np.int32([0])
    app = load(lambda x: MTConcat([Kernel(COUNTER)(x) for _ in range(3)]), x)
    assert [run(app, x)[0].tolist() for _ in range(2)] == [[1, 1, 1], [2, 2, 2]]


def test_two_sources_cannot_share_a_name():
    with pytest.raises(InputError, match=r"two different C\+\+ kernels are named count"):
        load(lambda x: Kernel(COUNTER.replace("++", "--"))(Kernel(COUNTER)(x)), np.int32([0]))


def test_behavioralfx_stands_in_on_arrays_and_gives_the_shapes():
    calls = []

    def behavioralfx(kernel):
        calls.append(kernel.gain.value)
        sums = kernel.x.array.astype(np.float32).sum(axis=1)
        kernel.sums.array = sums * kernel.gain.value

    kernel = Kernel(
        """void rows(const bfloat16* x, float* sums, bfloat16 gain) {
          for (int row = 0; row < 3; ++row) sums[row] = (x[2 * row] + x[2 * row + 1]) * gain;
        }""",
        behavioralfx,
    )
    x = np.arange(6).reshape(3, 2).astype(ml_dtypes.bfloat16)
    builder = builder_of(lambda x: kernel(x, 3.14))
    expected = np.float32([1, 5, 9]) * np.float32(3.140625)
    assert_identical(builder(x), expected)
    assert_identical(run(AppRunner(builder.build()), x)[0], expected)
    assert calls == [3.140625] * 2


def scaler(factor):
    def scale(x: NDArray[np.float32], out: NDArray[np.float32], offset: float):
        out[:] = x.T.reshape(x.shape) * factor + offset

    return scale


def test_python_instances_keep_their_own_closures_and_shapes():
    def callgraph(x):
        return Kernel(scaler(3))(Kernel(scaler(2))(x, 0.5).reshape(3, 2), 0)

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    expected = (x.T * 2 + 0.5).T.reshape(3, 2) * 3
    assert_identical(builder_of(callgraph)(x), expected)
    assert_identical(run(load(callgraph, x), x)[0], expected)

    Path().joinpath("moved").mkdir()
    for path in Path().glob("app.*"):
        path.rename("moved" / path)
    with pytest.raises(InputError, match=r"scale_[01]"):
        AppRunner("moved/app.xclbin")
    app = AppRunner("moved/app.xclbin", kernels=[scaler(3), Kernel(scaler(2))])
    assert_identical(run(app, x)[0], expected)
    Path("moved/app.json").write_text("[]")
    with pytest.raises(InputError, match=r"app\.json: a Python kernel takes its shapes"):
        AppRunner("moved/app.xclbin", kernels=[scaler(2)])


def test_what_a_python_kernel_raises_reaches_the_caller_and_the_application_recovers():
    def divide(x, out, by: int):
        out[:] = 100 // by

    app = load(lambda x: Kernel(divide)(x, 0), noise(4))
    with pytest.raises(ZeroDivisionError):
        run(app, noise(4))
    app.divide_0.by.value = 4
    assert run(app, noise(4))[0].tolist() == [25] * 4
    with pytest.raises(InputError, match=r"must fill its output: out\[:\]"):
        Kernel(lambda x, out: x + 1)(noise(4))


def test_a_cell_of_a_notebook_defines_a_kernel():
    magics = {}
    shell = SimpleNamespace(
        user_ns={},
        register_magic_function=lambda function, kind, name: magics.update(
            {(kind, name): function}
        ),
    )
    load_ipython_extension(shell)
    magics["cell", "kernel"]("", COUNTER)
    assert shell.user_ns["count"](np.int32([0])) == 1


def test_every_name_of_the_library_makes_a_kernel():
    names = [
        name for name in dir(library) if getattr(getattr(library, name), "__name__", "") == "make"
    ]
    assert len({getattr(library, name)().function for name in names}) == len(names) == 24
    assert library.Filter2d(linewidth=1920).function == "filter2d_1080p"


@pytest.mark.parametrize(
    ("file", "ours", "inputs", "parameters"),
    [
        ("addWeighted", library.AddWeightedScalar, 2, [1280, 9000, -3000, 7]),
        ("bitwiseAnd", library.BitwiseAndScalar, 2, [1280]),
        ("bitwiseOr", library.BitwiseOrScalar, 2, [1280]),
        ("filter2d_720p", library.Filter2dScalar, 1, [0, 900, 30, -4096, 8000, 1, 2, -700, 300]),
        ("gray2rgba", library.Gray2RgbaScalar, 1, [1280]),
        ("median", library.MedianScalar, 1, [1280]),
        ("rgba2gray", library.Rgba2GrayScalar, 1, [320]),
        ("rgba2hue", library.Rgba2HueScalar, 1, [320]),
    ],
)
def test_amds_scalar_sources_compile_and_agree_with_the_library(
    riallto, file, ours, inputs, parameters
):
    kernels = [ours(), Kernel(riallto / f"npu/lib/kernels/cpp/{file}_scalar.cpp")]
    kernels[1].out_buffer.array = ours()(*noise(inputs, 1280), *parameters)
    for lines in noise(20, inputs, 1280):
        assert_identical(*(kernel(*lines, *parameters) for kernel in kernels))


@pytest.mark.parametrize(
    ("file", "ours", "inputs", "calls"),
    [
        ("bitwiseAnd", library.BitwiseAnd, 2, [[1280]]),
        ("bitwiseOr", library.BitwiseOr, 2, [[1280]]),
        ("inrange", library.InRange, 1, [[1280, 50, 151], [1280, 9, 3]]),
        ("inverse", library.Inverse, 1, [[1280]]),
        ("median", library.Median, 1, [[1280]]),
        ("plus1", library.Plus1, 1, [[1280]]),
        ("plusn", library.PlusN, 1, [[1280, 200]]),
        ("rgba_inverse", library.RgbaInverse, 1, [[1280]]),
        ("rgba_rtp_thresh", library.RgbaRtpThres, 1, [[1280, 10, 128, 240]]),
        (
            "threshold_grayscale",
            library.ThresholdGrayscale,
            1,
            [[1280, 99, 201, kind] for kind in range(6)],
        ),
        (
            "threshold_rgba",
            library.ThresholdRgba,
            1,
            [[1280, 9, 99, 150, 250, 1, 2, 3, 4, kind] for kind in range(6)],
        ),
    ],
)
def test_amds_vector_sources_compile_and_agree_with_the_library(riallto, file, ours, inputs, calls):
    kernels = [ours(), Kernel(riallto / f"npu/lib/kernels/cpp/{file}.cpp")]
    for parameters in calls:
        for lines in noise(5, inputs, 1280):
            assert_identical(*(kernel(*lines, *parameters) for kernel in kernels))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.float32, ml_dtypes.bfloat16])
def test_vectors_agree_with_numpy(dtype):
    x, y = (noise(16, seed=seed).view(np.int8).astype(dtype) for seed in range(2))
    x[3] = y[3]
    seven, zero = dtype(7), dtype(0)
    lanes = {
        "add(x, y)": x + y,
        "sub(seven, x)": seven - x,
        "min(x, y)": np.minimum(x, y),
        "max(x, seven)": np.maximum(x, seven),
        "select(x, seven, lt(x, y) | eq(x, y))": np.where(x <= y, seven, x),
        "select(T(0), seven, ge(x, y) & neq(x, y))": np.where(x > y, seven, zero),
        "select(zeros<T, 16>(), y, ~gt(x, y) & le(seven, y))": np.where(
            (x <= y) & (seven <= y), y, zero
        ),
        "concat(y.extract<8>(1), x.extract<8>(0))": np.r_[y[8:], x[:8]],
        "shuffle_up_replicate(x, 2)": x[np.maximum(np.arange(16) - 2, 0)],
        "shuffle_down_replicate(x, 3)": x[np.minimum(np.arange(16) + 3, 15)],
        "bit_xor(x.cast_to<uint8>(), y.cast_to<uint8>()).cast_to<T>()": (
            x.view(np.uint8) ^ y.view(np.uint8)
        ).view(dtype),
        "broadcast<T, 16>(reduce_add(x))": np.full(16, x.astype(np.int64).sum()).astype(dtype),
    }
    stores = "".join(f"store_v(out + {16 * i}, {code});" for i, code in enumerate(lanes))
    kernel = Kernel(
        f"""using T = {np.dtype(dtype).name.replace("float32", "float")};
        void f(const T* a, const T* b, T* out, T seven) {{
          using namespace aie;
          const vector<T, 16> x = load_v<16>(a), y = load_v<16>(b);
          {stores}
        }}"""
    )
    kernel.out.array = np.zeros((len(lanes), 16), dtype)
    for code, got in zip(lanes, kernel(x, y, 7), strict=True):
        assert got.tobytes() == lanes[code].tobytes(), code


def test_instances_are_numbered_as_they_were_made():
    library.PlusN()  # as by a notebook's cell that ran before
    kernels = [library.PlusN(), library.Inverse(), library.PlusN(), library.PlusN()]

    def callgraph(x):
        x = kernels[1](kernels[2](x, 4, 2), 4)
        return kernels[3](kernels[0](x, 4, 0), 4, 3)

    app = load(callgraph, noise(4))
    assert [kernel.name for kernel in kernels] == ["plusn_0", "inverse_0", "plusn_1", "plusn_2"]
    assert [app.plusn_0.n.value, app.plusn_1.n.value, app.plusn_2.n.value] == [0, 2, 3]
    assert_identical(run(app, noise(4))[0], 255 - (noise(4) + 2) + 3)


def test_a_named_python_kernel_is_given_to_the_instance_of_that_name():
    first, second = Kernel(scaler(2), name="z"), Kernel(scaler(3), name="a")
    x = np.float32([1])
    xclbin = builder_of(lambda x: second(first(x, 1), 0)).build(x)
    given = [Kernel(scaler(5), name="z"), Kernel(scaler(7), name="a")]
    for kernels in (given, given[::-1]):
        assert run(AppRunner(xclbin, kernels=kernels), x)[0] == (5 + 1) * 7
