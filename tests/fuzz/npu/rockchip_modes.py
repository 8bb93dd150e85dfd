"""Modes of the RK3588 that our compiler does not use, and that take several fields at once."""

import copy
import struct

REDUCE = 7 << 22


def reduction(registers):
    size = registers[0x405C]
    pixels = ((size >> 16) + 1) * ((size & 0xFFFF) + 1)
    element_bytes = {0: 1, 4: 4, 5: 4}.get(registers[0x4010] >> 29, 2)
    return {0x4034: REDUCE, 0x400C: 1 << 25 | -(-pixels * element_bytes // 16) << 9}


# From a task's registers to the bits to set in some of them.
MODES = {
    "deconvolution": lambda _: {0x100C: 1 << 16, 0x1014: 1 << 11 | 1 << 8},
    "reduction": reduction,
    "transposed bytes": lambda _: {0x4050: 1 << 27},
    "transposed halves": lambda _: {0x4050: 1 << 27, 0x4058: 1 << 27},
    "unpooling": lambda _: {0x5048: 1 << 12 | 1 << 6 | 1},
    "shared read": lambda _: {0x5044: 1 << 10 | 1 << 8},
}


def in_vendor_modes(compiled):
    """Yields a name and a copy of `compiled` whose last task has that mode, where it can."""
    (index,) = (i for i, buffer in enumerate(compiled.buffers) if buffer.name == "commands0")
    commands = list(struct.iter_unpack("<HIH", compiled.buffers[index].contents))
    last_write = {offset: at for at, (offset, _, _) in enumerate(commands)}
    registers = {offset: value for offset, value, _ in commands}
    for name, bits_for in MODES.items():
        bits = bits_for(registers)
        if not bits.keys() <= registers.keys():
            continue
        contents = bytearray(compiled.buffers[index].contents)
        for offset, value in bits.items():
            struct.pack_into("<I", contents, 8 * last_write[offset] + 2, registers[offset] | value)
        changed = copy.deepcopy(compiled)
        changed.buffers[index].contents = bytes(contents)
        yield name, changed
