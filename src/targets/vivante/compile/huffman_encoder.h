// Compresses the bytes of each core into the container of hw/huffman_format.h.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "targets/vivante/hw/huffman_format.h"

namespace npuforge::vivante {

/// Bytes as runs of equal ones, since an expanded depthwise layer is almost all one value.
class ByteRuns {
 public:
  struct Run {
    uint32_t byte : 8;
    uint32_t count : 24;
  };

  void append(uint8_t byte, int64_t count = 1);
  /// Its lowest byte first.
  void append_number(uint32_t number, int bits);

  std::span<const Run> runs() const { return runs_; }

 private:
  std::vector<Run> runs_;
};

/// How often each byte occurs.
using ByteCounts = std::array<int64_t, 256>;

/// The class of a byte where there is no run table.
int class_without_runs(uint8_t byte);

/// The header that makes these streams smallest, among the kinds that the vendor's files have: an
/// offset alone, an offset with a run table, or differences alone.
HuffmanHeader choose_header(std::span<const ByteRuns> streams);

/// The header, whose `stream_bits` it fills in, and the padded streams. Classes must exist for all
/// the bytes, and a run table must have a run of 1.
std::vector<uint8_t> encode_huffman(std::span<const ByteRuns> streams, HuffmanHeader& header);

}  // namespace npuforge::vivante
