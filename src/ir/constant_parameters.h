// Parameters that are inputs of an operator, for when they turn out to be constants.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace npuforge::ir {

/// Whether every input but the first is a constant.
bool has_constant_parameters(const Node& node);

/// The elements of a constant integer tensor, or the first of them.
std::vector<int64_t> integers_in(const Tensor& constant);
int32_t integer_in(const Tensor& constant);

/// A Rescale of signed integers in the terms of an Epilogue.
struct ConstantRescale {
  std::vector<numeric::Rescale> rescales;  ///< one, or one for each channel
  int32_t input_zero_point;
  int32_t output_zero_point;
  /// It cannot fault on a value, less its zero point, of at most this magnitude.
  int64_t safe_magnitude;

  /// Empty for another operator, or if parameters vary, are invalid or have no exact equivalent.
  static std::optional<ConstantRescale> of(const Node& node);
};

}  // namespace npuforge::ir
