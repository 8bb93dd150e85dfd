"""Builds a function as an application, and runs it as a user does."""

import numpy as np

from npuforge.dataflow import AppBuilder, AppRunner


def builder_of(callgraph, name="app"):
    builder = AppBuilder(name)
    builder.callgraph = callgraph
    return builder


def load(callgraph, *arguments):
    return AppRunner(builder_of(callgraph).build(*arguments))


def run(app, *inputs):
    """The outputs of one call."""
    buffers = [app.allocate(argument.shape, argument.dtype) for argument in app.arguments]
    for buffer, array in zip(buffers, inputs, strict=False):
        buffer[...] = array
        buffer.sync_to_npu()
    app.call(*buffers)
    for buffer in buffers[len(inputs) :]:
        buffer.sync_from_npu()
    return [np.array(buffer) for buffer in buffers[len(inputs) :]]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
