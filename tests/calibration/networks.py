"""Small float networks as ONNX files. ONNX Runtime gives their true outputs."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import npuforge
from tests.onnx_files import graphs


class Network:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], {}

    def input(self, name, *shape):
        self.inputs[name] = shape
        return name

    def constant(self, values):
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def apply(self, operator, *operands, name=None, **attributes):
        name = name or f"{operator.lower()}{len(self.nodes)}"
        inputs = [one if isinstance(one, str) else self.constant(one) for one in operands]
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def convolve(self, image, inputs, outputs, taps=3, *, group=1, gains=1, undo=1, **attributes):
        """Output channels are multiplied by `gains`, and input channels divided by `undo`."""
        weights = self.random.normal(size=(outputs, inputs // group, taps, taps))
        weights /= np.sqrt(weights[0].size)
        weights *= np.reshape(gains, (-1, 1, 1, 1)) / np.reshape(undo, (1, -1, 1, 1))
        biases = self.random.normal(0, 0.2, outputs) * gains
        pads = [taps // 2] * 4
        return self.apply("Conv", image, weights, biases, pads=pads, group=group, **attributes)

    def project(self, rows, inputs, outputs):
        weights = self.random.normal(size=(inputs, outputs)) / np.sqrt(inputs)
        return self.apply(
            "Add", self.apply("MatMul", rows, weights), self.random.normal(0, 0.1, outputs)
        )

    def save(self, path, *outputs):
        def port(name, shape=None):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        inputs = [port(name, shape) for name, shape in self.inputs.items()]
        graph = helper.make_graph(self.nodes, "g", inputs, list(map(port, outputs)), self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        path.write_bytes(model.SerializeToString())
        return path

    def samples(self, count):
        return [
            [self.random.uniform(-1, 1, shape).astype(np.float32) for shape in self.inputs.values()]
            for _ in range(count)
        ]


def classifier(path):
    """A residual block, a pool and a fully connected layer."""
    net = Network()
    stem = net.apply("Relu", net.convolve(net.input("image", 1, 3, 16, 16), 3, 16))
    branch = net.convolve(net.apply("Relu", net.convolve(stem, 16, 16)), 16, 16)
    block = net.apply("Relu", net.apply("Add", stem, branch))
    pooled = net.apply("MaxPool", block, kernel_shape=[2, 2], strides=[2, 2])
    return net, net.save(path, net.project(net.apply("Flatten", pooled), 1024, 10))


def peer_outputs(path, samples):
    """The first output, for each sample."""
    return np.array([graphs.peer_outputs(path, sample)[0] for sample in samples])


def our_outputs(model, samples, target="cpu"):
    session = npuforge.Session(npuforge.compile(model, target), threads=1)
    return np.array([session.run(sample)[0].copy() for sample in samples])


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)
