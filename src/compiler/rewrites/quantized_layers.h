// What the files that join quantised groups share.
#pragma once

#include <optional>

#include "compiler/rewrites/editor.h"

namespace npuforge::compiler {

/// A float operator whose only reader is a Quantize.
struct Group {
  Editor& editor;
  const Operator& op;
  const ir::Tensor& result;  ///< of the Quantize
  ir::Epilogue clamp;        ///< of the Quantize, without rescales

  /// The clamp after these factors. Empty if one is out of the range of rescales.
  std::optional<ir::Epilogue> epilogue(std::span<const double> factors) const;
  /// The 8-bit tensor that an input is a Dequantize of, in this type with the same real values.
  std::optional<TensorId> operand(size_t index, ElementType type) const;
  TensorId emit(ir::Operation operation, std::vector<TensorId> inputs) const;
};

/// What a stored value gains when the same real value is stored in another 8-bit type.
int32_t type_offset(ElementType from, ElementType to);

/// The quantised result of a Convolution or a MatrixProduct, if it can be joined.
std::optional<TensorId> join_products(const Group& group);

/// An 8-bit tensor in the encoding of `like`, and clamped. That may be the tensor itself. Empty if
/// the scales are too far apart.
std::optional<TensorId> requantized(Editor& editor, const Operator& origin, TensorId id,
                                    const ir::Tensor& like, const ir::Epilogue& clamp);

}  // namespace npuforge::compiler
