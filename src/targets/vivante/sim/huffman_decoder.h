#pragma once

#include <array>
#include <cstdint>

#include "base/bit_stream.h"
#include "targets/vivante/hw/huffman_format.h"

namespace npuforge::vivante {

/// Yields the bytes of one core's untrusted stream, as runs of equal ones. Reading past its end is
/// an Error.
class HuffmanDecoder {
 public:
  struct Run {
    uint8_t byte = 0;
    int64_t count = 0;
  };

  /// `header` must outlive the decoder. `section` holds at least `bits` bits.
  HuffmanDecoder(const HuffmanHeader& header, base::ByteView section, uint32_t bits);

  /// At least one byte, and at most `most`.
  Run take(int64_t most) {
    if (runs_[current_].count == 0) advance();
    Run& run = runs_[current_];
    const int64_t count = most < run.count ? most : run.count;
    run.count -= count;
    return {run.byte, count};
  }

  /// Its lowest byte first.
  uint32_t take_number(int bits);

  void skip(int64_t bytes);

 private:
  struct Item {
    uint32_t code = 0;
    uint32_t extension = 0;
  };

  void advance();
  /// Moves the stages on by one pair.
  void step();
  Run read_payload(Item item);
  uint32_t read(int bits);

  const HuffmanHeader& header_;
  base::BitReader reader_;
  uint32_t bits_;
  int64_t bits_left_;
  std::array<std::array<Item, 2>, 3> stages_{};
  std::array<Run, 2> runs_{};  ///< what is left of the last pair
  size_t current_ = 1;
  uint8_t sum_ = 0;
};

}  // namespace npuforge::vivante
