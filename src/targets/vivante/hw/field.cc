#include "targets/vivante/hw/field.h"

#include <algorithm>

#include "base/bit_field.h"
#include "base/error.h"

namespace npuforge::vivante {
namespace {

constexpr size_t kWordBytes = 4;

/// Those of a field's pieces that it uses.
std::span<const Bits> pieces_of(const Field& field) {
  return {field.pieces.begin(), std::ranges::find(field.pieces, 0, &Bits::width)};
}

base::BitField in_its_word(const Bits& piece) {
  return {.high = static_cast<uint8_t>(piece.high), .low = static_cast<uint8_t>(piece.low)};
}

uint32_t word_at(base::ByteView bytes, size_t word) {
  return base::load<uint32_t>(&bytes[word * kWordBytes]);
}

int width_of(const Field& field) {
  int width = 0;
  for (const Bits& piece : pieces_of(field)) width += piece.width();
  return width;
}

}  // namespace

const Field& field_named(const DescriptorFormat& format, std::string_view name) {
  for (const Field& field : format.fields) {
    if (field.name == name) return field;
  }
  base::fail("an {} descriptor has no field {}", format.unit, name);
}

int64_t read_field(const Field& field, base::ByteView bytes) {
  int64_t value = 0;
  int width = 0;
  for (const Bits& piece : pieces_of(field)) {
    value |= int64_t{in_its_word(piece).bits(word_at(bytes, piece.word))} << width;
    width += piece.width();
  }
  const int64_t values = int64_t{1} << width;
  return field.kind == FieldKind::kSigned && value >= values / 2 ? value - values : value;
}

uint32_t unknown_bits(const DescriptorFormat& format, base::ByteView bytes, size_t word) {
  uint32_t bits = word_at(bytes, word);
  for (const Field& field : format.fields) {
    for (const Bits& piece : pieces_of(field)) {
      if (static_cast<size_t>(piece.word) == word) bits &= ~in_its_word(piece).mask();
    }
  }
  return bits;
}

std::vector<uint8_t> detail::pack(const DescriptorFormat& format, const void* descriptor) {
  std::vector<uint8_t> bytes(format.written_words * kWordBytes);
  for (const Field& field : format.fields) {
    auto value = base::load<int64_t>(static_cast<const uint8_t*>(descriptor) + field.member_offset);
    const int64_t values = int64_t{1} << width_of(field);
    const int64_t lowest = field.kind == FieldKind::kSigned ? -values / 2 : 0;
    if (value < lowest || value >= lowest + values) {
      base::reject("the {} field {} holds {} to {}, not {}", format.unit, field.name, lowest,
                   lowest + values - 1, value);
    }
    for (const Bits& piece : pieces_of(field)) {
      base::store(&bytes[piece.word * kWordBytes],
                  in_its_word(piece).with(word_at(bytes, piece.word), value));
      value >>= piece.width();
    }
  }
  return bytes;
}

void detail::unpack(const DescriptorFormat& format, base::ByteView bytes, void* descriptor) {
  bytes = base::ByteReader(bytes).take(format.read_words * kWordBytes, "the descriptor");
  for (size_t word = 0; word < format.read_words; ++word) {
    if (const uint32_t bits = unknown_bits(format, bytes, word)) {
      base::reject("bits {:#x} of {} word {} are not modelled", bits, format.unit, word);
    }
  }
  for (const Field& field : format.fields) {
    const int64_t value = read_field(field, bytes);
    if (field.kind == FieldKind::kFixed && value != field.usual) {
      base::reject("the {} field {} = {} is not modelled", format.unit, field.name, value);
    }
    base::store(static_cast<uint8_t*>(descriptor) + field.member_offset, value);
  }
}

}  // namespace npuforge::vivante
