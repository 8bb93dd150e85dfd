#include "targets/vivante/sim/huffman_decoder.h"

#include <utility>

#include "base/error.h"

namespace npuforge::vivante {
namespace {

struct Meaning {
  uint8_t symbol = 0;
  uint8_t carried_bits = 0;
  uint8_t carried = 0;
};

/// By a code with its extension above it.
constexpr auto kMeanings = [] {
  std::array<Meaning, 1U << (kHuffmanCodeBits + kHuffmanExtensionBits)> meanings{};
  for (uint8_t index = 0; const HuffmanSymbol& symbol : kHuffmanSymbols) {
    const uint32_t bits = symbol.code | symbol.extension.value_or(0) << kHuffmanCodeBits;
    meanings[bits] = {index, symbol.carries_a_bit ? uint8_t{1} : uint8_t{0}, 0};
    if (symbol.carries_a_bit) meanings[bits | 1U << symbol.bits()] = {index, 1, 1};
    ++index;
  }
  return meanings;
}();

}  // namespace

HuffmanDecoder::HuffmanDecoder(const HuffmanHeader& header, base::ByteView section, uint32_t bits)
    : header_(header), reader_(section), bits_(bits), bits_left_(bits) {
  step();
  step();
}

uint32_t HuffmanDecoder::take_number(int bits) {
  uint32_t number = 0;
  for (int low = 0; low < bits; low += 8) number |= uint32_t{take(1).byte} << low;
  return number;
}

void HuffmanDecoder::skip(int64_t bytes) {
  while (bytes > 0) bytes -= take(bytes).count;
}

void HuffmanDecoder::advance() {
  current_ ^= 1;
  if (current_ != 0) return;
  step();
  runs_[0] = read_payload(stages_[2][0]);
  runs_[1] = read_payload(stages_[2][1]);
}

void HuffmanDecoder::step() {
  stages_[2] = std::exchange(stages_[1], stages_[0]);
  for (Item& item : stages_[0]) item = {read(kHuffmanCodeBits)};
  for (Item& item : stages_[1])
    item.extension = read(item.code == kExtendedCode ? kHuffmanExtensionBits : 0);
}

HuffmanDecoder::Run HuffmanDecoder::read_payload(Item item) {
  const Meaning meaning = kMeanings[item.code | item.extension << kHuffmanCodeBits];
  const int item_class = header_.classes[meaning.symbol];
  const int bits = header_.payload_bits(item_class);
  if (bits == 0) base::reject("symbol {} has the unknown class {}", meaning.symbol, item_class);
  const uint32_t payload =
      read(bits - meaning.carried_bits) << meaning.carried_bits | meaning.carried;

  const uint32_t magnitude = (1U << item_class >> 1) + (payload >> 1);
  const bool negative = (payload & 1) != 0;
  Run run{.count = 1};
  if (header_.runs.empty()) {
    run.byte = negative ? ~magnitude : magnitude;
  } else if (item_class == 0 || item_class == kLongTableClass) {
    run.count = header_.runs[item_class == 0 ? payload : kShortTableEntries + payload];
  } else if (item_class == kByteClass) {
    run.byte = payload;
  } else {
    run.byte = negative ? -magnitude : magnitude;
  }
  if (header_.delta) run.byte = sum_ += run.byte;
  run.byte += header_.offset;
  return run;
}

uint32_t HuffmanDecoder::read(int bits) {
  bits_left_ -= bits;
  if (bits_left_ < 0) base::reject("the bit stream ends early, after {} bits", bits_);
  return reader_.read(bits);
}

}  // namespace npuforge::vivante
