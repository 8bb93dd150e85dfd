#include "networks.h"

#include <algorithm>
#include <cmath>

#include "ir/weighted_layer.h"

namespace npuforge::vivante {

using test::LayerSpec;
using test::Random;

ElementType random_type(Random& random) {
  return random.one_of({ElementType::kUint8, ElementType::kInt8});
}

LayerSpec random_layer(Random& random, const ir::Shape& image) {
  LayerSpec spec{.same = random.chance(0.7),
                 .depthwise = random.chance(0.4),
                 .sparsity = random.one_of({0.0, 0.0, 0.5, 0.9, 1.0}),
                 .activation = random.chance(0.3) ? test::kRelu : tflite::RealRange{}};
  spec.outputs =
      spec.depthwise ? random.one_of({1, 1, 2, 3}) : random.between(1, random.one_of({9, 40, 200}));
  for (size_t axis = 0; axis < 2; ++axis) {
    const bool like_rows = axis == 1 && random.chance(0.7);
    spec.kernel[axis] =
        like_rows ? spec.kernel[0] : random.one_of({1, 1, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9});
    spec.stride[axis] = like_rows ? spec.stride[0] : random.one_of({1, 1, 1, 2, 2, 2, 3, 4});
    if (spec.kernel[axis] <= 3 && random.chance(0.15)) spec.dilation[axis] = random.between(2, 4);
    spec.same |= (spec.kernel[axis] - 1) * spec.dilation[axis] >= image[axis + 1];
  }
  return spec;
}

ir::Shape random_image(Random& random) {
  const auto side = [&] { return random.between(1, random.one_of({4, 9, 20, 20, 70})); };
  return {1, side(), side(), random.between(1, random.one_of({1, 4, 20}))};
}

ir::Tensor table_of(const std::function<double(double)>& function, const ir::Tensor& input,
                    const ir::Tensor& output) {
  std::vector<uint8_t> table;
  for (int byte = 0; byte < 256; ++byte) {
    const int steps = numeric::value_of_byte(byte, input.type) - input.zero_point();
    const double result = std::round(function(double{input.scale()} * steps) / output.scale());
    table.push_back(static_cast<int>(std::clamp<double>(result + output.zero_point(),
                                                        numeric::lowest_8_bit(output.type),
                                                        numeric::highest_8_bit(output.type))));
  }
  return {"table", output.type, {256}, {}, base::SharedBytes(std::move(table))};
}

ir::Graph with_channel_scales(ir::Graph graph, double spread, Random& random) {
  for (ir::Operator& op : graph.operators) {
    const ir::Node node(graph.tensors, op);
    const auto layer = ir::WeightedLayer::of(node);
    if (!layer) continue;
    ir::Quantization& weights = graph.tensors[op.inputs[1]].quantization;
    weights.axis = layer->depthwise ? 3 : 0;
    weights.scales.resize(layer->output_channels, float{weights.scales[0]});
    weights.zero_points.resize(layer->output_channels, int32_t{weights.zero_points[0]});
    std::vector<int32_t> biases = ir::biases_of(node, *layer);
    for (size_t channel = 0; channel < biases.size(); ++channel) {
      float& scale = weights.scales[channel];
      scale *= static_cast<float>(random.magnitude(2 / spread, 2));
      if (!random.chance(0.05)) continue;
      scale = static_cast<float>(random.magnitude(1e-12, 1e-6));
      biases[channel] = random.between(-1'000'000'000, 1'000'000'000);
    }
    graph.tensors[op.inputs[2]].constant = base::SharedBytes::copy_of(base::bytes_of(biases));
    const auto set_rescales = [&](auto& kind) {
      if constexpr (requires { kind.epilogue; }) {
        kind.epilogue.rescales =
            ir::weighted_rescales(node.input(), node.input(1), node.output(), ir::rounding_twice);
      }
    };
    std::visit(set_rescales, op.operation);
  }
  return graph;
}

ir::TensorId Network::function(ir::TensorId input, const std::function<double(double)>& function) {
  const ir::Tensor from = (*this)[input];
  const int lowest = numeric::lowest_8_bit(from.type);
  double least = 0;
  double most = from.scale();
  for (int value = lowest; value < lowest + 256; ++value) {
    const double result = function(double{from.scale()} * (value - from.zero_point()));
    least = std::min(least, result);
    most = std::max(most, result);
  }
  const double scale = (most - least) / 255;
  ir::Tensor to = from;
  to.quantization = {{static_cast<float>(scale)}, {lowest - static_cast<int>(least / scale)}};
  return append(ir::Map{}, {input, tensor(table_of(function, from, to))}, to);
}

ir::TensorId Network::activation(ir::TensorId input) {
  // Whatever its scale, the input spans as much as it does in real models.
  const double gain = draw_.magnitude(0.02, 0.06) / (*this)[input].scale();
  const int kind = draw_.between(0, 6);
  if (kind == 6) {
    ir::Tensor output = (*this)[input];
    output.quantization.scales[0] *= static_cast<float>(draw_.magnitude(0.7, 2));
    return append(ir::Quantize{}, {input}, output);
  }
  return function(input, [=](double value) {
    const double x = value * gain;
    const std::array results{
        1 / (1 + std::exp(-x)), std::tanh(x),           std::abs(x),
        std::max(x, x / 10),    x / (1 + std::exp(-x)), x * std::clamp(x + 3, 0.0, 6.0) / 6};
    return results[kind] / gain;
  });
}

ir::TensorId Network::subtract(ir::TensorId first, ir::TensorId second) {
  ir::Tensor output = (*this)[first];
  output.quantization.scales[0] += (*this)[second].scale();
  return append(ir::at_common_scale((*this)[first], (*this)[second], output,
                                    ir::Combine::Rule::kDifference, {}),
                {first, second}, output);
}

ir::TensorId Network::max_pool(ir::TensorId image) {
  const ir::Shape shape = (*this)[image].shape;
  const int size = draw_.one_of({2, 2, 3, 3, 5, 9});
  const int stride = draw_.between(1, 2);
  const LayerSpec spec{.kernel = {size, size},
                       .stride = {stride, stride},
                       .same = size > std::min(shape[1], shape[2]) || draw_.chance(0.5)};
  return apply(ir::Pool2d{false, spec.kernel, test::sliding_over(shape, spec)}, image);
}

ir::TensorId Network::average_pool(ir::TensorId image) {
  const ir::Shape shape = (*this)[image].shape;
  if (draw_.chance(0.15)) return apply(ir::Mean{{1, 2}, true}, image);
  if (draw_.chance(0.15)) return apply(ir::AveragePool2d{{shape[1], shape[2]}}, image);
  const int stride = draw_.between(1, 3);
  return apply(ir::AveragePool2d{{draw_.between(1, std::min(shape[1], 4)),
                                  draw_.between(1, std::min(shape[2], 4))},
                                 {.stride = {stride, stride}}},
               image);
}

ir::TensorId Network::concatenate(const std::vector<ir::TensorId>& parts, int axis) {
  return append(ir::Concatenate{axis}, parts, (*this)[parts[0]]);
}

ir::TensorId Network::channels(ir::TensorId image, int first, int count) {
  ir::Shape size = (*this)[image].shape;
  size[3] = count;
  return apply(ir::Slice{{0, 0, 0, first}, size}, image);
}

ir::TensorId Network::random_operator(ir::TensorId image) {
  const ir::Shape shape = (*this)[image].shape;
  const int stride = draw_.one_of({1, 1, 2});
  const int size = draw_.one_of({3, 9});
  const auto twin = [&] { return convolution(image, {.outputs = shape[3]}); };
  switch (draw_.between(0, 12)) {
    case 0:
      return activation(image);
    case 1:
      return max_pool(image);
    case 2:
      return average_pool(image);
    case 3:
      return subtract(image, twin());
    case 4:
      return add(twin(), image);
    case 5:
      return concatenate({image, twin(), image}, draw_.one_of({1, 3, 3}));
    case 6:
      return channels(image, shape[3] / 3, std::max(shape[3] / 2, 1));
    case 7:
      return apply(ir::Slice{{0, shape[1] / 2, 0, 0}, {1, (shape[1] + 1) / 2, shape[2], shape[3]}},
                   image);
    case 8:
      return apply(ir::Pad{{0, 1, 0, 0}, {0, 0, 1, draw_.between(0, 1)}}, image);
    case 9:
    case 10:
      return convolution(image, {.outputs = draw_.one_of({1, 1, 1, 2}),
                                 .kernel = {size, size},
                                 .stride = {stride, stride},
                                 .depthwise = true});
    default:
      return convolution(image,
                         {.outputs = draw_.between(1, 90),
                          .kernel = {stride + 1, stride + 1},
                          .stride = {stride, stride},
                          .activation = draw_.chance(0.5) ? test::kRelu : tflite::RealRange{}});
  }
}

ir::Graph Network::random_graph() {
  const ir::TensorId image = input({1, draw_.between(1, 10), draw_.between(1, 10), 3});
  std::vector<ir::TensorId> made{convolution(image, {.outputs = draw_.between(2, 70)})};
  std::vector<ir::TensorId> outputs;
  for (int count = draw_.between(2, 7); count > 0; --count) {
    ir::TensorId source = made.back();
    if (made.size() > 1 && draw_.chance(0.2)) {
      outputs.push_back(source);
      source = made[draw_.between(0, std::ssize(made) - 2)];
    }
    made.push_back(random_operator(source));
  }
  outputs.push_back(made.back());
  return finish(outputs);
}

}  // namespace npuforge::vivante
