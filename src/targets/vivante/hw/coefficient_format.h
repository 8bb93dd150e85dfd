// The coefficient buffer: a header, and then a section for each NN core that has kernels.
//
// A core's kernels come in groups. Inside a group they take turns, each giving a few weights.
//
// kPlain: the header holds the size of each section. A section is a bit stream: 8 bits of
// run-length width, 16 bits of kernel count, then tokens. A token is a run of weights that equal
// the zero point and then one weight of 8 bits. A turn is one slice of planes. A kernel's 32-bit
// bias follows the token with its first weight, and the 32-bit offset of its output plane follows
// the token with its last.
//
// kHuffman: the sections are those of hw/huffman_format.h. Each decodes to the kernel count and the
// weights in the same order, with the bias before a kernel's first weight and the offset after its
// last.
//
// kHuffmanBiasTable: each section decodes to the kernel count and the weights less their zero
// point, modulo 256. A turn is one block of the flat kernel, or all of a depthwise one, filled up
// with zeros. Which channel a kernel makes follows from its place. The biases stand after the last
// section, in the order of the channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "targets/vivante/hw/chip.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {

constexpr size_t kCoefficientHeaderBytes = 64;
constexpr size_t kSectionAlignment = 64;
constexpr int kRunLengthWidthBits = 8;
constexpr int kKernelCountBits = 16;

/// The most weights of one job, zeros included. The limit is ours, and bounds time and memory.
constexpr int64_t kMaxJobWeights = int64_t{1} << 28;

/// How many planes a kernel gives in one turn; the last turn may have fewer.
constexpr int planes_per_slice(int rows, int columns) { return rows * columns == 1 ? 6 : 1; }

/// How many weights a kernel of version 8 gives in one turn, the filling included.
int64_t weights_per_turn(const NnDescriptor& job);

/// The taps of one plane in stream order, as row * columns + column: bands of two rows, each cut
/// into strips of three columns.
std::vector<int> tap_order(int rows, int columns);

/// Output channels, in the order in which one core holds them.
using Channels = std::vector<int64_t>;

/// For each core that has any. Version 8 knows no other order; version 7 takes any.
std::vector<Channels> deal_channels(const NnDescriptor& job, const Chip& chip);

}  // namespace npuforge::vivante
