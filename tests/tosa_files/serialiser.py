"""Runs in the Python of tosa-tools, with Arm's serialiser; as a script, since that has a
package `tests` of its own.

write FOLDER   writes OP_TYPE.tosa for every case
copy FOLDER    reads each *.ours.tosa, writes it as *.arm.tosa, and what it holds as *.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import tosa_tools.tosa_serializer as ts
from graphs import DTYPES, padded
from values import CASES, PADDING, VALUES, limits, pad_value, result_of


def serialise(op, kind):
    graph = ts.TosaSerializer("", targetMajor=1, targetMinor=0, targetPatch=0, targetDraft=False)
    dtype = getattr(ts.DType, kind)
    values = np.array(VALUES[kind]).astype(DTYPES[kind])
    operands = [graph.addConst([5], dtype, values, "values").name]
    attribute = ts.TosaSerializerAttribute()
    if op == "CONST":
        attribute.IdentityAttribute()
    elif op == "PAD":
        attribute.PadAttribute()
        value = np.array([pad_value(kind)]).astype(DTYPES[kind])
        operands.append(graph.addConst([2], ts.DType.SHAPE, np.array(PADDING), "padding").name)
        operands.append(graph.addConst([1], dtype, value, "value").name)
    else:
        stored = (
            graph.convertDataToUint8Vec(dtype, np.array([limit]).astype(DTYPES[kind]))
            for limit in limits(kind)
        )
        low, high = (list(padded(bytes(limit))) for limit in stored)
        attribute.ClampAttribute(low, high, ts.NanPropagationMode.PROPAGATE)
    graph.addOutput(result_of(op, kind).shape, dtype, "result")
    code = ts.Op.IDENTITY if op == "CONST" else getattr(ts.Op, op)
    graph.addOperator(code, operands, ["result"], attribute)
    return graph.serialize()


def copy(path):
    graph = ts.TosaSerializer("")
    assert graph.deserializeFlatbuffer(path.read_bytes())
    stem = str(path).removesuffix(".ours.tosa")
    Path(f"{stem}.arm.tosa").write_bytes(graph.serialize())
    block = graph.regions[0].basicBlocks[0]
    tensors = {name: block.getTensorByName(name) for name in block.tensors}
    Path(f"{stem}.json").write_text(json.dumps({name: t.data for name, t in tensors.items()}))


if __name__ == "__main__":
    action, folder = sys.argv[1], Path(sys.argv[2])
    if action == "write":
        for case in CASES:
            (folder / f"{'_'.join(case)}.tosa").write_bytes(serialise(*case))
    else:
        for ours in folder.glob("*.ours.tosa"):
            copy(ours)
