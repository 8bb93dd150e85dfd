// The operators that are a table of 256 values, whatever form an NPU's own tables have.
#pragma once

#include <algorithm>

#include "ir/graph.h"

namespace npuforge::compiler {

/// A Map, a Lookup or a clamp.
inline bool is_byte_function(const ir::Operation& operation) {
  if (const auto* elementwise = std::get_if<ir::Elementwise>(&operation))
    return elementwise->function == ir::Function::kClamp;
  return std::holds_alternative<ir::Map>(operation) ||
         std::holds_alternative<ir::Lookup>(operation);
}

/// What such an operator, with 8 bits on both sides and constant parameters, makes of `value`. Both
/// are as their tensors store them.
inline int32_t apply_byte_function(const ir::Node& node, int32_t value) {
  const auto element = [&](size_t input, uint8_t index) -> int32_t {
    return numeric::value_of_byte(node.input(input).constant.data()[index], node.output().type);
  };
  if (node.as<ir::Map>()) return element(1, static_cast<uint8_t>(value));
  if (node.as<ir::Lookup>()) return element(1, static_cast<uint8_t>(value - INT8_MIN));
  return std::min(std::max(value, element(1, 0)), element(2, 0));
}

}  // namespace npuforge::compiler
