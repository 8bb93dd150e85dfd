#pragma once

#include <cstdint>

#include "ir/operations.h"

namespace npuforge::vivante {

/// The operations that have jobs, as bits, so that a limit can name those that it is about.
enum Kinds : uint16_t {
  kNone = 0,
  kWeighted = 1,
  kAdd = 2,  ///< and subtract
  kPad = 4,
  kReshape = 8,
  kTable = 16,
  kAverage = 32,
  kMaximum = 64,
  kRanges = 128,
  kAll = 255,
};

Kinds kind_of(const ir::Operation& operation);

}  // namespace npuforge::vivante
