// What a tensor processor does to each value on its way through.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.h"
#include "targets/vivante/hw/tp_descriptor.h"

namespace npuforge::vivante {

/// The result, as the bits of the job's output type, for every input.
struct TpFunction {
  std::array<uint16_t, 256> of_byte{};
  uint16_t of_border = 0;

  /// `table` has kTableBytes if the job uses one. Interpolates between its entries in a straight
  /// line, and rounds ties upward; the chip's own ways are not known.
  static TpFunction of(const TpDescriptor& job, base::ByteView table);
};

}  // namespace npuforge::vivante
