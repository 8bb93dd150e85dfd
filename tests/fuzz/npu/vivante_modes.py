"""Modes of Vivante's jobs that only vendors' files use, and that take several fields at once."""

import copy
import struct

from tests.fuzz.npu.compiled import Buffer, Relocation

SPARE_BYTES = 8192
# By the size of a descriptor: the words of its output's address, and of the size of its ring.
NN_BYTES, TP_BYTES = 136, 124
OUTPUT_WORDS = {NN_BYTES: (7, 18), TP_BYTES: (13, 27)}
# For each word, the bits to clear and those to set.
MODES = {
    "max pooling": (NN_BYTES, {0: (7 << 27, 1 << 27), 3: (1 << 19 | 1 << 6, 0)}),
    "float16": (TP_BYTES, {6: (1 << 29, 0), 12: (0, 1 << 21)}),
    "NN ring": (NN_BYTES, {18: (0, SPARE_BYTES // 64)}),
    "TP ring": (TP_BYTES, {27: (0, SPARE_BYTES // 64)}),
}


def in_vendor_modes(compiled):
    """Yields a name and a copy of `compiled` in which a job has that mode and a new output."""
    for name, (size, changes) in MODES.items():
        jobs = [i for i, buffer in enumerate(compiled.buffers) if len(buffer.contents) == size]
        if not jobs:
            continue
        changed, job, spare = copy.deepcopy(compiled), jobs[0], len(compiled.buffers)
        words = list(struct.unpack(f"{size // 4}I", changed.buffers[job].contents))
        for word, (cleared, added) in changes.items():
            words[word] = words[word] & ~cleared | added
        changed.buffers[job].contents = struct.pack(f"{len(words)}I", *words)
        changed.buffers.append(Buffer("spare", True, SPARE_BYTES, b""))
        address, ring = OUTPUT_WORDS[size]
        start = SPARE_BYTES - 8 if ring in changes else 0
        changed.relocations += [
            Relocation(job, 4 * address, spare, start, 0, 0, 32),
            Relocation(job, 4 * ring + 4, spare, SPARE_BYTES, 6, 0, 26),
        ]
        yield name, changed
