#include "formats/tosa/old_values.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "formats/tosa/packing.h"
#include "numeric/values.h"

namespace npuforge::tosa {

bool is_stored_as_float32(Layout layout, ElementType type, base::ByteView stored, uint64_t count) {
  if (layout > Layout::k0100 || !numeric::is_float(type) || type == ElementType::kFloat32)
    return false;
  if (layout < Layout::k0100) return type != ElementType::kFloat16;
  if (stored.size() < count * sizeof(float)) return false;
  const uint64_t native_size = packed_size(type, count);
  return stored.size() > base::round_up(native_size, kDataAlignment) ||
         std::ranges::any_of(stored.subspan(native_size), [](uint8_t byte) { return byte != 0; });
}

std::vector<uint8_t> narrow_floats(ElementType type, base::ByteView stored, size_t count) {
  std::vector<double> values(count);
  numeric::load_values(ElementType::kFloat32, stored.data(), count, values.data());
  std::vector<uint8_t> elements(count * size_of(type));
  numeric::store_values(type, values.data(), count, elements.data());
  return elements;
}

}  // namespace npuforge::tosa
