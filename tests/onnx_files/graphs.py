"""Small ONNX models, and what ONNX Runtime makes of them."""

import re

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import npuforge
from tests.program import ROOT

HOSTS = ["reference", "cpu"]
MICROSOFT = "com.microsoft"


def documented_operators():
    """Those that docs/onnx.md lists, with their domain in front unless it is ONNX's own."""
    lists = re.findall(r"\n\n((?:\w+,\s)+\w+)\n(?=\n)", (ROOT / "docs/onnx.md").read_text())
    own, microsoft = (re.findall(r"\w+", names) for names in lists)
    return {*own, *(f"{MICROSOFT}.{name}" for name in microsoft)}


def node(kind, inputs, outputs="y", **attributes):
    """`inputs` and `outputs` are names between spaces; "-" leaves one out."""
    domain, _, kind = kind.rpartition(".")
    inputs, outputs = ([name.strip("-") for name in names.split()] for names in (inputs, outputs))
    return helper.make_node(kind, inputs, outputs, domain=domain, **attributes)


def port(name, like, shape=None):
    kind = helper.np_dtype_to_tensor_dtype(like.dtype)
    return helper.make_tensor_value_info(name, kind, like.shape if shape is None else shape)


def make_model(nodes, inputs, constants=None, opset=17, shapes=None, functions=(), result=None):
    """The outputs are those of the last node; `result` declares the type of the first.

    `shapes` replace those of the arrays in `inputs`.
    """
    graph = helper.make_graph(
        nodes,
        "test",
        [port(name, value, (shapes or {}).get(name)) for name, value in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in nodes[-1].output if name],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    if result is not None:
        graph.output[0].type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(result)
    opsets = [("", opset), (MICROSOFT, 1), ("own", 1)]
    return helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid(*pair) for pair in opsets],
        ir_version=10,
        functions=functions,
    )


def peer_outputs(model, inputs):
    """ONNX Runtime's, node by node. `model` is a path or a ModelProto."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source, options)
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def our_outputs(path, inputs, target):
    return npuforge.Session(npuforge.compile(path, target), threads=1).run(list(inputs))


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def integers(kind, *shape, seed=0):
    limits = np.iinfo(kind)
    return np.random.default_rng([seed, *shape]).integers(limits.min, limits.max, shape, kind)
