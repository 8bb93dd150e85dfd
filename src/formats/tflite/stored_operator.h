// One TFLite operator as plain data. A file holds it as FlatBuffer tables and an interpreter as C
// structures; both are copied into this form, and only this form is given a meaning.
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "ir/tensor.h"

namespace npuforge::tflite {

/// Numbered as in interpreters. It may hold any other number.
enum class Padding : int32_t { kUnknown, kSame, kValid };

/// Numbered alike in files and in interpreters. It may hold any other number.
enum class Activation : int32_t { kNone, kRelu, kReluMinus1To1, kRelu6 };

/// Pairs are rows, then columns.
struct ConvolutionOptions {
  Padding padding;
  std::array<int32_t, 2> stride;
  Activation activation;
  std::array<int32_t, 2> dilation{1, 1};
  bool narrow_sums = false;  ///< int16 values are summed in 32 bits, not in 64
};

struct PoolOptions {
  Padding padding;
  std::array<int32_t, 2> stride;
  Activation activation;
  std::array<int32_t, 2> size;
};

struct FullyConnectedOptions {
  Activation activation;
  bool shuffled_weights;
  bool keep_dims;
};

struct ArithmeticOptions {
  Activation activation;
  bool shifts_int16 = false;  ///< instead of multiplying, if all scales are powers of two
};

struct AxisOptions {
  int32_t axis;
  Activation activation;  ///< of a concatenation
  int32_t batch_axes;     ///< of a gather
};

struct BlockOptions {
  int32_t side;
};

/// The bytes that only the operator can read.
struct CustomOptions {
  std::vector<uint8_t> bytes;
};

struct GeluOptions {
  bool approximate;
};

struct LeakyReluOptions {
  float alpha;
};

struct MatMulOptions {
  std::array<bool, 2> transposes;
};

struct MirrorPadOptions {
  bool repeats_edge;
};

struct ResizeOptions {
  bool align_corners;
  bool half_pixel_centers;
};

struct SqueezeOptions {
  std::vector<int32_t> axes;
};

/// Bit i of a mask is for entry i of the lists.
struct StridedSliceOptions {
  int32_t begin_mask;
  int32_t end_mask;
  int32_t ellipsis_mask;
  int32_t new_axis_mask;
  int32_t shrink_mask;
  bool ends_are_lengths;
};

struct ReduceOptions {
  bool keep_dims;
};

struct ReshapeOptions {
  ir::Shape shape;
};

struct SoftmaxOptions {
  float beta;
};

using Options =
    std::variant<std::monostate, ConvolutionOptions, PoolOptions, FullyConnectedOptions,
                 ArithmeticOptions, AxisOptions, BlockOptions, CustomOptions, GeluOptions,
                 LeakyReluOptions, MatMulOptions, MirrorPadOptions, ResizeOptions, SqueezeOptions,
                 StridedSliceOptions, ReduceOptions, ReshapeOptions, SoftmaxOptions>;

struct StoredOperator {
  std::string type;  ///< see `operator_type`
  /// TFLite's tensor indices. -1 stands for an optional operand that is left out.
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  Options options;
};

}  // namespace npuforge::tflite
