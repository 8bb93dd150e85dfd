// One operator of a Graph on its way to TOSA, and the families of operators that know how to go.
#pragma once

#include <functional>
#include <optional>

#include "api/convert/arithmetic.h"
#include "ir/graph.h"

namespace npuforge::convert {

struct Layer {
  Arithmetic& math;
  const ir::Node& node;
  /// In its `held_type`. A constant enters the file when it is first asked for.
  std::function<Value(size_t index)> input;
  /// The elements of a constant input in that type. Layers that share them share them in the file.
  std::function<base::SharedBytes(size_t index)> elements;

  const ir::Shape& shape() const { return node.output().shape; }
  ElementType type() const { return node.input().type; }
};

/// The layer's result, in any shape of the right size. Nothing if the operator is of another
/// family, or TOSA cannot compute it in these types.
using Written = std::optional<Value>;

Written write_window(const Layer& layer);     ///< convolutions and pools
Written write_function(const Layer& layer);   ///< element-wise, on stored values
Written write_quantized(const Layer& layer);  ///< element-wise, on what they stand for
Written write_movement(const Layer& layer);
Written write_resizing(const Layer& layer);
Written write_rows(const Layer& layer);  ///< reductions, normalisations, products and attention

}  // namespace npuforge::convert
