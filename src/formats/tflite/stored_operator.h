// One TFLite operator as plain data. A file holds it as FlatBuffer tables and an interpreter as C
// structures; both are copied into this form, and only this form is given a meaning.
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "ir/tensor.h"

namespace npuforge::tflite {

enum class Padding { kUnknown, kSame, kValid };

/// Numbered alike in files and in interpreters. It may hold any other number.
enum class Activation : int32_t { kNone, kRelu, kReluMinus1To1, kRelu6 };

/// Pairs are rows, then columns.
struct ConvolutionOptions {
  Padding padding;
  std::array<int32_t, 2> stride;
  Activation activation;
  std::array<int32_t, 2> dilation;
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

struct AddOptions {
  Activation activation;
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

using Options = std::variant<std::monostate, ConvolutionOptions, PoolOptions, FullyConnectedOptions,
                             AddOptions, ReduceOptions, ReshapeOptions, SoftmaxOptions>;

struct StoredOperator {
  std::string type;  ///< see `operator_type`
  /// TFLite's tensor indices. -1 stands for an optional operand that is left out.
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  Options options;
};

}  // namespace npuforge::tflite
