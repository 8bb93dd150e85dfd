// Averages as convolutions with weights of 1, since no file shows the NN cores' own average.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace npuforge::vivante {

/// The weighted layer that computes an average. Over windows it is a depthwise convolution. Over a
/// whole image it is a 1x1 convolution of the interleaved bytes, which it takes for planes: one for
/// each pixel, with a column for each channel. That has no limit on the window's size.
class Average {
 public:
  /// Nothing for a mean over other axes than the pixels of one image.
  static std::optional<Average> of(const ir::Node& node);

  /// Until then the layer's weights have only a shape, which may be as large as the image.
  void fill_weights();

  /// Valid while this lives and stays in place.
  ir::Node layer() const { return {tensors_, op_}; }
  bool is_global() const { return std::holds_alternative<ir::Conv2d>(op_.operation); }
  /// Whether a window reaches outside the image. The layer is then wrong at the edges.
  bool is_padded() const { return padded_; }

 private:
  std::vector<ir::Tensor> tensors_;
  ir::Operator op_;
  bool padded_ = false;
};

}  // namespace npuforge::vivante
