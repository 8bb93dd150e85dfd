// The Huffman container, which holds one compressed stream of bytes for each NN core.
//
// An item of a stream is one of eight symbols and a payload. The header gives each symbol a class,
// which says how wide the payload is and what it means:
//
//   class   without a run table                     with one
//   0       the byte 0x00 or 0xFF                   a run of zeros, by one of the first two entries
//   1 to 6  a magnitude of so many bits and a sign  the same, but the sign negates
//   7       the same                                the byte itself
//   8                                               a run of zeros, by one of the other entries
//
// Items travel in pairs, three stages deep: a step holds the codes of one pair, the extensions of
// the pair before it, and the payloads of the pair before that. Two dummy pairs drain the stages.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace npuforge::vivante {

constexpr int kHuffmanCodeBits = 3;
constexpr int kHuffmanExtensionBits = 2;
constexpr uint32_t kExtendedCode = 2;

struct HuffmanSymbol {
  uint32_t code;
  std::optional<uint32_t> extension;
  /// The top bit of the extension, or else of the code, is the lowest bit of the payload.
  bool carries_a_bit;

  constexpr int bits() const {
    return kHuffmanCodeBits + (extension ? kHuffmanExtensionBits : 0) - (carries_a_bit ? 1 : 0);
  }
};

/// The shortest first.
constexpr std::array<HuffmanSymbol, 8> kHuffmanSymbols{{{0, {}, true},
                                                        {1, {}, true},
                                                        {7, {}, false},
                                                        {3, {}, false},
                                                        {6, {}, false},
                                                        {kExtendedCode, 1, true},
                                                        {kExtendedCode, 2, false},
                                                        {kExtendedCode, 0, false}}};

constexpr int kByteClass = 7;
constexpr int kLongTableClass = 8;
constexpr int kLongestRun = 256;
/// Class 0 reaches so many entries of the run table.
constexpr size_t kShortTableEntries = 2;
constexpr std::array<size_t, 4> kRunTableSizes{4, 6, 10, 18};

struct HuffmanHeader {
  bool delta = false;     ///< the bytes are the running sums of what the items give
  uint8_t offset = 0;     ///< added to every byte, last of all
  std::vector<int> runs;  ///< 1 to kLongestRun; none, or one of kRunTableSizes
  std::array<int, kHuffmanSymbols.size()> classes{};  ///< of each symbol
  std::array<uint32_t, 9> stream_bits{};              ///< of each core

  /// From kCoefficientHeaderBytes untrusted bytes.
  static HuffmanHeader unpack(base::ByteView bytes);
  std::vector<uint8_t> pack() const;

  /// 0 for a class that does not exist.
  int payload_bits(int item_class) const;
};

}  // namespace npuforge::vivante
