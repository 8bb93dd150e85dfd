#include "ir/general_verifier.h"

#include "base/error.h"
#include "ir/general_layer.h"
#include "ir/zero_points.h"

namespace npuforge::ir {
namespace {

using enum ElementType;
using numeric::is_float;

[[noreturn]] void reject_type(const Tensor& tensor) {
  base::reject("'{}' cannot be {} here", tensor.name, name_of(tensor.type));
}

void expect_one_of(const Tensor& tensor, std::initializer_list<ElementType> types) {
  for (const ElementType type : types) {
    if (tensor.type == type) return;
  }
  reject_type(tensor);
}

/// A float, or an integer so narrow that the kernel's 64-bit arithmetic cannot overflow.
void expect_float_or_bits(const Tensor& tensor, int most_bits) {
  if (is_float(tensor.type)) return;
  const int64_t highest = numeric::range_of(tensor.type).highest;
  if (highest >> (most_bits - 1) != 0) reject_type(tensor);
}

/// Those of 64 bits are for positions and masks, and their kernels check each step.
void expect_arithmetic_type(const Tensor& tensor) {
  if (tensor.type != kInt64) expect_float_or_bits(tensor, 32);
}

void expect_same_kind(const Tensor& tensor, const Tensor& like) {
  if (is_float(tensor.type) != is_float(like.type)) reject_type(tensor);
}

void expect_zero_point(const Tensor& zero_point, const Tensor& owner, bool is_unsigned = false) {
  expect_same_kind(zero_point, owner);
  if (!is_float(owner.type)) expect_type(zero_point, owner.type);
  if (is_unsigned) expect_one_of(owner, {kInt8, kInt16});
  const ElementType type = as_unsigned_if(is_unsigned, zero_point.type);
  if (zero_point.is_constant() && !load_zero_point(type, zero_point.constant.data())) {
    base::reject("the {} tensor '{}' cannot have the zero point {}", name_of(type), owner.name,
                 numeric::load_as_double(zero_point.constant.data(), type));
  }
}

void expect_inputs_like(const Node& node, size_t first, size_t end, const Tensor& like) {
  for (size_t i = first; i < end; ++i) expect_type(node.input(i), like.type);
}

void check(const Node& node, const Elementwise& operation) {
  using Traits = FunctionTraits;
  const Function function = operation.function;
  const Traits& traits = traits_of(function);
  const size_t first = function == Function::kSelect ? 1 : 0;
  const Tensor& input = node.input(first);
  const Tensor& output = node.output();
  if (function == Function::kConvert) return;

  expect_inputs_like(node, first, function == Function::kClamp ? 3 : traits.operands, input);
  expect_arithmetic_type(input);
  if (traits.domain == (is_float(input.type) ? Traits::Domain::kIntegers : Traits::Domain::kFloats))
    reject_type(input);
  if (traits.result == Traits::Result::kBool) expect_type(output, kBool);
  if (traits.result == Traits::Result::kSameType) expect_type(output, input.type);
  if (function == Function::kSelect) expect_type(node.input(), kBool);
  if (function == Function::kNegate) {
    expect_zero_point(node.input(1), input);
    expect_zero_point(node.input(2), output);
  }
  if (function == Function::kMultiply) {
    expect_same_kind(output, input);
    if (node.op().inputs.size() == 3) expect_type(node.input(2), kInt8);
  }
}

void check(const Node& node, const Lookup& /*lookup*/) {
  expect_one_of(node.input(), {kInt8, kInt16});
  expect_type(node.input(1), node.input().type);
  expect_type(node.output(), node.input().type == kInt8 ? kInt8 : kInt32);
}

void check(const Node& node, const Map& /*map*/) {
  expect_one_of(node.input(), {kUint8, kInt8, kInt16});
  expect_type(node.input(1), node.output().type);
}

void check(const Node& node, const Combine& combine) {
  expect_one_of(node.output(), {kUint8, kInt8, kInt16});
  expect_inputs_like(node, 0, 2, node.output());
  if (combine.rule > Combine::Rule::kQuotient) base::reject("its rule is unknown");
}

void check(const Node& node, const Requantize& /*requantize*/) {
  expect_one_of(node.input(), {kUint8, kInt8, kInt16, kInt32, kInt48});
  expect_one_of(node.output(), {kUint8, kInt8, kInt16, kInt32});
}

void check(const Node& node, const Interpolate& interpolate) {
  using enum Interpolate::Method;
  if (interpolate.method > kBilinearFixed) base::reject("its method is unknown");
  if (interpolate.method == kBilinear) expect_one_of(node.input(), {kFloat32, kUint8});
  if (interpolate.method == kBilinearFixed) expect_one_of(node.input(), {kInt8, kInt16});
  expect_type(node.output(), node.input().type);
}

void check(const Node& node, const L2Normalize& /*normalize*/) {
  expect_one_of(node.input(), {kFloat32, kUint8, kInt8});
  expect_type(node.output(), node.input().type);
}

void check(const Node& node, const DetectBoxes& /*detect*/) {
  expect_type(node.input(0), kFloat32);
  expect_one_of(node.input(1), {kFloat32, kUint8, kInt8});
  expect_type(node.input(2), kFloat32);
  for (size_t i = 0; i < node.op().outputs.size(); ++i) expect_type(node.output(i), kFloat32);
}

void check(const Node& node, const Rescale& rescale) {
  expect_one_of(node.input(), {kInt8, kInt16, kInt32, kInt48});
  expect_one_of(node.output(), {kInt8, kInt16, kInt32});
  expect_one_of(node.input(1), {kInt16, node.input().type == kInt48 ? kInt16 : kInt32});
  expect_type(node.input(2), kInt8);
  expect_zero_point(node.input(3), node.input(), rescale.input_unsigned);
  expect_zero_point(node.input(4), node.output(), rescale.output_unsigned);
  if (rescale.rounding > Rescale::Rounding::kHighestInexact)
    base::reject("its rounding is unknown");
}

void check_products(const Node& node) {
  const size_t inputs = std::min(node.op().inputs.size(), kAddendInput);
  for (size_t i = 0; i < 2; ++i) {
    if (!is_float(node.input(i).type)) expect_one_of(node.input(i), {kInt4, kInt8, kInt16});
    expect_same_kind(node.input(i), node.output());
    expect_zero_point(node.input(inputs - 2 + i), node.input(i));
  }
  if (!is_float(node.output().type)) expect_one_of(node.output(), {kInt32, kInt48});
}

void check(const Node& node, const Convolution& convolution) {
  check_products(node);
  expect_type(node.input(2), node.output().type);
  if (has_addend(node)) {
    expect_type(node.output(), kFloat32);
    expect_type(node.input(kAddendInput), kFloat32);
  }
  if (!(convolution.min <= convolution.max)) base::reject("its clamp is empty");
}

void check(const Node& node, const MatrixProduct& /*product*/) { check_products(node); }

void check(const Node& node, const Pool2d& pool) {
  expect_float_or_bits(node.input(), 16);
  expect_type(node.output(), node.input().type);
  if (!pool.average) return;
  expect_zero_point(node.input(1), node.input());
  expect_zero_point(node.input(2), node.output());
}

void check(const Node& node, const Fourier& /*fourier*/) {
  if (!is_float(node.output().type)) reject_type(node.output());
  expect_inputs_like(node, 0, node.op().inputs.size(), node.output());
  expect_type(node.output(1), node.output().type);
}

void check(const Node& node, const Reduce& reduce) {
  expect_arithmetic_type(node.input());
  expect_type(node.output(), node.input().type);
  if (reduce.fold > Reduce::Fold::kMinimum) base::reject("its fold is unknown");
  if (reduce.fold == Reduce::Fold::kProduct && !is_float(node.input().type))
    reject_type(node.input());
}

void check(const Node& node, const ArgMax& /*arg_max*/) {
  expect_arithmetic_type(node.input());
  expect_one_of(node.output(), {kInt32, kInt64});
}

void check(const Node& node, const Resize& resize) {
  expect_float_or_bits(node.input(), 16);
  if (!resize.bilinear || is_float(node.input().type))
    return expect_type(node.output(), node.input().type);
  expect_type(node.output(), size_of(node.input().type) == 1 ? kInt32 : kInt48);
}

void check(const Node& node, const Gather& /*gather*/) {
  expect_type(node.input(), node.output().type);
  expect_type(node.input(1), kInt32);
}

void check(const Node& node, const Scatter& /*scatter*/) {
  check(node, Gather{});
  expect_type(node.input(2), node.output().type);
}

/// Blocks have the dense tensor's type, or are float16 for its float32.
void expect_blocks_of(const Tensor& blocks, const Tensor& dense) {
  if (blocks.type != kFloat16 || dense.type != kFloat32) expect_type(blocks, dense.type);
}

void check(const Node& node, const ToBlocks& /*to_blocks*/) {
  expect_blocks_of(node.output(), node.input());
}

void check(const Node& node, const FromBlocks& /*from_blocks*/) {
  expect_blocks_of(node.input(), node.output());
}

bool keeps_the_type(const Node& node) {
  if (node.as<Add>()) {
    const Tensor& input = node.input();
    return is_float(input.type) ||
           ((input.type == kInt32 || input.type == kInt64) && input.quantization.scales.empty());
  }
  return (node.as<Pad>() && node.op().inputs.size() == 2) ||
         node.is_one_of<Reshape, Transpose, Concatenate, Identity, Slice, Reverse, Tile>();
}

}  // namespace

void expect_type(const Tensor& tensor, ElementType type) {
  if (tensor.type == type) return;
  base::reject("'{}' is {}, but {} is needed here", tensor.name, name_of(tensor.type),
               name_of(type));
}

bool verify_general_types(const Node& node) {
  if (keeps_the_type(node)) {
    expect_inputs_like(node, 0, node.op().inputs.size(), node.output());
    return true;
  }
  const auto check_kind = [&](const auto& kind) {
    if constexpr (requires { check(node, kind); }) check(node, kind);
    return requires { check(node, kind); };
  };
  return std::visit(check_kind, node.op().operation);
}

}  // namespace npuforge::ir
