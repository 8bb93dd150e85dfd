"""The first inputs of the fuzzers in this folder. Each fuzzer's source says how it reads them."""

import itertools

from tests.fuzz.npu import nb_writer, rockchip_modes, vivante_modes, xdna_seeds
from tests.fuzz.npu.compiled import compiled_models
from tests.fuzz.npu.rknn_seeds import rknn_files
from tests.fuzz.npu.xdna_seeds import pack, transaction

# By the id that their files carry. The S905D3, 0x99, takes the STM32MP25's programs.
VIVANTE_CHIPS = {"a311d": 0x88, "imx8mp": 0x9F, "stm32mp25": 0x15}
OPERATORS = [
    *["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "MAX_POOL_2D"],
    *["AVERAGE_POOL_2D", "ADD", "SUB", "LOGISTIC", "PAD", "CONCATENATION", "MEAN"],
    *["square maximum", "what the compiler joins"],
]
ROCKCHIP_OPERATORS = [
    *["MUL", "DIV", "PRELU", "MAXIMUM", "BATCH_MATMUL", "TRANSPOSE", "REDUCE_MAX", "LEAKY_RELU"],
    "RESIZE_NEAREST_NEIGHBOR",
]


def join(*parts):
    return b"<<part>>".join(parts)


def vivante_stream():
    for target, customer in VIVANTE_CHIPS.items():
        for name, compiled in compiled_models(target, OPERATORS, ["uint8", "int8"], 1):
            yield name, bytes([customer]) + join(*compiled.as_parts())
            if "CONV_2D-uint8" in name:
                for mode, changed in vivante_modes.in_vendor_modes(compiled):
                    yield f"{name}-{mode}", bytes([customer]) + join(*changed.as_parts())


def rockchip_stream():
    operators = OPERATORS + ROCKCHIP_OPERATORS
    for name, compiled in compiled_models("rk3588", operators, ["int8", "float32"], 2):
        yield name, join(*compiled.as_parts())
        if name.split("-")[1] in ["CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "LOGISTIC"]:
            for mode, changed in rockchip_modes.in_vendor_modes(compiled):
                yield f"{name}-{mode}", join(*changed.as_parts())


def nb():
    forms = itertools.cycle(itertools.product([False, True], repeat=2))
    choices = itertools.cycle(["whole", "results", "later start"])
    for target, customer in VIVANTE_CHIPS.items():
        for name, compiled in compiled_models(target, OPERATORS, ["uint8"], 1):
            writer, choice = nb_writer.Writer(compiled, *next(forms)), next(choices)
            file = writer.finish(customer, shader=choice == "later start")
            yield name, file + bytes([choice == "later start", writer.layers * (choice != "whole")])


def rknn():
    return rknn_files().items()


def xclbin():
    applications = xdna_seeds.graphs()
    for name, app in applications.items():
        yield name, join(app.xclbin, app.seq, app.json)
    app, plain = applications["rows"], applications["columns"]
    yield "no JSON", join(plain.xclbin, plain.seq)
    yield "transaction", join(plain.xclbin, pack(transaction(plain.words(), compact=True)))
    yield "PDI", app.pdi()
    yield "CDO", app.cdo()


def sequence():
    applications = xdna_seeds.graphs()
    app, chain = applications["rows"], applications["chain"]
    yield "chain", join(chain.seq, chain.json, b"plusn_1.n:raw=0x1", b"plusn_0.n=int16")
    for c_type in xdna_seeds.PARAMETER_TYPES:
        side = app.json.replace(b'"uint8_t"', f'"{c_type}"'.encode())
        yield c_type, join(app.seq, side, b"plusn_0.n=1.5e1", b"plusn_0.nbytes:float16=-inf")
    text = "".join(f"{word:#x}\r\n" for word in app.words())
    forms = {
        "binary": pack(app.words()),
        "UTF-8": text.encode("utf-8-sig"),
        "UTF-16": text.encode("utf-16"),
        "version 0.1": pack(transaction(app.words(), compact=False)),
        "version 1.0": pack(transaction(app.words(), compact=True)),
    }
    for name, file in forms.items():
        yield name, join(file, b"", b"tile_0_2.at_400=7")


def xdna_stream():
    applications = xdna_seeds.graphs() | xdna_seeds.kernels()
    for name, app in applications.items():
        yield name, join(app.cdo()[20:], pack(app.patched_words), app.binding())
    app = applications["rows"]
    for compact in (False, True):
        words = transaction(app.patched_words, compact)
        yield f"transaction {compact}", join(app.cdo()[20:], pack(words), app.binding())
    nested = app.binding().replace(b"  acquire", b"repeat 2\nacquire", 1) + b"end\n"
    nested += b"parameter plusn_0.n uint8 0x70400\n"
    yield "repeat", join(app.cdo()[20:], pack(app.patched_words), nested)
    lines = b"call filter2d_lines" + b" 0x70400:16" * 3 + b" 0x71000:16 16" + b" 999" * 9
    yield "lines", join(app.cdo()[20:], pack(app.patched_words), app.binding() + lines)
    yield "packets", join(*xdna_seeds.packet_stream())


def writing(inputs):
    def write(folder):
        for name, contents in inputs():
            (folder / name).write_bytes(contents)

    return write


SEEDS = {
    inputs.__name__: writing(inputs)
    for inputs in [rknn, nb, xclbin, sequence, vivante_stream, rockchip_stream, xdna_stream]
}
