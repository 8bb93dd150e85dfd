"""Writes the graphs of bench/tosa.py into a folder. It runs in the environment of tosa-tools."""

import sys
from pathlib import Path

from bench.tosa_graphs.builder import Builder, Tensor
from bench.tosa_graphs.mobilenet import mobilenet
from bench.tosa_graphs.transformer import transformer


def addition(graph: Builder, type: str) -> Tensor:
    return graph.apply("Add", [graph.input((1, 4, 4, 4), type) for _ in range(2)])


for build, type in [
    (mobilenet, "int8"),
    (mobilenet, "float32"),
    (transformer, "int8"),
    (transformer, "float32"),
    (addition, "float32"),
]:
    graph = Builder()
    graph.save(build(graph, type), Path(sys.argv[1]) / f"{build.__name__}_{type}")
