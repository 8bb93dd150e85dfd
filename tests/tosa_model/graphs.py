"""Writes TOSA 1.0 graphs as JSON, which Arm's flatc and schema turn into .tosa files."""

import json
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.tosa_files.graphs import DTYPES, packed, padded
from tests.tosa_files.programs import arm_file, check


@cache
def attribute_tables():
    """By the operator's name in capitals, without underscores."""
    tables = re.findall(r"table (\w+)Attribute", arm_file("tosa.fbs").read_text())
    return {table.upper(): f"{table}Attribute" for table in tables}


@dataclass
class Value:
    name: str
    kind: str
    shape: list


class Block:
    def __init__(self, name):
        self.name = name
        self.fields = {key: [] for key in ("operators", "tensors", "shapes", "inputs", "outputs")}

    def tensor(self, kind, shape, **more):
        value = Value(f"{self.name}_{len(self.fields['tensors'])}", kind, list(shape))
        self.fields["tensors"].append(
            {"name": value.name, "type": kind, "shape": value.shape} | more
        )
        return value

    def input(self, kind, shape):
        value = self.tensor(kind, shape)
        self.fields["inputs"].append(value.name)
        return value

    def constant(self, kind, values):
        value = self.tensor(kind, np.shape(values), data=list(padded(packed(values, kind))))
        self.operator("CONST", [], [value])
        return value

    def variable(self, kind, values):
        data = list(padded(packed(values, kind)))
        return self.tensor(kind, np.shape(values), data=data, variable=True)

    def shape(self, *sizes):
        value = Value(f"{self.name}_shape_{len(self.fields['shapes'])}", "SHAPE", [len(sizes)])
        data = list(packed(sizes, "SHAPE"))
        self.fields["shapes"].append({"name": value.name, "rank": len(sizes), "data": data})
        self.operator("CONST_SHAPE", [], [value])
        return value

    def operator(self, op, inputs, outputs, **attributes):
        self.fields["operators"].append(
            {
                "op": op,
                "attribute_type": attribute_tables()[op.replace("_", "")],
                "attribute": attributes,
                "inputs": [value.name for value in inputs],
                "outputs": [value.name for value in outputs],
            }
        )

    def apply(self, op, *inputs, kind=None, shape=None, **attributes):
        """By default the result is like the first input."""
        result = self.tensor(kind or inputs[0].kind, inputs[0].shape if shape is None else shape)
        self.operator(op, inputs, [result], **attributes)
        return result

    def output(self, *values):
        self.fields["outputs"] += [value.name for value in values]


class Graph(Block):
    """The block `main`. It keeps the values of its inputs."""

    def __init__(self):
        super().__init__("main")
        self.blocks = [self]
        self.feeds = {}
        self.minor_version = 0

    def block(self, name):
        self.blocks.append(Block(name))
        return self.blocks[-1]

    def feed(self, kind, values):
        value = self.input(kind, np.shape(values))
        self.feeds[value.name] = np.asarray(values).astype(DTYPES[kind])
        return value

    def save(self, folder):
        """Writes graph.json, graph.tosa, the inputs and desc.json, and returns the last."""
        regions = [
            {"name": block.name, "blocks": [{"name": block.name} | block.fields]}
            for block in self.blocks
        ]
        version = {"_major": 1, "_minor": self.minor_version, "_patch": 0, "_draft": False}
        (folder / "graph.json").write_text(json.dumps({"version": version, "regions": regions}))
        check(arm_file("flatc"), "-o", folder, "-b", arm_file("tosa.fbs"), folder / "graph.json")
        for name, values in self.feeds.items():
            np.save(folder / f"{name}.npy", values)
        outputs = self.fields["outputs"]
        description = {
            "tosa_file": "graph.tosa",
            "ifm_name": list(self.feeds),
            "ifm_file": [f"{name}.npy" for name in self.feeds],
            "ofm_name": outputs,
            "ofm_file": [f"out{index}.npy" for index in range(len(outputs))],
        }
        (folder / "desc.json").write_text(json.dumps(description))
        return folder / "desc.json"


def addition(first=(1, 2, 3), second=(10, 20, 30), kind="INT32"):
    graph = Graph()
    graph.output(graph.apply("ADD", graph.feed(kind, first), graph.feed(kind, second)))
    return graph
