#include "numeric/convert.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/bytes.h"
#include "numeric/stored_types.h"

namespace npuforge::numeric {
namespace {

template <typename T>
float decode(T value, const Encoding& encoding) {
  if constexpr (!std::is_integral_v<T>) {
    return static_cast<float>(value);
  } else {
    return static_cast<float>((static_cast<double>(value) - encoding.zero_point) * encoding.scale);
  }
}

template <typename T>
T encode(float real, const Encoding& encoding) {
  if constexpr (!std::is_integral_v<T>) {
    return T(real);
  } else {
    // Beyond 2^62 the ends of the 64-bit types are not told apart. The half is added in double,
    // where that is exact for every float with a fraction.
    constexpr double kLowest = std::max<double>(std::numeric_limits<T>::min(), -0x1p62);
    constexpr double kHighest =
        std::min<double>(static_cast<double>(std::numeric_limits<T>::max()), 0x1p62);
    const double steps =
        std::min(kHighest - encoding.zero_point,
                 std::max(kLowest - encoding.zero_point, double{real / encoding.scale}));
    return static_cast<T>(static_cast<int64_t>(steps + std::copysign(0.5, steps)) +
                          encoding.zero_point);
  }
}

}  // namespace

void decode_to_float32(const Encoding& encoding, const uint8_t* stored, size_t count,
                       uint8_t* floats) {
  with_type(encoding.type, [=]<typename T>(T /*type*/) {
    for (size_t i = 0; i < count; ++i)
      base::store(floats + i * sizeof(float),
                  decode(base::load<T>(stored + i * sizeof(T)), encoding));
  });
}

void encode_from_float32(const Encoding& encoding, const uint8_t* floats, size_t count,
                         uint8_t* stored) {
  with_type(encoding.type, [=]<typename T>(T /*type*/) {
    for (size_t i = 0; i < count; ++i)
      base::store(stored + i * sizeof(T),
                  encode<T>(base::load<float>(floats + i * sizeof(float)), encoding));
  });
}

}  // namespace npuforge::numeric
