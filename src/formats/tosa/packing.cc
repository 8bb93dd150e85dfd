#include "formats/tosa/packing.h"

#include <algorithm>

namespace npuforge::tosa {
namespace {

constexpr size_t kInt48Size = 6;

}  // namespace

std::optional<uint64_t> element_count(std::span<const int32_t> shape) {
  constexpr uint64_t kCeiling = uint64_t{1} << 56;
  uint64_t count = 1;
  for (const int32_t length : shape) {
    if (length < 0) return std::nullopt;
    count = length != 0 && count > kCeiling / length ? kCeiling : count * length;
  }
  return count;
}

uint64_t packed_size(ElementType type, uint64_t count) {
  if (type == ElementType::kInt4) return (count + 1) / 2;
  return count * (type == ElementType::kInt48 ? kInt48Size : size_of(type));
}

bool is_usable_in_place(ElementType type, base::ByteView packed) {
  if (type == ElementType::kInt4 || type == ElementType::kInt48) return false;
  if (type == ElementType::kBool)
    return std::ranges::all_of(packed, [](uint8_t byte) { return byte <= 1; });
  return reinterpret_cast<uintptr_t>(packed.data()) % size_of(type) == 0;
}

std::vector<uint8_t> unpack(ElementType type, base::ByteView packed, size_t count) {
  std::vector<uint8_t> elements(count * size_of(type));
  if (type == ElementType::kInt4) {
    for (size_t i = 0; i < count; ++i)
      elements[i] = static_cast<uint8_t>(((packed[i / 2] >> (i % 2 * 4) & 0xF) ^ 8) - 8);
  } else if (type == ElementType::kInt48) {
    for (size_t i = 0; i < count; ++i) {
      const uint8_t* element = &packed[i * kInt48Size];
      const int64_t high = base::load<int16_t>(element + sizeof(uint32_t));
      base::store<int64_t>(&elements[i * sizeof high], high << 32 | base::load<uint32_t>(element));
    }
  } else if (type == ElementType::kBool) {
    for (size_t i = 0; i < count; ++i) elements[i] = packed[i] != 0;
  } else {
    std::copy_n(packed.begin(), elements.size(), elements.begin());
  }
  return elements;
}

void pack(ElementType type, base::ByteView elements, uint8_t* packed) {
  if (type == ElementType::kInt4) {
    for (size_t i = 0; i < elements.size(); ++i)
      packed[i / 2] |= (elements[i] & 0xF) << (i % 2 * 4);
  } else if (type == ElementType::kInt48) {
    for (size_t i = 0; i < elements.size() / sizeof(int64_t); ++i)
      std::copy_n(&elements[i * sizeof(int64_t)], kInt48Size, packed + i * kInt48Size);
  } else {
    std::ranges::copy(elements, packed);
  }
}

}  // namespace npuforge::tosa
