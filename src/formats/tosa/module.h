// A .tosa file as plain data, in the form of TOSA 1.0 whatever version it was written in.
//
// A Module says what the file says, legal or not: `check` decides that.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "numeric/element_type.h"

namespace npuforge::tosa {

/// The numbers are those of the file, which may hold one that no version of TOSA has.
enum class Op : uint32_t {
  // clang-format off
  kArgmax = 1, kAvgPool2d, kConv2d, kConv3d, kDepthwiseConv2d, kFft2d, kMatmul, kMaxPool2d, kRfft2d,
  kTransposeConv2d, kClamp, kErf, kSigmoid, kTanh, kAdd, kArithmeticRightShift, kBitwiseAnd,
  kBitwiseOr, kBitwiseXor, kIntdiv, kLogicalAnd, kLogicalLeftShift, kLogicalRightShift, kLogicalOr,
  kLogicalXor, kMaximum, kMinimum, kMul, kPow, kSub, kTable, kAbs, kBitwiseNot, kCeil, kClz, kCos,
  kExp, kFloor, kLog, kLogicalNot, kNegate, kReciprocal, kRsqrt, kSin, kSelect, kEqual, kGreater,
  kGreaterEqual, kReduceAll, kReduceAny, kReduceMax, kReduceMin, kReduceProduct, kReduceSum,
  kConcat, kPad, kReshape, kReverse, kSlice, kTile, kTranspose, kGather, kScatter, kResize, kCast,
  kRescale, kConst, kIdentity, kCustom, kCondIf, kWhileLoop, kVariable, kVariableWrite,
  kVariableRead, kConstShape,
  // clang-format on
};

/// "CONV2D", or "UNKNOWN".
std::string_view name_of(Op op);

// A file may hold any other number in these.
enum class NanMode : uint32_t { kUnknown, kPropagate, kIgnore };
enum class ResizeMode : uint32_t { kUnknown, kNearest, kBilinear };
enum class RoundingMode : uint32_t { kUnknown, kSingle, kInexact, kDouble };

/// The attributes of all operators, under the file's names. Each operator has a few of them.
struct Attributes {
  int32_t axis = 0;
  NanMode nan_mode = NanMode::kPropagate;
  std::vector<int32_t> kernel;
  std::vector<int32_t> stride;
  std::vector<int32_t> dilation;
  std::vector<int32_t> pad;  ///< before and after for each axis; also TRANSPOSE_CONV2D's out_pad
  std::vector<int32_t> perms;
  std::optional<ElementType> acc_type;
  bool local_bound = false;
  bool inverse = false;
  bool round = false;
  /// One element of the type of CLAMP's input, and perhaps padding.
  std::vector<uint8_t> min_val;
  std::vector<uint8_t> max_val;
  ResizeMode mode = ResizeMode::kUnknown;
  bool scale32 = false;
  RoundingMode rounding_mode = RoundingMode::kUnknown;
  bool per_channel = false;
  bool input_unsigned = false;
  bool output_unsigned = false;
  std::string operator_name;
  std::string domain_name;
  std::vector<uint8_t> implementation_attrs;
  std::string first_graph;   ///< COND_IF's then_graph, WHILE_LOOP's cond_graph
  std::string second_graph;  ///< their else_graph and body_graph
};

/// Reading and writing a variable is an IDENTITY, VARIABLE_READ or VARIABLE_WRITE whose input or
/// output is the variable.
struct Operator {
  Op op = Op::kIdentity;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  std::string location;
  /// The operator has attributes, but the file holds none, or those of another operator.
  bool lacks_attributes = false;
};

/// A tensor, or a shape: a list of int64 that only an operator's parameters can be.
struct Value {
  std::string name;
  ElementType type = ElementType::kFloat32;
  std::vector<int32_t> shape;  ///< of a shape: its length alone
  /// Empty, or exactly one element for each position, as elements are held in memory.
  base::SharedBytes data;
  bool is_shape = false;
  bool is_unranked = false;
  bool is_variable = false;
  std::string variable_name;
};

struct Block {
  std::string name;
  std::vector<Operator> operators;
  std::vector<Value> values;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Region {
  std::string name;
  std::vector<Block> blocks;
};

struct Module {
  std::string version;  ///< of the file, such as "0.80.1" or "1.1.0 draft"
  std::vector<Region> regions;
};

}  // namespace npuforge::tosa
