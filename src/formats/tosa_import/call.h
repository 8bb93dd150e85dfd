#pragma once

#include <vector>

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// An operator with the declarations of its operands.
struct Call {
  const Operator& op;
  std::vector<const Value*> inputs;
  std::vector<const Value*> outputs;

  const Value& input(size_t index = 0) const { return *inputs[index]; }
  const Value& output() const { return *outputs[0]; }
};

}  // namespace npuforge::tosa
