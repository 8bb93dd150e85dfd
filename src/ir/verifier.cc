#include "ir/verifier.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "ir/general_verifier.h"
#include "ir/shape_inference.h"
#include "ir/weighted_layer.h"

namespace npuforge::ir {
namespace {

void expect_quantized(const Tensor& tensor) {
  if (!numeric::is_8_bit(tensor.type)) {
    base::reject("'{}' cannot be {} here", tensor.name, name_of(tensor.type));
  }
  if (tensor.quantization.scales.empty()) base::reject("'{}' has no scale", tensor.name);
}

void expect_activation(const Tensor& tensor) {
  expect_quantized(tensor);
  if (!tensor.quantization.per_tensor()) {
    base::reject("'{}' has a scale per channel, which only weights may have", tensor.name);
  }
}

void expect_types(const Node& node, std::span<const TensorId> ids, ElementType type) {
  for (const TensorId id : ids) expect_type(node.tensors()[id], type);
}

void verify_weights(const Node& node, const WeightedLayer& layer) {
  const Tensor& weights = node.input(1);
  expect_quantized(weights);
  expect_type(weights, node.input().type);
  const Quantization& quantization = weights.quantization;
  if (!quantization.per_tensor() && quantization.axis != (layer.depthwise ? 3 : 0)) {
    base::reject("the scales of '{}' are not along the output channels", weights.name);
  }
  if (std::ranges::count(quantization.zero_points, weights.zero_point()) !=
      std::ssize(quantization.zero_points)) {
    base::reject("the channels of '{}' have different zero points", weights.name);
  }
  for (size_t i = 1; i < node.op().inputs.size(); ++i) {
    if (!node.input(i).is_constant()) base::reject("'{}' must be a constant", node.input(i).name);
  }
  if (node.op().inputs.size() == 3) expect_type(node.input(2), ElementType::kInt32);
}

void verify_rescales(std::span<const numeric::Rescale> rescales, size_t count) {
  if (rescales.size() != count) base::reject("it has {} rescales, not {}", rescales.size(), count);
  if (!std::ranges::all_of(rescales, &numeric::Rescale::is_valid)) {
    base::reject("a rescale is out of range");
  }
}

void verify_epilogue(const Node& node, const Epilogue& epilogue) {
  size_t rescales = 1;
  if (node.as<AveragePool2d>() || node.input().type == ElementType::kFloat32) rescales = 0;
  if (node.as<Requantize>() && epilogue.rescales.size() > 1 && !node.output().shape.empty())
    rescales = node.output().shape.back();
  if (const auto layer = WeightedLayer::of(node); layer && epilogue.rescales.size() > 1) {
    rescales = layer->output_channels;
  }
  verify_rescales(epilogue.rescales, rescales);

  const ElementType type = node.output().type;
  const numeric::IntegerRange range = numeric::range_of(type);
  if (epilogue.min > epilogue.max || !range.contains(epilogue.min) ||
      !range.contains(epilogue.max)) {
    base::reject("the clamp from {} to {} does not fit {}", epilogue.min, epilogue.max,
                 name_of(type));
  }
}

void verify_headroom(int32_t bits) {
  if (bits < 0 || bits > 22) base::reject("{} bits of headroom are out of range", bits);
}

void verify_attributes(const Node& node) {
  if (!numeric::is_8_bit(node.output().type) && !node.is_one_of<Combine, Requantize>()) return;
  if (const Epilogue* epilogue = epilogue_of(node.op().operation)) verify_epilogue(node, *epilogue);
  if (const auto* add = node.as<Add>()) {
    verify_rescales(add->input_rescales, 2);
    verify_headroom(add->headroom_bits);
  }
  if (const auto* combine = node.as<Combine>()) {
    using enum Combine::Rule;
    const Combine::Rule rule = combine->rule;
    verify_rescales(combine->input_rescales, rule < kProduct ? 2 : rule == kLeakyProduct ? 1 : 0);
    verify_headroom(combine->headroom_bits);
  }
  if (const auto* softmax = node.as<Softmax>()) {
    // Below this, one input step vanishes in the 26 fraction bits of the exponential's argument.
    if (!(double{softmax->beta} * node.input().scale() > 0x1p-26)) {
      base::reject("beta {} is too small for the input's scale", softmax->beta);
    }
  }
}

}  // namespace

void verify_ids(std::span<const TensorId> ids, size_t tensors) {
  for (const TensorId id : ids) {
    if (id >= tensors) base::reject("there is no tensor {}, only {} tensors", id, tensors);
  }
}

void verify(const Tensor& tensor) {
  const size_t bytes = tensor.bytes();
  if (tensor.is_constant() && tensor.constant.size() != bytes) {
    base::reject("its shape {} needs {} bytes, but its data has {}", to_string(tensor.shape), bytes,
                 tensor.constant.size());
  }
  const auto& [scales, zero_points, axis] = tensor.quantization;
  if (scales.size() != zero_points.size()) {
    base::reject("it has {} scales but {} zero points", scales.size(), zero_points.size());
  }
  if (scales.size() > 1 &&
      (axis < 0 || axis >= std::ssize(tensor.shape) || tensor.shape[axis] != std::ssize(scales))) {
    base::reject("{} scales do not fit axis {} of its shape {}", scales.size(), axis,
                 to_string(tensor.shape));
  }
  if (!numeric::is_8_bit(tensor.type)) return;
  for (const float scale : scales) {
    // Converters give a channel of zeros the scale zero.
    if (!std::isfinite(scale) || scale < 0 || (scale == 0 && scales.size() == 1)) {
      base::reject("its scale {} is not a positive number", scale);
    }
  }
  for (const int32_t zero_point : zero_points) {
    if (zero_point < numeric::lowest_8_bit(tensor.type) ||
        zero_point > numeric::highest_8_bit(tensor.type)) {
      base::reject("its zero point {} does not fit {}", zero_point, name_of(tensor.type));
    }
  }
}

void verify_types(const Node& node) {
  if (node.op().inputs.empty()) base::reject("it has no input");
  const Tensor& input = node.input();
  const Tensor& output = node.output();
  if (node.as<Cast>() || verify_general_types(node)) return;
  if (node.is_one_of<Normalize, Custom, LayerNormalize, Attention>() ||
      (node.is_one_of<AveragePool2d, Mean, Softmax>() && input.type == ElementType::kFloat32)) {
    expect_types(node, node.op().inputs, ElementType::kFloat32);
    expect_types(node, node.op().outputs, ElementType::kFloat32);
    return;
  }
  if (node.as<Softmax>() && input.type == ElementType::kInt16) {
    if (!input.quantization.per_tensor()) base::reject("'{}' needs one scale", input.name);
    return expect_type(output, input.type);
  }
  if (!node.as<Quantize>() || input.type != ElementType::kFloat32) expect_activation(input);
  if (node.as<Dequantize>()) {
    expect_type(output, ElementType::kFloat32);
    return;
  }
  expect_activation(output);
  if (!node.as<Quantize>()) expect_type(output, input.type);
  if (node.as<Add>()) {
    expect_activation(node.input(1));
    expect_type(node.input(1), input.type);
  }
  if (const auto layer = WeightedLayer::of(node)) verify_weights(node, *layer);
}

void verify(const Node& node) {
  verify_ids(node.op().inputs, node.tensors().size());
  verify_ids(node.op().outputs, node.tensors().size());
  if (node.is_one_of<If, While>() || !node.op().regions.empty())
    base::reject("a compiled program cannot have a branch or a loop but as jumps");
  if (node.is_one_of<Label, Jump>()) {
    if (!node.op().outputs.empty()) base::reject("it cannot have outputs");
    if (!node.op().inputs.empty()) verify_condition(node.tensors(), node.op().inputs);
    return;
  }
  const Shape shape = infer_shape(node);
  if (shape != node.output().shape) {
    base::reject("its output has the shape {}, but should have {}", to_string(node.output().shape),
                 to_string(shape));
  }
  for (size_t i = 0; i < node.op().outputs.size(); ++i) {
    if (node.output(i).is_constant())
      base::reject("it writes to the constant '{}'", node.output(i).name);
  }
  verify_types(node);
  verify_attributes(node);
}

}  // namespace npuforge::ir
