#include "graphs/graph_builder.h"

#include <cmath>

#include "base/arithmetic.h"
#include "formats/tflite/litert_arithmetic.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"

namespace npuforge::test {
namespace {

template <typename Kind>
void fill_in_arithmetic(const ir::Node& node, tflite::RealRange activation, Kind& kind) {
  if constexpr (requires { kind.epilogue; }) {
    const ir::Tensor& input = node.input();
    const ir::Tensor& output = node.output();
    if (!numeric::is_8_bit(output.type)) return;
    std::vector<numeric::Rescale> rescales;
    if constexpr (std::is_same_v<Kind, ir::Add>) {
      const ir::Combine sum =
          ir::at_common_scale(input, node.input(1), output, ir::Combine::Rule::kSum, activation);
      kind = {sum.headroom_bits, sum.input_rescales};
      rescales = sum.epilogue.rescales;
    } else if (node.as<ir::Combine>()) {
      rescales = kind.epilogue.rescales;
    } else if (node.as<ir::Mean>()) {
      rescales = {ir::mean_rescale(input, output, input.elements() / output.elements())};
    } else if (node.as<ir::Quantize>() && input.type != ElementType::kFloat32) {
      rescales = {ir::input_to_output(input, output)};
    } else if (node.is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected>()) {
      rescales = ir::weighted_rescales(
          input, node.input(1), output,
          node.as<ir::FullyConnected>() ? tflite::rounding_in_float64 : tflite::rounding_twice);
    }
    kind.epilogue = ir::epilogue_for(output, std::move(rescales), activation);
  }
}

}  // namespace

ir::Sliding sliding_over(const ir::Shape& image, const LayerSpec& spec) {
  ir::Sliding sliding{spec.stride, spec.dilation};
  for (size_t axis = 0; spec.same && axis < 2; ++axis) {
    const int size = image[axis + 1];
    const int needed = (base::ceil_div(size, spec.stride[axis]) - 1) * spec.stride[axis] +
                       (spec.kernel[axis] - 1) * spec.dilation[axis] + 1;
    sliding.pad_before[axis] = std::max(needed - size, 0) / 2;
    sliding.pad_after[axis] = std::max(needed - size, 0) - sliding.pad_before[axis];
  }
  return sliding;
}

ir::Tensor GraphBuilder::quantized(ir::Shape shape, double scale) {
  const int zero_point = random_.chance(0.1) ? random_.one_of({0, 255}) : random_.between(60, 190);
  return {
      .type = type_,
      .shape = std::move(shape),
      .quantization = {{static_cast<float>(scale)}, {zero_point + numeric::lowest_8_bit(type_)}}};
}

ir::TensorId GraphBuilder::tensor(ir::Tensor tensor) {
  tensor.name = "t" + std::to_string(graph_.tensors.size());
  graph_.tensors.push_back(std::move(tensor));
  return graph_.tensors.size() - 1;
}

ir::TensorId GraphBuilder::input(ir::Shape shape) {
  return graph_.inputs.emplace_back(
      tensor(quantized(std::move(shape), random_.magnitude(0.01, 0.1))));
}

ir::TensorId GraphBuilder::append(ir::Operation operation, std::vector<ir::TensorId> inputs,
                                  ir::Tensor output, tflite::RealRange activation) {
  const ir::TensorId id = tensor(std::move(output));
  ir::Operator op{graph_.tensors[id].name, std::move(operation), std::move(inputs), {id}};
  const ir::Node node(graph_.tensors, op);
  graph_.tensors[id].shape = ir::infer_shape(node);
  std::visit([&](auto& kind) { fill_in_arithmetic(node, activation, kind); }, op.operation);
  graph_.operators.push_back(std::move(op));
  return id;
}

ir::TensorId GraphBuilder::weighted(ir::Operation operation, ir::TensorId input, ir::Shape weights,
                                    int channels, const LayerSpec& spec) {
  // Sums of n products of two uniform bytes spread over about 5500 * sqrt(n).
  const double terms = static_cast<double>(ir::element_count(weights)) / channels;
  const double spread = 5500 * std::sqrt(std::max(terms * (1 - spec.sparsity), 1.0));
  ir::Tensor filter = quantized(std::move(weights), random_.magnitude(30, 90) / spread);
  std::vector<uint8_t> values = random_.bytes(filter.bytes());
  for (uint8_t& value : values) {
    if (random_.chance(spec.sparsity)) value = static_cast<uint8_t>(filter.zero_point());
  }
  filter.constant = base::SharedBytes(std::move(values));

  std::vector<int32_t> biases(channels);
  for (int32_t& bias : biases) bias = random_.between(-5000, 5000);
  const ir::Tensor bias{.type = ElementType::kInt32,
                        .shape = {channels},
                        .constant = base::SharedBytes::copy_of(base::bytes_of(biases))};
  const ir::Tensor output = quantized({}, (*this)[input].scale() * random_.magnitude(1, 2));
  return append(std::move(operation), {input, tensor(filter), tensor(bias)}, output,
                spec.activation);
}

ir::TensorId GraphBuilder::convolution(ir::TensorId image, const LayerSpec& spec) {
  const ir::Sliding sliding = sliding_over((*this)[image].shape, spec);
  const int depth = (*this)[image].shape[3];
  const auto [rows, columns] = spec.kernel;
  if (!spec.depthwise) {
    return weighted(ir::Conv2d{sliding}, image, {spec.outputs, rows, columns, depth}, spec.outputs,
                    spec);
  }
  const int channels = depth * spec.outputs;
  return weighted(ir::DepthwiseConv2d{sliding}, image, {1, rows, columns, channels}, channels,
                  spec);
}

ir::TensorId GraphBuilder::fully_connected(ir::TensorId values, int inputs, int outputs) {
  return weighted(ir::FullyConnected{}, values, {outputs, inputs}, outputs, {});
}

ir::TensorId GraphBuilder::add(ir::TensorId first, ir::TensorId second,
                               tflite::RealRange activation) {
  const double scale = std::max((*this)[first].scale(), (*this)[second].scale());
  return append(ir::Add{}, {first, second}, quantized({}, scale * random_.magnitude(0.8, 2)),
                activation);
}

ir::TensorId GraphBuilder::apply(ir::Operation operation, ir::TensorId input) {
  return append(std::move(operation), {input}, (*this)[input]);
}

ir::Graph GraphBuilder::finish(std::vector<ir::TensorId> outputs) {
  graph_.outputs = std::move(outputs);
  ir::verify(graph_);
  return std::move(graph_);
}

}  // namespace npuforge::test
