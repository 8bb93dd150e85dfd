#include <algorithm>

#include "api/convert/layer.h"
#include "api/convert/quantization.h"

namespace npuforge::convert {
namespace {

using enum ElementType;

/// An 8-bit input less its zero point, as int32.
Value steps_of(const Layer& layer, size_t index) {
  return layer.math.rescale(layer.input(index), side_of(layer.node.input(index)), kUnitRescale, {});
}

Value add(const Layer& layer, const ir::Add& addition) {
  const std::array inputs{layer.input(0), layer.input(1)};
  return requantize(layer.math, add_at_common_scale(layer.math, layer.node, addition, inputs),
                    addition.epilogue, layer.node.output());
}

Written combine(const Layer& layer, const ir::Combine& operation) {
  using enum ir::Combine::Rule;
  Arithmetic& math = layer.math;
  const auto finish = [&](const Value& sums) {
    return requantize(math, sums, operation.epilogue, layer.node.output());
  };
  const auto term = [&](size_t index) {
    return at_common_scale(math, layer.input(index), layer.node.input(index),
                           operation.headroom_bits, operation.input_rescales[index]);
  };
  if (operation.rule == kQuotient) return std::nullopt;
  if (operation.rule == kProduct || operation.rule == kLeakyProduct) {
    const Value first = steps_of(layer, 0);
    const Value product = finish(math.multiply(first, steps_of(layer, 1)));
    if (operation.rule == kProduct) return product;
    const ir::Epilogue unscaled{{kUnitRescale}, operation.epilogue.min, operation.epilogue.max};
    const Value kept = requantize(math, term(0), unscaled, layer.node.output());
    return math.select(math.binary(Op::kGreaterEqual, first, 0), kept, product);
  }
  const Value first = term(0);
  const Value joined = math.binary(operation.rule == kSum ? Op::kAdd : Op::kSub, first, term(1));
  return finish(operation.rule == kSquaredDifference ? math.multiply(joined, joined) : joined);
}

Written rescale(const Layer& layer, const ir::Epilogue& epilogue) {
  Arithmetic& math = layer.math;
  const ir::Tensor& output = layer.node.output();
  const bool is_wide = !numeric::is_8_bit(output.type);
  if (layer.type() == kInt48 ||
      (is_wide && epilogue.rescales[0].rounding == numeric::Rounding::kFloat64))
    return std::nullopt;
  const auto plus = [&](const Value& values, double amount) {
    return amount == 0 ? values : math.binary(Op::kAdd, values, amount);
  };
  const Value steps = plus(math.widen(layer.input(0), layer.type()),
                           -static_cast<double>(layer.node.input().encoding().zero_point));
  if (!is_wide) return requantize(math, steps, epilogue, output);
  const Value stored =
      plus(math.rescale(steps, {}, epilogue.rescales, {}), output.encoding().zero_point);
  return math.narrow(math.clamp(stored, epilogue.min, epilogue.max), output.type);
}

Value dequantize(const Layer& layer) {
  Arithmetic& math = layer.math;
  const ir::Tensor& input = layer.node.input();
  const auto& [scales, zero_points, axis] = input.quantization;
  ir::Shape along(input.shape.size(), 1);
  if (scales.size() > 1) along[axis] = static_cast<int32_t>(scales.size());
  const auto constant = [&](const std::vector<float>& values) {
    return math.constant(kFloat32, along, base::SharedBytes::copy_of(base::bytes_of(values)));
  };
  std::vector<float> zeros;
  for (const int32_t zero_point : zero_points)
    zeros.push_back(static_cast<float>(zero_point - offset_of(input.type)));
  const Value stored = math.cast(layer.input(0), kFloat32);
  const Value steps = math.binary(Op::kSub, stored, constant(zeros));
  return math.multiply(steps, constant(scales));
}

/// A Map's entries are in the order of the stored bits, and TABLE's in that of the held values.
Value map(const Layer& layer) {
  Arithmetic& math = layer.math;
  const base::SharedBytes table = layer.elements(1);
  std::vector<uint8_t> entries = base::values_of<uint8_t>(table.view());
  if (layer.type() != kUint8)
    std::ranges::rotate(entries, entries.begin() + std::ssize(entries) / 2);
  const ElementType type = held_type(layer.node.output().type);
  const Value values = layer.input(0);
  if (values.type == kInt8 && type == kInt8) {
    return math.apply(Op::kTable,
                      {values, math.constant(type, {256}, base::SharedBytes(std::move(entries)))},
                      type, layer.shape());
  }
  const auto lowest = static_cast<double>(numeric::range_of(values.type).lowest);
  return math.look_up(type, entries, math.binary(Op::kSub, math.cast(values, kInt32), lowest));
}

}  // namespace

Written write_quantized(const Layer& layer) {
  const ir::Node& node = layer.node;
  const bool gives_reals = node.as<ir::Cast>() && node.input().quantization.per_tensor() &&
                           node.output().type == kFloat32;
  if (node.as<ir::Dequantize>() || gives_reals) return dequantize(layer);
  if (const auto* operation = node.as<ir::Requantize>()) return rescale(layer, operation->epilogue);
  if (node.as<ir::Map>() && node.input(1).is_constant()) return map(layer);
  if (!numeric::is_8_bit(node.output().type)) return std::nullopt;
  if (const auto* addition = node.as<ir::Add>()) return add(layer, *addition);
  if (const auto* operation = node.as<ir::Combine>()) return combine(layer, *operation);
  if (const auto* operation = node.as<ir::Quantize>()) {
    const Value bytes =
        quantize(layer.math, layer.input(0), node.output(), operation->ties_to_even);
    return activate(layer.math, bytes, operation->epilogue, node.output().type);
  }
  return std::nullopt;
}

}  // namespace npuforge::convert
