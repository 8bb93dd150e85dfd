#include "formats/tosa_import/operations.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ir/weighted_layer.h"

namespace npuforge::tosa {
namespace {

using List = std::vector<int32_t>;
using Pair = std::array<int32_t, 2>;

const List& of_length(const List& values, size_t length, std::string_view name) {
  if (values.size() != length)
    base::reject("its {} has {} values, not {}", name, values.size(), length);
  return values;
}

List shape_operand(const Call& call, size_t index) {
  const Value& shape = call.input(index);
  if (shape.data.empty() && shape.shape[0] != 0)
    base::fail("the shape '{}' must be a constant", base::printable(shape.name));
  List values;
  for (const int64_t value : base::values_of<int64_t>(shape.data.view())) {
    if (!std::in_range<int32_t>(value))
      base::reject("the shape '{}' holds {}, which is out of range", base::printable(shape.name),
                   value);
    values.push_back(static_cast<int32_t>(value));
  }
  return values;
}

/// The values at even places, and those at odd ones.
std::array<List, 2> unzip(const List& values) {
  std::array<List, 2> halves;
  for (size_t i = 0; i < values.size(); ++i) halves[i % 2].push_back(values[i]);
  return halves;
}

Pair pair_of(const List& values, std::string_view name) {
  return {of_length(values, 2, name)[0], values[1]};
}

bool ignores_nan(const Call& call) {
  const NanMode mode = call.op.attributes.nan_mode;
  if (mode != NanMode::kPropagate && mode != NanMode::kIgnore &&
      numeric::is_float(call.input().type))
    base::reject("its nan_mode is unknown");
  return mode == NanMode::kIgnore;
}

void check_level(const ir::Reach& reach, LevelCheck& level) {
  const int64_t span = int64_t{reach.taps} * reach.dilation;
  const int32_t padding = std::max(reach.pad_before, reach.pad_after);
  level.at_most(span, level.limits.kernel, "a window");
  level.at_most(padding, level.limits.kernel, "padding");
  level.at_most(reach.stride, level.limits.stride, "a stride");
  if (std::max<int64_t>({span, padding, reach.stride}) > ir::kMaxReach)
    base::fail("a window, stride or padding is past the limit of {}", ir::kMaxReach);
}

/// TOSA wants the last window to end where the padding does.
void check_sliding(int32_t input, const ir::Reach& reach, LevelCheck& level) {
  check_level(reach, level);
  const kernels::WindowAxis axis = ir::window_axis(input, reach);
  const int64_t unused =
      input + reach.pad_after - 1 - axis.position(axis.output - 1, axis.taps - 1);
  if (unused != 0)
    base::reject("its stride {} leaves {} positions of the padded input over", reach.stride,
                 unused);
}

ir::Convolution convolution(const Call& call, ir::Convolution::Form form, LevelCheck& level) {
  using enum ir::Convolution::Form;
  const Attributes& attributes = call.op.attributes;
  const size_t axes = call.input().shape.size() - 2;
  const auto [before, after] = unzip(of_length(attributes.pad, 2 * axes, "padding"));
  ir::Convolution result{
      form, of_length(attributes.stride, axes, "stride"),
      form == kTransposed ? List(axes, 1) : of_length(attributes.dilation, axes, "dilation"),
      before, after};
  for (size_t i = 0; i < axes; ++i) {
    const ir::Reach reach{call.input(1).shape[form == kDepthwise ? i : i + 1], result.stride[i],
                          result.dilation[i], before[i], after[i]};
    form == kTransposed ? check_level(reach, level)
                        : check_sliding(call.input().shape[i + 1], reach, level);
  }
  return result;
}

ir::Pool2d pool(const Call& call, bool average, LevelCheck& level) {
  const Attributes& attributes = call.op.attributes;
  const List& pad = of_length(attributes.pad, 4, "padding");
  const ir::Pool2d result{
      average,
      pair_of(attributes.kernel, "kernel"),
      {pair_of(attributes.stride, "stride"), {1, 1}, {pad[0], pad[2]}, {pad[1], pad[3]}},
      !average && ignores_nan(call)};
  for (size_t i = 0; i < 2; ++i) {
    check_sliding(call.input().shape[i + 1],
                  {result.size[i], result.sliding.stride[i], 1, pad[2 * i], pad[2 * i + 1]}, level);
  }
  return result;
}

ir::Fourier fourier(const Call& call, LevelCheck& level) {
  level.at_most(std::max(call.input().shape[1], call.input().shape[2]), level.limits.kernel,
                "a side");
  return {call.op.op == Op::kFft2d && call.op.attributes.inverse};
}

ir::Resize resize(const Call& call, LevelCheck& level) {
  constexpr int32_t kSideLimit = 16384;
  constexpr int64_t kMostShrinking = 16;
  const ResizeMode mode = call.op.attributes.mode;
  if (mode != ResizeMode::kNearest && mode != ResizeMode::kBilinear)
    base::reject("its mode is unknown");
  const List scale = of_length(shape_operand(call, 1), 4, "scale");
  const ir::Resize result{mode == ResizeMode::kBilinear,
                          {scale[0], scale[2]},
                          {scale[1], scale[3]},
                          pair_of(shape_operand(call, 2), "offset"),
                          pair_of(shape_operand(call, 3), "border")};
  for (size_t i = 0; i < 2; ++i) {
    const int32_t side = call.input().shape[i + 1];
    if (std::max(side, call.output().shape[i + 1]) >= kSideLimit)
      base::reject("its images' sides must be below {}", kSideLimit);
    const int64_t numerator = result.numerator[i];
    const int64_t denominator = result.denominator[i];
    const int64_t farthest = kMostShrinking * numerator;
    if (denominator < 1 || denominator >= farthest || result.offset[i] >= farthest ||
        result.border[i] < -farthest) {
      base::reject("the scale {}/{} with offset {} and border {} is out of range", numerator,
                   denominator, result.offset[i], result.border[i]);
    }
    if (((side - 1) * numerator - result.offset[i] + result.border[i]) % denominator != 0)
      base::reject("the scale {}/{} gives no whole number of positions", numerator, denominator);
    level.at_most(numerator / denominator, level.limits.scale, "a scale");
  }
  return result;
}

ir::Rescale rescale(const Call& call) {
  const Attributes& attributes = call.op.attributes;
  const RoundingMode rounding = attributes.rounding_mode;
  if (rounding < RoundingMode::kSingle || rounding > RoundingMode::kDouble)
    base::reject("its rounding_mode is unknown");
  if (attributes.scale32 != (call.input(1).type == ElementType::kInt32))
    base::reject("scale32 contradicts the multiplier's type, {}", name_of(call.input(1).type));
  if (!attributes.scale32 && rounding == RoundingMode::kDouble)
    base::reject("DOUBLE_ROUND needs scale32");
  const size_t widest = std::max(size_of(call.input().type), size_of(call.output().type));
  const int unsigned_sides = attributes.input_unsigned + attributes.output_unsigned;
  if (unsigned_sides > (widest <= 2 ? 1 : 0))
    base::reject("only one side may be unsigned, and only if both have 8 or 16 bits");
  const List& shape = call.input().shape;
  if (attributes.per_channel && shape.empty()) base::reject("a scalar has no channels");
  const int32_t channels = attributes.per_channel ? shape.back() : 1;
  if (call.input(1).shape[0] != channels)
    base::reject("it has {} multipliers, not {}", call.input(1).shape[0], channels);
  return {rounding == RoundingMode::kDouble ? ir::Rescale::Rounding::kDouble
                                            : ir::Rescale::Rounding::kSingle,
          attributes.input_unsigned, attributes.output_unsigned};
}

/// TOSA broadcasts only between equal ranks.
void expect_equal_ranks(const Call& call, size_t operands) {
  for (size_t i = 0; i < operands; ++i) {
    if (call.input(i).shape.size() == call.output().shape.size()) continue;
    base::reject("'{}' has {} dimensions, but the output has {}",
                 base::printable(call.input(i).name), call.input(i).shape.size(),
                 call.output().shape.size());
  }
}

void check_clamp(const Call& call) {
  const ElementType type = call.input().type;
  const Attributes& attributes = call.op.attributes;
  if (std::min(attributes.min_val.size(), attributes.max_val.size()) < size_of(type))
    base::reject("its limits are shorter than one {}", name_of(type));
  const double min = numeric::load_as_double(attributes.min_val.data(), type);
  const double max = numeric::load_as_double(attributes.max_val.data(), type);
  if (!(min <= max)) base::reject("it cannot clamp from {} to {}", min, max);
}

ir::Function function_of(const Operator& op) {
  using F = ir::Function;
  // clang-format off
  switch (op.op) {
    using enum Op;
    case kAbs: return F::kAbs;
    case kArithmeticRightShift: return op.attributes.round ? F::kShiftRightRounding : F::kShiftRight;
    case kBitwiseAnd: case kLogicalAnd: return F::kAnd;
    case kBitwiseNot: return F::kBitwiseNot;
    case kBitwiseOr: case kLogicalOr: return F::kOr;
    case kBitwiseXor: case kLogicalXor: return F::kXor;
    case kCast: return F::kConvert;
    case kCeil: return F::kCeil;
    case kClamp: return F::kClamp;
    case kClz: return F::kCountLeadingZeros;
    case kCos: return F::kCos;
    case kEqual: return F::kEqual;
    case kErf: return F::kErf;
    case kExp: return F::kExp;
    case kFloor: return F::kFloor;
    case kGreater: return F::kGreater;
    case kGreaterEqual: return F::kGreaterEqual;
    case kIntdiv: return F::kDivide;
    case kLog: return F::kLog;
    case kLogicalLeftShift: return F::kShiftLeft;
    case kLogicalNot: return F::kLogicalNot;
    case kLogicalRightShift: return F::kShiftRightLogical;
    case kMaximum: return F::kMaximum;
    case kMinimum: return F::kMinimum;
    case kMul: return F::kMultiply;
    case kNegate: return F::kNegate;
    case kPow: return F::kPower;
    case kReciprocal: return F::kReciprocal;
    case kRsqrt: return F::kRsqrt;
    case kSelect: return F::kSelect;
    case kSigmoid: return F::kLogistic;
    case kSin: return F::kSin;
    case kSub: return F::kSubtract;
    case kTanh: return F::kTanh;
    default: base::fail("{} is not element-wise", name_of(op.op));
  }
  // clang-format on
}

ir::Elementwise elementwise(const Call& call) {
  const Op op = call.op.op;
  ir::Elementwise result{.function = function_of(call.op), .positive_base = op == Op::kPow};
  expect_equal_ranks(call, ir::traits_of(result.function).operands);
  if (op == Op::kClamp) check_clamp(call);
  if (op == Op::kClamp || op == Op::kMaximum || op == Op::kMinimum)
    result.ignore_nan = ignores_nan(call);
  return result;
}

ir::Pad pad(const Call& call) {
  auto [before, after] =
      unzip(of_length(shape_operand(call, 1), 2 * call.input().shape.size(), "padding"));
  return {std::move(before), std::move(after)};
}

/// The options are a JSON object, with the operator's own bytes as a list of numbers.
ir::Custom custom(const Attributes& attributes) {
  std::string bytes;
  for (const uint8_t byte : attributes.implementation_attrs)
    bytes += fmt::format("{}{}", bytes.empty() ? "" : ",", byte);
  return {attributes.domain_name + "." + attributes.operator_name,
          fmt::format(R"({{"implementation_attrs":[{}]}})", bytes)};
}

}  // namespace

void LevelCheck::at_most(int64_t value, int64_t limit, std::string_view what) {
  if (value > limit && violation.empty())
    violation = fmt::format("{} of {} is past the level's limit of {}", what, value, limit);
}

ir::Operation operation_of(const Call& call, LevelCheck& level) {
  using Fold = ir::Reduce::Fold;
  using Form = ir::Convolution::Form;
  const Attributes& attributes = call.op.attributes;
  const int32_t axis = attributes.axis;
  level.at_most(static_cast<int64_t>(std::max(
                    call.inputs.size() - (call.op.op == Op::kCondIf && !call.inputs.empty()),
                    call.outputs.size())),
                static_cast<int64_t>(level.limits.list_length), "a list");
  // clang-format off
  switch (call.op.op) {
    using enum Op;
    case kArgmax: return ir::ArgMax{axis, ignores_nan(call)};
    case kAvgPool2d: return pool(call, true, level);
    case kMaxPool2d: return pool(call, false, level);
    case kConv2d: case kConv3d: return convolution(call, Form::kDense, level);
    case kDepthwiseConv2d: return convolution(call, Form::kDepthwise, level);
    case kTransposeConv2d: return convolution(call, Form::kTransposed, level);
    case kMatmul: return ir::MatrixProduct{};
    case kFft2d: case kRfft2d: return fourier(call, level);
    case kAdd: expect_equal_ranks(call, 2); return ir::Add{};
    case kTable: return ir::Lookup{};
    case kReduceAll: return ir::Reduce{Fold::kMinimum, axis};
    case kReduceAny: return ir::Reduce{Fold::kMaximum, axis};
    case kReduceMax: return ir::Reduce{Fold::kMaximum, axis, ignores_nan(call)};
    case kReduceMin: return ir::Reduce{Fold::kMinimum, axis, ignores_nan(call)};
    case kReduceProduct: return ir::Reduce{Fold::kProduct, axis};
    case kReduceSum: return ir::Reduce{Fold::kSum, axis};
    case kConcat: return ir::Concatenate{axis};
    case kPad: return pad(call);
    case kReshape: return ir::Reshape{shape_operand(call, 1)};
    case kReverse: return ir::Reverse{axis};
    case kSlice: return ir::Slice{shape_operand(call, 1), shape_operand(call, 2)};
    case kTile: return ir::Tile{shape_operand(call, 1)};
    case kTranspose: return ir::Transpose{attributes.perms};
    case kGather: return ir::Gather{};
    case kScatter: return ir::Scatter{};
    case kResize: return resize(call, level);
    case kRescale: return rescale(call);
    case kIdentity: case kVariableRead: case kVariableWrite: return ir::Identity{};
    case kCustom: return custom(attributes);
    case kCondIf: return ir::If{};
    case kWhileLoop: return ir::While{};
    default: return elementwise(call);
  }
  // clang-format on
}

}  // namespace npuforge::tosa
