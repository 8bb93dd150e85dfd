"""Wraps the jobs of our Vivante compiler as a .nb file, one layer to a job."""

import struct
from collections import defaultdict

DESCRIPTOR, INPUT, OUTPUT, POOL, CONSTANTS, SRAM = 0, 1, 2, 3, 5, 8
SHADER, NN, TP = 1, 2, 3
JOB_END = struct.pack("II", 0x08010429, 0)
# In a descriptor: the offsets of the input's and the output's address, and of the input's ring.
SITES = {NN: (24, 28, 80), TP: (40, 52, 100)}


def words(*values, count=0):
    return struct.pack(f"{len(values)}I", *values).ljust(4 * count, b"\0")


def name(text):
    return text.encode().ljust(64, b"\0")


def port(size, quantization):
    scale = int.from_bytes(struct.pack("f", 0.5), "little")
    return words(4, size, 1, 1, 1, 0, 0, 2, 0, quantization, 3, scale, 7) + name("port")


class Writer:
    def __init__(self, compiled, old, ring):
        """`old` takes the layout of version 0x1000c. With `ring`, inputs lie in a ring in SRAM."""
        self.compiled, self.old, self.ring = compiled, old, ring
        self.sections = defaultdict(bytes)
        self.memory = -(-max(b.size for b in compiled.buffers if b.on_device) // 64) * 64
        self.layers = self.operations = self.patches = 0

    def piece(self, index, data, contents):
        self.sections[index] += words(len(self.sections[data]), len(contents))
        self.sections[data] += contents + bytes(-len(contents) % 64)
        return len(self.sections[index]) // 8 - 1

    def patch(self, descriptor, site, space, index=0, offset=0, shifted=False):
        if descriptor and self.old:
            struct.pack_into("I", descriptor, site, offset)
            offset = 0
        row = bool(descriptor), site, space, index, offset, shifted
        self.sections[9] += words(*row, count=7 if self.old else 10)
        self.patches += 1

    def operation(self, kind, descriptor=0, commands=0, first_patch=0):
        row = kind, descriptor, self.layers, commands, first_patch, self.patches - first_patch
        self.sections[3] += words(*row, count=6 if self.old else 8)
        self.operations += 1

    def end_layer(self):
        self.sections[2] += name(f"layer{self.layers % 3}") + bytes(12)
        self.layers += 1

    def job(self, buffer, commands, site, source, target):
        contents = self.compiled.buffers[buffer].contents
        kind, section, pitch = (NN, 6, 128) if len(contents) > 128 else (TP, 7, 192)
        pitch = 128 if self.old else pitch
        descriptor, first_patch = bytearray(contents[:128].ljust(pitch, b"\0")), self.patches
        input_site, output_site, ring_site = SITES[kind]
        spaces = {input_site: source, output_site: target}
        self.patch(None, site, DESCRIPTOR)
        for r in self.compiled.relocations:
            if r.site_buffer != buffer:
                continue
            if constant := self.compiled.buffers[r.target_buffer].contents:
                index = self.piece(*((4, 5) if self.old else (22, 23)), constant)
                self.patch(descriptor, r.site, CONSTANTS, index, r.target, r.address_shift != 0)
            else:
                self.patch(descriptor, r.site, spaces[r.site], 0, r.target)
        if source == SRAM:
            struct.pack_into("I", descriptor, ring_site, self.memory // 64)
            self.patch(descriptor, ring_site + 4, SRAM, 0, self.memory, True)
        index = self.piece(*((4, 5) if self.old else (26, 20)), commands)
        self.operation(kind, len(self.sections[section]) // pitch, index, first_patch)
        self.sections[section] += descriptor

    def finish(self, customer, shader):
        stream = self.compiled.streams()[0]
        commands = self.compiled.buffers[stream].contents
        starts = [r for r in self.compiled.relocations if r.site_buffer == stream]
        if shader:
            self.operation(SHADER, first_patch=self.patches)
            self.end_layer()
        begin, between = 32, SRAM if self.ring else POOL
        for start in starts:
            ends_job = commands[start.site + 4 :].startswith(JOB_END)
            end = start.site + 4 + 8 * ends_job
            source = INPUT if start is starts[0] else between
            target = OUTPUT if start is starts[-1] else between
            self.job(start.target_buffer, commands[begin:end], start.site - begin, source, target)
            begin = end
            if ends_job:
                self.end_layer()
        self.sections[0], self.sections[1] = port(self.memory, 2), port(self.memory, 1)

        header = b"VPMN" + words(0x1000C if self.old else 0x1001E, customer) + name("network")
        header += words(self.layers, self.operations, 1, 1)
        header = header.ljust(0x15C, b"\0") + words(self.memory, 0, 0, 0, 0, 0, self.memory)
        count, body = 10 if self.old else 27, b""
        for number in range(count):
            header += words(0x178 + 8 * count + len(body), len(self.sections[number]))
            body += self.sections[number]
        return header + body
