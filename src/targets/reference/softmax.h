#pragma once

#include <array>

#include "base/bytes.h"
#include "numeric/element_type.h"

namespace npuforge::reference {

/// Softmax of 8-bit values in 32-bit fixed point. Its polynomial, its Newton steps and each of its
/// roundings are those that give the bytes of LiteRT's reference kernel.
class Softmax {
 public:
  /// `step` is beta times the input's scale, and above 2^-26.
  Softmax(ElementType type, double step);

  /// Writes probabilities in steps of 1/256, from the type's lowest value.
  void apply(base::ByteView row, uint8_t* output) const;

  /// In Q0.31, by distance from the row's largest value.
  const std::array<int32_t, 256>& exponentials() const { return exponentials_; }

 private:
  ElementType type_;
  std::array<int32_t, 256> exponentials_{};
};

}  // namespace npuforge::reference
