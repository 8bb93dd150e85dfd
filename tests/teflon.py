"""Drives libteflon.so through LiteRT's Python interpreter, as applications do."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tools.tflite_builder import ModelBuilder

BYTES = {"dtype": np.uint8, "scale": 0.05, "zero_point": 128}
CHANNELS = 4


def open_model(model, *delegates, kernels=OpResolverType.BUILTIN_REF, **arguments):
    """From a path or a file's bytes. Without a delegate it is the oracle."""
    source = {"model_path": str(model)} if isinstance(model, Path) else {"model_content": model}
    interpreter = Interpreter(
        **source,
        experimental_delegates=list(delegates),
        experimental_op_resolver_type=kernels,
        **arguments,
    )
    interpreter.allocate_tensors()
    return interpreter


def infer(interpreter, *inputs):
    """All outputs. The model's inputs are resized to these, if they differ."""
    indices = [details["index"] for details in interpreter.get_input_details()]
    for index, array in zip(indices, inputs, strict=True):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(indices, inputs, strict=True):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def left_to_tflite(interpreter):
    """The types of the operators that no partition holds, by the interpreter's own account."""
    operators = interpreter._get_ops_details()
    left = {op["outputs"][0]: op for op in operators if op["op_name"] != "DELEGATE"}
    for partition in (op for op in operators if op["op_name"] == "DELEGATE"):
        pending = list(partition["outputs"])
        while pending:
            tensor = pending.pop()
            if tensor in left and tensor not in partition["inputs"]:
                pending.extend(left.pop(tensor)["inputs"])
    return [op["op_name"] for op in left.values()]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


class Chain(ModelBuilder):
    """Layers on uint8 images of CHANNELS channels, which work at any size."""

    def __init__(self):
        super().__init__()
        self.side = 8
        self.source = self.image("input")

    def image(self, name):
        index = self.tensor(name, [1, self.side, self.side, CHANNELS], **BYTES)
        self._tensors[index].shapeSignature = [-1, -1, -1, CHANNELS]
        return index

    def layer(self, name, operator, operands, *options, **fields):
        result = self.image(name)
        self.operator(operator, operands, [result], *options, **fields)
        return result

    def convolution(self, name, source, stride=1, **fields):
        weights = noise(CHANNELS, 3, 3, CHANNELS, seed=source)
        operands = [
            source,
            self.constant("weights", weights, scale=0.0013, zero_point=128),
            self.constant("bias", np.arange(CHANNELS, dtype=np.int32), scale=0.05 * 0.0013),
        ]
        self.side //= stride
        sliding = {"padding": "SAME", "strideH": stride, "strideW": stride}
        return self.layer(name, "CONV_2D", operands, "Conv2DOptions", **sliding, **fields)

    def flip(self, name, source):
        """An operator that the delegate leaves to TFLite."""
        return self.layer(name, "REVERSE_V2", [source, self.constant("axis", np.int32([1]))])


def one_convolution():
    chain = Chain()
    return chain.finish([chain.source], [chain.convolution("only", chain.source, stride=2)])


def two_partitions():
    """The second reads both TFLite's result and the first's, which is also an output."""
    chain = Chain()
    first = chain.convolution("first", chain.source, stride=2)
    second = chain.convolution("second", chain.flip("flipped", first))
    total = chain.layer("total", "ADD", [first, second], "AddOptions")
    return chain.finish([chain.source], [total, first])
