#include "targets/vivante/hw/huffman_format.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "targets/vivante/hw/coefficient_format.h"

namespace npuforge::vivante {
namespace {

/// Version 1, of 8-bit values.
constexpr uint8_t kMode = 0x10;
constexpr uint8_t kDeltaFlag = 1;

constexpr size_t kRunCountAt = 1;
constexpr size_t kRunsAt = 2;
constexpr size_t kClassesAt = 20;
constexpr size_t kOffsetAt = 24;
constexpr size_t kStreamBitsAt = 28;

}  // namespace

HuffmanHeader HuffmanHeader::unpack(base::ByteView bytes) {
  if ((bytes[0] & ~kDeltaFlag) != kMode)
    base::reject("the coefficients' mode {:#04x} is not modelled", bytes[0]);
  const size_t runs = bytes[kRunCountAt];
  if (runs != 0 && std::ranges::count(kRunTableSizes, runs) == 0)
    base::reject("a table of {} run lengths is not modelled", runs);

  HuffmanHeader header{.delta = (bytes[0] & kDeltaFlag) != 0, .offset = bytes[kOffsetAt]};
  for (const uint8_t entry : bytes.subspan(kRunsAt, runs)) header.runs.push_back(entry + 1);
  const auto nibbles = base::load<uint32_t>(&bytes[kClassesAt]);
  for (size_t symbol = 0; symbol < header.classes.size(); ++symbol)
    header.classes[symbol] = static_cast<int>(nibbles >> (4 * symbol) & 0xF);
  header.stream_bits = base::load<decltype(stream_bits)>(&bytes[kStreamBitsAt]);
  return header;
}

std::vector<uint8_t> HuffmanHeader::pack() const {
  std::vector<uint8_t> bytes(kCoefficientHeaderBytes);
  bytes[0] = kMode | (delta ? kDeltaFlag : 0);
  bytes[kRunCountAt] = runs.size();
  for (size_t entry = 0; entry < runs.size(); ++entry) bytes[kRunsAt + entry] = runs[entry] - 1;
  for (size_t symbol = 0; symbol < classes.size(); ++symbol)
    bytes[kClassesAt + symbol / 2] |= classes[symbol] << (symbol % 2 * 4);
  bytes[kOffsetAt] = offset;
  base::store(&bytes[kStreamBitsAt], stream_bits);
  return bytes;
}

int HuffmanHeader::payload_bits(int item_class) const {
  if (item_class < kByteClass) return std::max(item_class, 1);
  if (item_class == kByteClass) return runs.empty() ? 7 : 8;
  if (item_class > kLongTableClass || runs.empty()) return 0;
  return std::countr_zero(runs.size() - kShortTableEntries);
}

}  // namespace npuforge::vivante
