// Operators with scales. A quantised layer is read as the float layer between its Dequantize and
// its Quantize, so that the compiler finds one form of it, whichever form the file has.
#include <algorithm>
#include <cmath>

#include "formats/onnx/window.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;
using enum ir::Function;

/// real value = scale * (stored value - zero point)
struct Scaling {
  Value scale;
  std::optional<Value> zero_point;
  int64_t axis = 1;
  int64_t block = 0;  ///< how many elements along the axis share a scale, if each line has its own

  /// The inputs of `call` at `index` and after it.
  static Scaling at(const Call& call, size_t index, int64_t axis = 1) {
    return {computed(call.input(index)), call.optional_input(index + 1), axis};
  }

  /// Empty unless a tensor of a Graph can carry it.
  std::optional<ir::Quantization> of(const Value& value) const {
    if (!scale.is_known() || (zero_point && !zero_point->is_known()) || block != 0 ||
        scale.is_empty())
      return std::nullopt;
    ir::Quantization result{.axis = scale.count() == 1 ? 0 : value.axis(axis)};
    for (const double factor : reals_in(scale)) {
      if (!(factor > 0) || std::isinf(factor)) return std::nullopt;
      result.scales.push_back(static_cast<float>(factor));
    }
    result.zero_points = zero_point ? bounded(integers_in(*zero_point)) : std::vector{0};
    if (result.zero_points.size() == 1)
      result.zero_points.resize(result.scales.size(), result.zero_points[0]);
    return result;
  }

  /// A scale or a zero point as floats that broadcast to `value`.
  Value spread(const Value& parameter, const Value& value) const {
    const Value floats = convert(parameter, kFloat32);
    if (floats.count() == 1) return reshape(floats, {});
    const int32_t place = value.axis(axis);
    if (block == 0) return floats.rank() == 1 ? along(floats, place, value.rank()) : floats;
    if (block < 0) base::reject("its block size is negative");
    expect_rank(floats, value.rank(), value.rank());
    return gather(floats, place, counting(value, value.shape[place]) / bounded(block));
  }
};

Value dequantize(const Value& stored, const Scaling& scaling) {
  if (stored.is_float()) base::reject("'{}' must hold integers", stored.name);
  const std::optional<ir::Quantization> quantization = scaling.of(stored);
  const bool has_8_bits = numeric::is_8_bit(stored.type);
  if (quantization && stored.is_constant() && (has_8_bits || stored.type == kInt32)) {
    ir::Tensor integers = stored;
    integers.quantization = *quantization;
    return stored.builder->dequantized(std::move(integers));
  }
  if (quantization && quantization->per_tensor() && has_8_bits && !stored.is_empty())
    return operate(ir::Dequantize{}, {stored.builder->with_scale(stored, *quantization)}, kFloat32);
  Value steps = convert(stored, kFloat32);
  if (scaling.zero_point) steps = steps - scaling.spread(*scaling.zero_point, stored);
  return steps * scaling.spread(scaling.scale, stored);
}

Value quantize(const Value& real, const Scaling& scaling, ElementType otherwise = kUint8) {
  const ElementType type = scaling.zero_point ? scaling.zero_point->type : otherwise;
  if (numeric::is_float(type) || size_of(type) > 2)
    base::reject("it cannot quantise to {}", name_of(type));
  const Value floats = convert(computed(real), kFloat32);
  auto [lowest, highest] = numeric::range_of(type);
  const std::optional<ir::Quantization> quantization = scaling.of(floats);
  if (scaling.zero_point && scaling.zero_point->has_four_bits) {
    lowest >>= 4;
    highest >>= 4;
  } else if (quantization && quantization->per_tensor() && numeric::is_8_bit(type)) {
    return real.builder->apply(ir::Quantize{{{}, bounded(lowest), bounded(highest)}, true},
                               {floats}, {.type = type, .quantization = *quantization});
  }
  Value steps = compute(kRound, {floats / scaling.spread(scaling.scale, floats)});
  if (scaling.zero_point) steps = steps + scaling.spread(*scaling.zero_point, floats);
  return convert(clamp(steps, bounded(lowest), bounded(highest)), type);
}

Scaling stated_scaling(const Call& call) {
  Scaling scaling = Scaling::at(call, 1, call.integer("axis", 1));
  scaling.block = call.integer("block_size", 0);
  return scaling;
}

Value read_quantize(Call& call) {
  const int64_t code = call.has_input(2) ? 0 : call.integer("output_dtype", 0);
  return quantize(call.input(), stated_scaling(call), code == 0 ? kUint8 : element_type(code));
}

Value read_dequantize(Call& call) { return dequantize(call.input(), stated_scaling(call)); }

Value read_dynamic_quantize(Call& call) {
  const Value real = call.input();
  expect_float(real);
  const Value list = reshape(real, {bounded(real.count())});
  const auto end = [&](ir::Reduce::Fold fold, double lowest, double highest) {
    return clamp(reshape(reduce(list, fold, {0}), {}), lowest, highest);
  };
  const Value lowest = end(ir::Reduce::Fold::kMinimum, -HUGE_VAL, 0);
  const Value range = end(ir::Reduce::Fold::kMaximum, 0, HUGE_VAL) - lowest;
  const Value is_wide = greater(range, scalar_like(range, 0));
  const Value scale = select(is_wide, range / 255, scalar_like(range, 1));
  const Value zero_point = convert(-lowest / scale, kUint8);
  call.give(1, scale);
  call.give(2, zero_point);
  return quantize(real, {scale, zero_point});
}

/// The input at `index`, whose scale and zero point follow it.
Value real_input(const Call& call, size_t index, int64_t axis = 1) {
  return dequantize(call.input(index), Scaling::at(call, index + 1, axis));
}

/// Its scale is the product of those of the operands at 0 and 3.
std::optional<Value> real_bias(const Call& call, size_t index) {
  if (!call.has_input(index)) return std::nullopt;
  return dequantize(call.input(index), {call.input(1) * call.input(4), {}, -1});
}

Value read_quantized_convolution(Call& call) {
  const Value image = real_input(call, 0);
  const Value weights = real_input(call, 3, 0);
  return quantize(convolve(call, image, weights, real_bias(call, 8)), Scaling::at(call, 6));
}

Value read_quantized_product(Call& call) {
  const Value left = real_input(call, 0, -2);
  return quantize(multiply_matrices(left, real_input(call, 3, -1)), Scaling::at(call, 6, -2));
}

Value read_quantized_gemm(Call& call) {
  const Value left = real_input(call, 0);
  const Value right = real_input(call, 3, call.flag("transB") ? 0 : 1);
  std::optional<Value> bias = real_bias(call, 6);
  if (bias) bias = *bias * call.real("alpha", 1);
  const Value product = general_product(call, left, right, bias);
  return call.has_input(7) ? quantize(product, Scaling::at(call, 7), call.input().type) : product;
}

/// ONNX Runtime's quantised form of the float operator of `read`. `operands` are their places among
/// the inputs, and `result` is that of the result's scale.
Value read_as_float(const Call& call, Reader read, const std::vector<size_t>& operands,
                    size_t result) {
  if (call.flag("channels_last")) base::reject("channels_last is not supported");
  Call floats{call.builder, call.tensors, call.integer("opset", call.opset), call.attributes};
  for (const size_t index : operands) floats.inputs.emplace_back(real_input(call, index));
  return quantize(read(floats), Scaling::at(call, result), call.input(operands[0]).type);
}

Value read_quantized_concatenation(Call& call) {
  std::vector<size_t> operands{2};
  while (operands.back() + 3 < call.inputs.size()) operands.push_back(operands.back() + 3);
  return read_as_float(call, find_reader("Concat"), operands, 0);
}

/// Each byte as two values, the low half first.
Value unpack_nibbles(const Value& bytes, int32_t rows) {
  if (bytes.type != kUint8 || !bytes.is_constant())
    base::reject("'{}' must be a constant of uint8", bytes.name);
  bytes.builder->charge(2 * bytes.bytes());
  ir::Tensor values{bytes.name, kUint8, {bounded(2 * bytes.count())}};
  values.constant = unpack_four_bits(bytes.constant.view(), values.bytes(), false);
  return reshape(bytes.builder->constant(values), {rows, values.shape[0] / rows});
}

/// ONNX Runtime's weights in blocks of four bits. They become floats.
Value read_product_with_blocks(Call& call) {
  if (call.integer("bits", 4) != 4 || call.has_input(4))
    base::reject("only weights of four bits, without group indices, are supported");
  const int32_t outputs = std::max(bounded(call.integer("N")), 1);
  const Value stored = unpack_nibbles(call.input(1), outputs);
  const int32_t blocks = bounded(call.input(2).count() / outputs);
  const auto of_blocks = [&](const Value& list) { return reshape(list, {outputs, blocks, 1}); };
  const Value scales = of_blocks(call.input(2));
  Value zero_points = call.has_input(3) ? call.input(3) : scalar_like(scales, 8);
  if (!zero_points.is_float())
    zero_points = slice(unpack_nibbles(zero_points, outputs), 1, 0, blocks);
  if (call.has_input(3)) zero_points = of_blocks(zero_points);
  const Value steps = reshape(stored, {outputs, blocks, bounded(call.integer("block_size"))});
  const Value weights =
      reshape((convert(steps, kFloat32) - convert(zero_points, kFloat32)) * scales, stored.shape);
  return project(call.input(), slice(weights, 1, 0, bounded(call.integer("K"))),
                 call.optional_input(5));
}

constexpr NamedReader kReaders[] = {
    {"DequantizeLinear", read_dequantize},
    {"DynamicQuantizeLinear", read_dynamic_quantize},
    {"QLinearConv", read_quantized_convolution},
    {"QLinearMatMul", read_quantized_product},
    {"QuantizeLinear", read_quantize},
    {"com.microsoft.DequantizeLinear", read_dequantize},
    {"com.microsoft.MatMulNBits", read_product_with_blocks},
    {"com.microsoft.QGemm", read_quantized_gemm},
    {"com.microsoft.QLinearAdd",
     [](Call& call) {
       return read_as_float(call, find_reader("Add"), {0, 3}, 6);
     }},
    {"com.microsoft.QLinearAveragePool",
     [](Call& call) { return read_as_float(call, average_whole_windows, {0}, 3); }},
    {"com.microsoft.QLinearConcat", read_quantized_concatenation},
    {"com.microsoft.QLinearGlobalAveragePool",
     [](Call& call) { return read_as_float(call, find_reader("GlobalAveragePool"), {0}, 3); }},
    {"com.microsoft.QLinearLeakyRelu",
     [](Call& call) { return read_as_float(call, find_reader("LeakyRelu"), {0}, 3); }},
    {"com.microsoft.QLinearMul",
     [](Call& call) {
       return read_as_float(call, find_reader("Mul"), {0, 3}, 6);
     }},
    {"com.microsoft.QLinearSigmoid",
     [](Call& call) { return read_as_float(call, find_reader("Sigmoid"), {0}, 3); }},
    {"com.microsoft.QLinearSoftmax",
     [](Call& call) { return read_as_float(call, find_reader("Softmax"), {0}, 3); }},
    {"com.microsoft.QuantizeLinear", read_quantize},
};

}  // namespace

std::span<const NamedReader> quantization_readers() { return kReaders; }

}  // namespace npuforge::onnx
