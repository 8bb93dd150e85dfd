// What an operator computes, whatever file it came from.
//
// Each operation has a `kName` and lists its attributes once, in `attributes`. The printer and the
// .npuf format work from that list, so both names are stored in users' files: never rename one, and
// give a new attribute a default that means the old behaviour.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/control_flow.h"
#include "ir/elementwise.h"
#include "ir/general_operations.h"
#include "ir/tensor.h"
#include "ir/transformer_operations.h"
#include "ir/vision_operations.h"
#include "kernels/blocked_layout.h"
#include "numeric/rescale.h"

namespace npuforge::ir {

/// How an integer result becomes the output: rescale, add the output's zero point, clamp. A fused
/// activation is nothing but the clamp.
struct Epilogue {
  std::vector<numeric::Rescale> rescales;  ///< one, one per channel, or none to leave the scale
  int32_t min = INT32_MIN;
  int32_t max = INT32_MAX;

  void attributes(auto& visit) {
    visit("rescales", rescales);
    visit("min", min);
    visit("max", max);
  }
};

/// Inputs: image, weights [output channel, row, column, input channel], optional bias.
struct Conv2d {
  static constexpr std::string_view kName = "CONV_2D";
  Sliding sliding;
  Epilogue epilogue;

  void attributes(auto& visit) {
    sliding.attributes(visit);
    epilogue.attributes(visit);
  }
};

/// Inputs: image, weights [1, row, column, output channel], optional bias.
struct DepthwiseConv2d {
  static constexpr std::string_view kName = "DEPTHWISE_CONV_2D";
  Sliding sliding;
  Epilogue epilogue;

  void attributes(auto& visit) {
    sliding.attributes(visit);
    epilogue.attributes(visit);
  }
};

/// Inputs: values, read as rows as long as the weights'; weights [output, input]; optional bias.
struct FullyConnected {
  static constexpr std::string_view kName = "FULLY_CONNECTED";
  bool keep_dims = false;
  Epilogue epilogue;

  void attributes(auto& visit) {
    visit("keep_dims", keep_dims);
    epilogue.attributes(visit);
  }
};

/// Two inputs, broadcast. If they are quantised, each is raised by `headroom_bits` and rescaled
/// before the sum. Otherwise they are floats or int32, and the attributes mean nothing.
struct Add {
  static constexpr std::string_view kName = "ADD";
  int32_t headroom_bits = 0;
  std::vector<numeric::Rescale> input_rescales;
  Epilogue epilogue;

  void attributes(auto& visit) {
    visit("headroom_bits", headroom_bits);
    visit("input_rescales", input_rescales);
    epilogue.attributes(visit);
  }
};

/// Two quantised inputs of 8 or 16 bits, broadcast, each less its zero point.
struct Combine {
  static constexpr std::string_view kName = "COMBINE";
  /// Stored by number: only append.
  enum class Rule : uint8_t {
    // These three first raise and rescale each input, as Add does.
    kSum,
    kDifference,
    kSquaredDifference,
    kProduct,  ///< it has no input rescales
    /// The product where the first input is negative. Elsewhere it is that input, with the one
    /// input rescale in place of the epilogue's.
    kLeakyProduct,
    /// By a reciprocal in fixed point, with no input rescales. Dividing by zero saturates.
    kQuotient,
  };
  Rule rule = Rule::kSum;
  int32_t headroom_bits = 0;
  std::vector<numeric::Rescale> input_rescales;
  Epilogue epilogue;

  void attributes(auto& visit) {
    visit("rule", rule);
    visit("headroom_bits", headroom_bits);
    visit("input_rescales", input_rescales);
    epilogue.attributes(visit);
  }
};

/// An epilogue by itself, between integers of any width: after a Convolution's sums, for example.
/// The input loses its zero point, if it has one. Channels are the last dimension.
struct Requantize {
  static constexpr std::string_view kName = "REQUANTIZE";
  Epilogue epilogue;

  void attributes(auto& visit) { epilogue.attributes(visit); }
};

/// Averages the stored values inside the image; padding does not count.
struct AveragePool2d {
  static constexpr std::string_view kName = "AVERAGE_POOL_2D";
  std::array<int32_t, 2> size{1, 1};
  Sliding sliding;
  Epilogue epilogue;

  void attributes(auto& visit) {
    visit("size", size);
    sliding.attributes(visit);
    epilogue.attributes(visit);
  }
};

/// Sums over `axes`, which ascend. The rescale includes the division.
struct Mean {
  static constexpr std::string_view kName = "MEAN";
  std::vector<int32_t> axes;
  bool keep_dims = false;
  Epilogue epilogue;

  void attributes(auto& visit) {
    visit("axes", axes);
    visit("keep_dims", keep_dims);
    epilogue.attributes(visit);
  }
};

/// Surrounds the stored values with the one element of a second input, or else with the output's
/// zero point. One amount per dimension.
struct Pad {
  static constexpr std::string_view kName = "PAD";
  std::vector<int32_t> before;
  std::vector<int32_t> after;

  void attributes(auto& visit) {
    visit("before", before);
    visit("after", after);
  }
};

struct Reshape {
  static constexpr std::string_view kName = "RESHAPE";
  Shape shape;

  void attributes(auto& visit) { visit("shape", shape); }
};

/// Over the last dimension. 8-bit results are steps of 1/256 from the type's lowest value, and
/// int16 results steps of 1/32768 from zero.
struct Softmax {
  static constexpr std::string_view kName = "SOFTMAX";
  float beta = 1;

  void attributes(auto& visit) { visit("beta", beta); }
};

/// From float32, with no rescale, or from one quantisation to another.
struct Quantize {
  static constexpr std::string_view kName = "QUANTIZE";
  Epilogue epilogue;
  bool ties_to_even = false;  ///< from float32; otherwise ties go away from zero

  void attributes(auto& visit) {
    epilogue.attributes(visit);
    visit("ties_to_even", ties_to_even);
  }
};

struct Dequantize {
  static constexpr std::string_view kName = "DEQUANTIZE";

  void attributes(auto& /*visit*/) {}
};

/// Between any two types, through float32 and both tensors' scales, if they have one.
struct Cast {
  static constexpr std::string_view kName = "CAST";

  void attributes(auto& /*visit*/) {}
};

/// Dimension i of the output is dimension `permutation[i]` of the input.
struct Transpose {
  static constexpr std::string_view kName = "TRANSPOSE";
  std::vector<int32_t> permutation;

  void attributes(auto& visit) { visit("permutation", permutation); }
};

/// Joins the stored values of any number of inputs.
struct Concatenate {
  static constexpr std::string_view kName = "CONCATENATION";
  int32_t axis = 0;

  void attributes(auto& visit) { visit("axis", axis); }
};

/// The first index of the largest value along `axis`, which the output lacks, as int32 or int64.
struct ArgMax {
  static constexpr std::string_view kName = "ARG_MAX";
  int32_t axis = 0;
  bool ignore_nan = true;  ///< otherwise a NaN counts as the largest

  void attributes(auto& visit) {
    visit("axis", axis);
    visit("ignore_nan", ignore_nan);
  }
};

/// (value - mean) / deviation. The last two inputs are constants, one for each index of the last
/// dimension.
struct Normalize {
  static constexpr std::string_view kName = "NORMALIZE";
  void attributes(auto& /*visit*/) {}
};

/// Computed by a function that the user gives the Session. Any number of inputs and outputs.
struct Custom {
  static constexpr std::string_view kName = "CUSTOM";
  std::string type;
  std::string options;  ///< a JSON object

  void attributes(auto& visit) {
    visit("type", type);
    visit("options", options);
  }
};

/// Relates a dense tensor to the bytes of a device's layout, a tensor of the same type and one
/// dimension.
struct Blocking {
  kernels::BlockedLayout layout;
  bool channels_last = false;  ///< of the dense tensor

  void attributes(auto& visit) {
    visit("images", layout.images);
    visit("channels", layout.channels);
    visit("rows", layout.rows);
    visit("columns", layout.columns);
    visit("block_channels", layout.block_channels);
    visit("row_bytes", layout.row_bytes);
    visit("block_bytes", layout.block_bytes);
    visit("image_bytes", layout.image_bytes);
    visit("channels_last", channels_last);
  }
};

/// Padding is filled with the real value zero.
struct ToBlocks {
  static constexpr std::string_view kName = "TO_BLOCKS";
  Blocking blocking;

  void attributes(auto& visit) { blocking.attributes(visit); }
};

struct FromBlocks {
  static constexpr std::string_view kName = "FROM_BLOCKS";
  Blocking blocking;
  Shape shape;

  void attributes(auto& visit) {
    blocking.attributes(visit);
    visit("shape", shape);
  }
};

using Operation =
    std::variant<Conv2d, DepthwiseConv2d, FullyConnected, Add, AveragePool2d, Mean, Pad, Reshape,
                 Softmax, Quantize, Dequantize, Cast, Transpose, Concatenate, ArgMax, Normalize,
                 Custom, ToBlocks, FromBlocks, Elementwise, Lookup, Rescale, Convolution,
                 MatrixProduct, Pool2d, Fourier, Reduce, Resize, Identity, Slice, Reverse, Tile,
                 Gather, Scatter, If, While, Label, Jump, Combine, Requantize, Map, Interpolate,
                 L2Normalize, DetectBoxes, LayerNormalize, Attention>;

std::string_view name_of(const Operation& operation);

/// Null for an operation that has none.
const Epilogue* epilogue_of(const Operation& operation);

}  // namespace npuforge::ir
