"""librknnrt.so through ctypes. The structures follow the vendor's ABI and not our header."""

import ctypes as c

import numpy as np

FLOAT32, FLOAT16, INT8, UINT8, INT16, _, INT32, _, INT64 = range(9)
NCHW, NHWC, NC1HWC2, UNDEFINED = range(4)
IN_OUT_NUM, INPUT_ATTR, OUTPUT_ATTR, PERF_DETAIL, PERF_RUN, SDK_VERSION, MEM_SIZE = range(7)
NATIVE_INPUT, NATIVE_OUTPUT, NHWC_INPUT, NHWC_OUTPUT, _, DYNAMIC_RANGE = range(8, 14)
FAIL, DEVICE_UNAVAILABLE, PARAM_INVALID, MODEL_INVALID, CTX_INVALID = -1, -3, -5, -6, -7
INPUT_INVALID, OUTPUT_INVALID, PLATFORM_UNMATCH = -8, -9, -13
DTYPES = {
    FLOAT32: np.float32, FLOAT16: np.float16, INT8: np.int8, UINT8: np.uint8, INT16: np.int16,
    INT32: np.int32, INT64: np.int64,
}  # fmt: skip
u8, u32, i32, pointer = c.c_uint8, c.c_uint32, c.c_int32, c.c_void_p


def structure(size, /, **fields):
    kind = type("Structure", (c.Structure,), {"_fields_": list(fields.items())})
    assert c.sizeof(kind) == size
    return kind


Name = c.c_char * 256
Attr = structure(
    376, index=u32, n_dims=u32, dims=u32 * 16, name=Name, n_elems=u32, size=u32, fmt=i32, type=i32,
    qnt_type=i32, fl=c.c_int8, zp=i32, scale=c.c_float, w_stride=u32, size_with_stride=u32,
    pass_through=u8, h_stride=u32,
)  # fmt: skip
Input = structure(32, index=u32, buf=pointer, size=u32, pass_through=u8, type=i32, fmt=i32)
Output = structure(24, want_float=u8, is_prealloc=u8, index=u32, buf=pointer, size=u32)
Memory = structure(
    40,
    virt_addr=pointer,
    phys_addr=c.c_uint64,
    fd=i32,
    offset=i32,
    size=u32,
    flags=u32,
    priv=pointer,
)
Operand = structure(416, attr=Attr, mem=Memory)
Option = structure(272, name=Name, dtype=i32, n_elems=u32, data=pointer)
Callback = c.CFUNCTYPE(c.c_int, pointer, c.POINTER(Operand), u32, c.POINTER(Operand), u32)
CustomOp = structure(
    832, version=u32, target=i32, op_type=Name, kernel=Name, source=pointer, source_size=c.c_uint64,
    build_options=Name, init=Callback, prepare=Callback, compute=Callback, native=Callback,
    destroy=pointer,
)  # fmt: skip


def view(memory, dtype):
    """The bytes of a Memory as an array that writes through."""
    return np.frombuffer((u8 * memory.size).from_address(memory.virt_addr + memory.offset), dtype)


class Context:
    def __init__(self, library):
        self.library, self.handle = library, c.c_uint64()

    def call(self, name, *arguments):
        return getattr(self.library, f"rknn_{name}")(self.handle, *arguments)

    def init(self, model, flags=0):
        """`model` is bytes or a path."""
        data, size = (model, len(model)) if isinstance(model, bytes) else (bytes(model), 0)
        return self.library.rknn_init(c.byref(self.handle), data, size, flags, None)

    def duplicate(self):
        other = Context(self.library)
        assert self.library.rknn_dup_context(c.byref(self.handle), c.byref(other.handle)) == 0
        return other

    def query(self, command, reply):
        assert self.call("query", command, c.byref(reply), c.sizeof(reply)) == 0
        return reply

    def attr(self, command, index=0):
        return self.query(command, Attr(index))

    def set_input(self, array, index=0, fmt=NHWC, pass_through=0):
        array = np.ascontiguousarray(array)
        kind = next(code for code, dtype in DTYPES.items() if dtype == array.dtype)
        return self.call(
            "inputs_set",
            1,
            c.byref(Input(index, array.ctypes.data, array.nbytes, pass_through, kind, fmt)),
        )

    def output(self, index=0, want_float=False):
        attr, output = self.attr(OUTPUT_ATTR, index), Output(want_float, 0, index)
        assert self.call("outputs_get", 1, c.byref(output), None) == 0
        data = c.string_at(output.buf, output.size)
        assert self.call("outputs_release", 1, c.byref(output)) == 0
        return np.frombuffer(data, np.float32 if want_float else DTYPES[attr.type]).reshape(
            attr.dims[: attr.n_dims]
        )

    def infer(self, array, want_float=False, **form):
        assert self.set_input(array, **form) == 0
        assert self.call("run", None) == 0
        return self.output(0, want_float)

    def bind(self, attr, size=None):
        self.library.rknn_create_mem.restype = c.POINTER(Memory)
        memory = self.call("create_mem", size or attr.size_with_stride)
        assert self.call("set_io_mem", memory, c.byref(attr)) == 0
        return memory.contents
