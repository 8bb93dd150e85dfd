"""Writes and reads the containers, with none of npuforge's code."""

import json
import math
import struct

import gguf
import ml_dtypes
import numpy as np

BF16 = ml_dtypes.bfloat16
DTYPES = {"BF16": BF16, "F16": np.float16, "F32": np.float32, "I8": np.int8, "U8": np.uint8}
TINY = ["gemma3", "lfm2", "llama3", "phi4", "qwen2", "qwen3", "smollm2"]
Q = gguf.GGMLQuantizationType


def write_raw(path, header, size=None):
    """A header, and a payload of zeros that takes no room on the disk."""
    if not isinstance(header, bytes):
        size = max(entry["data_offsets"][1] for entry in header.values()) if size is None else size
        header = json.dumps(header).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(8 + len(header) + (size or 0))


def header_of(tensors):
    """`tensors` maps each name to its dtype and shape."""
    header, offset = {}, 0
    for name, (dtype, shape) in tensors.items():
        end = offset + math.prod(shape) * np.dtype(DTYPES[dtype]).itemsize
        header[name] = {"dtype": dtype, "shape": list(shape), "data_offsets": [offset, end]}
        offset = end
    return header


def write_config(folder, config):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))


def write_tensors(path, tensors):
    names = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
    write_raw(path, header_of({n: (names[t.dtype], t.shape) for n, t in tensors.items()}), 0)
    with path.open("ab") as file:
        for tensor in tensors.values():
            file.write(tensor.tobytes())


def read_tensors(path):
    contents = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", contents)[0]
    header = json.loads(contents[8:start])
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(
            contents,
            DTYPES[entry["dtype"]],
            math.prod(entry["shape"]),
            start + entry["data_offsets"][0],
        ).reshape(entry["shape"])
        for name, entry in header.items()
    }


def read_tiny(packs, name):
    folder = packs / "tiny" / name
    return json.loads((folder / "config.json").read_text()), read_tensors(folder / "model.q4nx")


def untile(tiles, columns):
    """Scales and minima [row][group][1] and codes [row][group][32], of q4_0, q4_1 or q8 tiles."""
    across = -(-columns // 256)
    tiles = tiles.view(np.uint8).reshape(-1, across, tiles.shape[-1])

    def constants(field):
        values = field.copy().view(BF16).astype(np.float32).reshape(-1, across * 8, 32)
        return values.swapaxes(1, 2).reshape(-1, across * 8, 1)[:, : columns // 32]

    scales = constants(tiles[..., :512])
    if tiles.shape[-1] == 8704:
        minima, codes = np.zeros_like(scales), tiles[..., 512:].view(np.int8)
    else:
        minima = constants(tiles[..., 512:1024])
        codes = np.stack([tiles[..., 1024:] & 15, tiles[..., 1024:] >> 4], -1).astype(np.int8)
        if not minima.any():
            codes = (codes ^ 8) - 8
    codes = codes.reshape(-1, across, 2, 256, 16).transpose(0, 2, 4, 1, 3)
    return scales, minima, codes.reshape(-1, across * 8, 32)[:, : columns // 32]


def dequantize(tiles, columns):
    scales, minima, codes = untile(tiles, columns)
    return (scales * codes + minima).reshape(-1, columns)


def columns_of(name, config):
    if "down_proj" in name:
        return config["intermediate_size"]
    if "o_proj" in name and "head_dim" in config:
        return config["head_dim"] * config["num_attention_heads"]
    return config["hidden_size"]


def write_gguf(path, architecture, keys, tensors):
    """`tensors` maps names to arrays, or to pairs of blocks and their type."""
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in keys.items():
        name = key if key.startswith("tokenizer.") else f"{architecture}.{key}"
        writer.add_key_value(name, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in tensors.items():
        array, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, np.ascontiguousarray(array), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
