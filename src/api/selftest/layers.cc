#include "api/selftest/layers.h"

#include <cmath>

#include "api/selftest/programs.h"
#include "base/error.h"
#include "compiler/compiler.h"
#include "ir/rescales.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"

namespace npuforge::selftest {
namespace {

constexpr float kScale = 0.06F;
/// Of a sum of one product of noise, in steps, over that of a result.
constexpr float kSpread = 100;

}  // namespace

ir::Tensor Layers::quantized(float scale, int32_t zero_point, ir::Shape shape) const {
  return {.type = type_, .shape = std::move(shape), .quantization = {{scale}, {zero_point}}};
}

Layers::Id Layers::add_tensor(ir::Tensor tensor) {
  tensor.name = fmt::format("t{}", graph_.tensors.size());
  graph_.tensors.push_back(std::move(tensor));
  return graph_.tensors.size() - 1;
}

Layers::Id Layers::add_constant(ir::Tensor tensor, const Values& values) {
  tensor.constant = base::SharedBytes(stored(values, tensor.type));
  return add_tensor(std::move(tensor));
}

Layers::Id Layers::add_input(ir::Tensor tensor, Values values) {
  inputs_.push_back(std::move(values));
  return graph_.inputs.emplace_back(add_tensor(std::move(tensor)));
}

Layers::Id Layers::append(ir::Operation operation, std::vector<Id> inputs, ir::Tensor output) {
  const Id id = add_tensor(std::move(output));
  graph_.operators.push_back(
      {graph_.tensors[id].name, std::move(operation), std::move(inputs), {id}});
  graph_.tensors[id].shape = ir::infer_shape({graph_.tensors, graph_.operators.back()});
  return id;
}

Values Layers::bytes_of_noise(int64_t count) const {
  return noise(count, middle() - 127, middle() + 127, graph_.tensors.size());
}

Layers::Id Layers::image(int32_t rows, int32_t columns, int32_t channels) {
  ir::Tensor tensor = quantized(kScale, middle() - 5, {1, rows, columns, channels});
  Values values = bytes_of_noise(tensor.elements());
  return add_input(std::move(tensor), std::move(values));
}

Layers::Id Layers::convolve(Id input, const LayerShape& shape) {
  const ir::Tensor from = graph_.tensors[input];
  const int32_t depth = shape.depthwise ? 1 : from.shape[3];
  const int32_t outputs = shape.depthwise ? from.shape[3] : shape.outputs;
  const ir::Tensor weights = quantized(
      1 / (kSpread * std::sqrt(static_cast<float>(shape.taps * shape.taps * depth))), middle(),
      shape.depthwise ? ir::Shape{1, shape.taps, shape.taps, outputs}
                      : ir::Shape{outputs, shape.taps, shape.taps, depth});
  const ir::Tensor output = quantized(from.scale() * 0.7F, middle() + 3);

  const int32_t border = shape.taps / 2 * shape.dilation;
  const ir::Sliding sliding{{shape.stride, shape.stride},
                            {shape.dilation, shape.dilation},
                            {border, border},
                            {border, border}};
  const ir::Epilogue epilogue =
      ir::epilogue_for(output, ir::weighted_rescales(from, weights, output, ir::rounding_twice),
                       shape.clamps ? ir::RealRange{0, 4} : ir::RealRange{});
  const Id filter = add_constant(weights, bytes_of_noise(weights.elements()));
  const Id biases = add_constant({.type = ElementType::kInt32, .shape = {outputs}},
                                 noise(outputs, -2000, 2000, filter));
  return append(shape.depthwise ? ir::Operation(ir::DepthwiseConv2d{sliding, epilogue})
                                : ir::Operation(ir::Conv2d{sliding, epilogue}),
                {input, filter, biases}, output);
}

Layers::Id Layers::add(Id first, Id second) {
  const ir::Tensor output = quantized(graph_.tensors[first].scale() * 1.3F, middle());
  const ir::Combine sum = ir::at_common_scale(graph_.tensors[first], graph_.tensors[second], output,
                                              ir::Combine::Rule::kSum, {});
  return append(ir::Add{sum.headroom_bits, sum.input_rescales, sum.epilogue}, {first, second},
                output);
}

Layers::Id Layers::subtract(Id first, Id second) {
  const ir::Tensor output = quantized(graph_.tensors[first].scale() * 1.3F, middle());
  return append(ir::at_common_scale(graph_.tensors[first], graph_.tensors[second], output,
                                    ir::Combine::Rule::kDifference, {}),
                {first, second}, output);
}

Layers::Id Layers::multiply(Id first, Id second) {
  const ir::Tensor output =
      quantized(graph_.tensors[first].scale() * graph_.tensors[second].scale() * kSpread, middle());
  return append(
      ir::Combine{.rule = ir::Combine::Rule::kProduct,
                  .epilogue = ir::epilogue_for(output, {ir::rounding_twice(1 / kSpread)})},
      {first, second}, output);
}

Layers::Id Layers::pad(Id input, const ir::Shape& before, const ir::Shape& after) {
  return append(ir::Pad{before, after}, {input}, graph_.tensors[input]);
}

Layers::Id Layers::max_pool(Id input, int32_t size, int32_t stride) {
  return append(ir::Pool2d{.size = {size, size}, .sliding = {{stride, stride}}}, {input},
                graph_.tensors[input]);
}

Layers::Id Layers::mean(Id input) {
  const ir::Tensor from = graph_.tensors[input];
  const ir::Tensor output = quantized(from.scale() / 4, middle());
  const numeric::Rescale rescale =
      ir::mean_rescale(from, output, from.elements() / from.shape.back());
  return append(ir::Mean{{1, 2}, true, ir::epilogue_for(output, {rescale})}, {input}, output);
}

Layers::Id Layers::join(Id first, Id second) {
  return append(ir::Concatenate{3}, {first, second}, graph_.tensors[first]);
}

Layers::Id Layers::look_up(Id input) {
  const Values table = each(ramp(0, 256), [&](double byte) {
    const double x = numeric::value_of_byte(static_cast<uint8_t>(byte), type_) - middle();
    return middle() + std::round(160 * x / (40 + std::abs(x)));
  });
  const Id entries = add_constant({.type = type_, .shape = {256}}, table);
  return append(ir::Map{}, {input, entries}, quantized(kScale, middle()));
}

Layers::Id Layers::scaled_sums(const Values& biases, float factor) {
  // Each kernel has a 1 for the first channel, and a 0 for the second, which makes it a usual job.
  Values pixels;
  for (const double x : ramp(kSweepFirst, kSweep)) pixels.insert(pixels.end(), 2, x + middle());
  Values ones;
  for (size_t i = 0; i < 2 * biases.size(); ++i) ones.push_back(middle() + (i % 2 == 0 ? 1 : 0));

  const auto channels = static_cast<int32_t>(biases.size());
  const ir::Tensor output = quantized(1, middle());
  return append(ir::Conv2d{{}, ir::epilogue_for(output, {ir::rounding_twice(factor)})},
                {add_input(quantized(1, middle(), {1, kSweep / 16, 16, 2}), pixels),
                 add_constant(quantized(factor, middle(), {channels, 1, 1, 2}), ones),
                 add_constant({.type = ElementType::kInt32, .shape = {channels}}, biases)},
                output);
}

Values Layers::run(Id output, std::string_view target, compiler::Backend& backend,
                   const Bench& bench) && {
  graph_.outputs = {output};
  ir::verify(graph_);
  const runtime::Program program = compiler::compile(graph_, std::string(target), &backend);
  for (const runtime::SourceOperator& op : program.operators) {
    if (!op.on_npu) base::fail("its {} would run on the CPU: {}", op.type, op.reason);
  }
  return run_program(program, inputs_, bench);
}

}  // namespace npuforge::selftest
