"""Per-channel models on the Vivante chips: our groups of channels against one scale per layer."""

import argparse
import copy
import json
import tempfile
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bench.against_litert import CHIPS
from bench.measuring import DATA, NPUFORGE, output_of, print_row

CASES = {
    "tf2_mobilenet_v2_1.0_224_ptq": "cat",
    "ssd_mobileNetv2_224_0_5_int8": "grace_hopper",
    "yolo-fastest-1.1-int8": "cat",
    "kws_ref_model": "random",
    "pretrainedResnet_quant": "cat",
    "vww_96_int8": "cat",
}


def packed(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def add_tensor(model: Any, tensor: Any) -> int:
    model.subgraphs[0].tensors.append(tensor)
    return len(model.subgraphs[0].tensors) - 1


def has_channel_scales(model: Any, operator: Any) -> bool:
    if len(operator.inputs) != 3:
        return False
    quantization = model.subgraphs[0].tensors[operator.inputs[1]].quantization
    return quantization is not None and np.size(quantization.scale) > 1


def with_one_scale(model: Any, operator: Any) -> Any:
    """A copy of a layer, its weights and biases rounded to the largest of its scales."""
    result = copy.deepcopy(operator)
    tensors = model.subgraphs[0].tensors
    weights = tensors[operator.inputs[1]].quantization
    ratios = weights.scale / weights.scale.max()
    for position, kind in ((1, np.int8), (2, np.int32)):
        tensor = copy.deepcopy(tensors[operator.inputs[position]])
        values = np.frombuffer(bytes(model.buffers[tensor.buffer].data), kind)
        depthwise = weights.quantizedDimension != 0
        rows = values.reshape(-1, ratios.size) if depthwise else values.reshape(ratios.size, -1)
        rounded = np.rint(rows * (ratios if depthwise else ratios[:, None]).astype(float))
        buffer = schema.BufferT()
        buffer.data = rounded.astype(kind).ravel().view(np.uint8)
        tensor.buffer = len(model.buffers)
        model.buffers.append(buffer)
        tensor.quantization.scale = [tensor.quantization.scale.max()]
        tensor.quantization.zeroPoint = [0]
        tensor.quantization.quantizedDimension = 0
        result.inputs[position] = add_tensor(model, tensor)
    return result


def errors_of_one_scale(path: Path, sample: Path) -> list[tuple[float, float]]:
    """The largest and the mean error of each layer, by a twin that reads the same input."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph = model.subgraphs[0]
    pairs = []
    for operator in [op for op in graph.operators if has_channel_scales(model, op)]:
        twin = with_one_scale(model, operator)
        twin.outputs = [add_tensor(model, graph.tensors[operator.outputs[0]])]
        graph.operators.append(twin)
        pairs.append((operator.outputs[0], twin.outputs[0]))
    interpreter = Interpreter(
        model_content=packed(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(graph.inputs[0], np.load(sample))
    interpreter.invoke()
    read = interpreter.get_tensor
    errors = (np.abs(read(exact).astype(int) - read(twin)) for exact, twin in pairs)
    return [(error.max(), error.mean()) for error in errors]


def errors_of_groups(path: Path, sample: Path) -> list[tuple[float, float]]:
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph = model.subgraphs[0]
    names = {
        graph.tensors[op.outputs[0]].name.decode()
        for op in graph.operators
        if has_channel_scales(model, op)
    }
    command = ("compare", path, sample, "--target", CHIPS[0], "--reference", "cpu", "--json")
    layers = json.loads(output_of(NPUFORGE, *command))["layers"]
    return [(it["local_max_error"], it["local_mean_error"]) for it in layers if it["name"] in names]


def write_with_one_scale(path: Path, destination: Path) -> None:
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph = model.subgraphs[0]
    graph.operators = [
        with_one_scale(model, op) if has_channel_scales(model, op) else op for op in graph.operators
    ]
    destination.write_bytes(packed(model))


def cells(path: Path, errors: list[tuple[float, float]]) -> list[str]:
    largest, means = zip(*errors, strict=True)
    row = [f"{max(largest):.0f}", f"{np.mean(means):.2f}"]
    for chip in CHIPS:
        report = json.loads(output_of(NPUFORGE, "compile", path, "--target", chip, "--json"))
        on_npu = [op for op in report["operators"] if op["placement"] == "npu"]
        jobs, size = (sum(op[key] for op in on_npu) for key in ("jobs", "weight_bytes"))
        row.append(f"{jobs}, {size / 1e3:,.0f}")
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, help="has no effect: nothing is timed")
    parser.parse_args()
    if not DATA.is_dir():
        print("../shared/data is absent, so there are no models to measure.")
        return
    costs = (f"`{chip}` jobs, weight kB" for chip in CHIPS)
    print_row("Model", "Scales", "Largest error", "Mean error", *costs)
    print_row("---", "---", *["---:"] * (2 + len(CHIPS)))
    with tempfile.TemporaryDirectory() as folder:
        squeezed = Path(folder) / "one_scale.tflite"
        for name, case in CASES.items():
            path, sample = DATA / f"{name}.tflite", DATA / f"cases/{name}.{case}.in0.npy"
            write_with_one_scale(path, squeezed)
            print_row(name, "groups", *cells(path, errors_of_groups(path, sample)))
            print_row("", "one", *cells(squeezed, errors_of_one_scale(path, sample)))


if __name__ == "__main__":
    main()
