// Bounds the integers that operators can produce.
#pragma once

#include "ir/graph.h"

namespace npuforge::compiler {

/// The largest magnitude of an int8 value less this zero point.
int64_t largest_difference(int32_t zero_point);

/// Whether no input can take any partial or final sum of an int8 ir::Convolution with constant
/// parameters beyond that magnitude.
bool sums_stay_within(const ir::Node& convolution, int64_t magnitude);

}  // namespace npuforge::compiler
