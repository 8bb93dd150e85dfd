#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "npuforge/element_type.h"

namespace npuforge {

/// An input or an output of a model. Its elements are dense, in row order, and little-endian.
struct TensorInfo {
  std::string name;
  ElementType type = ElementType::kFloat32;
  std::vector<int32_t> shape;
  /// real value = scale * (stored value - zero_point). The scale is 0 if it is not quantised.
  float scale = 0;
  int32_t zero_point = 0;
  /// A float32 input that the model itself normalises and quantises: pixels go in as 0 to 255.
  bool raw = false;
  /// An int8 or int16 whose bits the model takes or gives as an unsigned number, since TOSA has no
  /// unsigned types.
  bool unsigned_bits = false;
  /// If it holds an image, that is [batch, channels, rows, columns], as is usual in ONNX.
  bool channels_first = false;

  /// The type that gives the bits their meaning.
  ElementType value_type() const;
  size_t elements() const;
  size_t bytes() const { return elements() * size_of(type); }

  /// "uint8[1,224,224,3]"
  std::string type_and_shape() const;
};

}  // namespace npuforge
