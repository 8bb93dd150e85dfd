// Shape inference for the operations outside operations.h. Private to this folder.
#pragma once

#include "ir/graph.h"

namespace npuforge::ir {

void expect_inputs(const Node& node, size_t least, size_t most, size_t outputs = 1);
size_t checked_axis(int32_t axis, const Shape& shape);
/// The shape that the first `operands` inputs broadcast to.
Shape broadcast_shape(const Node& node, size_t operands);
Shape pooled_shape(const Shape& image, std::array<int32_t, 2> size, const Sliding& sliding);

Shape infer(const Node& node, const Elementwise& operation);
Shape infer(const Node& node, const Lookup& lookup);
Shape infer(const Node& node, const Map& map);
Shape infer(const Node& node, const Rescale& rescale);
Shape infer(const Node& node, const Convolution& convolution);
Shape infer(const Node& node, const MatrixProduct& product);
Shape infer(const Node& node, const Pool2d& pool);
Shape infer(const Node& node, const Fourier& fourier);
Shape infer(const Node& node, const Reduce& reduce);
Shape infer(const Node& node, const Resize& resize);
Shape infer(const Node& node, const Slice& slice);
Shape infer(const Node& node, const Reverse& reverse);
Shape infer(const Node& node, const Tile& tile);
Shape infer(const Node& node, const Gather& gather);
Shape infer(const Node& node, const Scatter& scatter);
Shape infer(const Node& node, const Interpolate& interpolate);
Shape infer(const Node& node, const DetectBoxes& detect);
Shape infer(const Node& node, const LayerNormalize& normalize);
Shape infer(const Node& node, const Attention& attention);

}  // namespace npuforge::ir
