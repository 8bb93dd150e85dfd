#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "npuforge/element_type.h"

namespace npuforge {

/// The form of an array in a dataflow application.
struct ArraySpec {
  ElementType type = ElementType::kUint8;
  std::vector<int64_t> shape;

  /// An Error if a dimension is not positive, or beyond 4 GiB.
  int64_t bytes() const;
  /// "uint8[720,1280,4]"
  std::string to_string() const;

  bool operator==(const ArraySpec&) const = default;
};

}  // namespace npuforge
