#include "literal_graph.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "compiler/simplify.h"
#include "graphs/execution.h"
#include "ir/printer.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"
#include "targets/reference/evaluation.h"

namespace npuforge::test {
namespace {

using Form = ir::Convolution::Form;

std::vector<float> random_floats(Random& random, int64_t count, float size) {
  std::vector<float> values(count);
  for (float& value : values) value = size * static_cast<float>(random.between(-1000, 1000)) / 1000;
  return values;
}

void expect_same_ports(const ir::Graph& before, const ir::Graph& after,
                       std::vector<Id> ir::Graph::*ports) {
  ASSERT_EQ((before.*ports).size(), (after.*ports).size());
  for (size_t i = 0; i < (before.*ports).size(); ++i) {
    const ir::Tensor& expected = before.tensors[(before.*ports)[i]];
    const ir::Tensor& actual = after.tensors[(after.*ports)[i]];
    EXPECT_EQ(actual.name, expected.name);
    EXPECT_EQ(actual.shape, expected.shape);
    EXPECT_TRUE(actual.encoding() == expected.encoding());
  }
}

void expect_close(const std::vector<float>& expected, const std::vector<float>& actual) {
  float largest = 1;
  for (const float value : expected) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(expected[i]) ? std::isnan(actual[i]) : actual[i] == expected[i]) continue;
    ASSERT_NEAR(actual[i], expected[i], 1e-4 * largest) << "element " << i;
  }
}

}  // namespace

Id LiteralGraph::input(ir::Shape shape, ir::Tensor like) {
  like.shape = std::move(shape);
  return graph_.inputs.emplace_back(tensor(std::move(like)));
}

Id LiteralGraph::tensor(ir::Tensor tensor) {
  tensor.name = "t" + std::to_string(graph_.tensors.size());
  graph_.tensors.push_back(std::move(tensor));
  return graph_.tensors.size() - 1;
}

Id LiteralGraph::constant(ir::Shape shape, const std::vector<float>& values) {
  return tensor(
      {.shape = std::move(shape), .constant = base::SharedBytes::copy_of(base::bytes_of(values))});
}

Id LiteralGraph::random_constant(const ir::Shape& shape, float size) {
  return constant(shape, random_floats(random_, ir::element_count(shape), size));
}

Id LiteralGraph::apply(ir::Operation operation, std::vector<Id> inputs, ir::Tensor like) {
  const Id id = tensor(std::move(like));
  const std::string type(ir::name_of(operation));
  graph_.operators.push_back(
      {"/layer/" + type, std::move(operation), std::move(inputs), {id}, {}, type});
  graph_.tensors[id].shape = ir::infer_shape({graph_.tensors, graph_.operators.back()});
  return id;
}

Id LiteralGraph::apply(ir::Function function, std::vector<Id> inputs, ir::Tensor like) {
  return apply(ir::Elementwise{function}, std::move(inputs), std::move(like));
}

Id LiteralGraph::clamp(Id id, float min, float max) {
  return apply(ir::Function::kClamp, {id, scalar(min), scalar(max)});
}

Id LiteralGraph::quantize(Id id, const ir::Tensor& like) {
  const int32_t lowest = numeric::lowest_8_bit(like.type);
  return apply(ir::Quantize{{{}, lowest, lowest + 255}, true}, {id}, like);
}

Id LiteralGraph::reshape(Id id, ir::Shape shape) {
  return apply(ir::Reshape{std::move(shape)}, {id});
}

Id LiteralGraph::transpose(Id id, std::vector<int32_t> order) {
  return apply(ir::Transpose{std::move(order)}, {id});
}

Id LiteralGraph::slice(Id id, int32_t axis, int32_t start, int32_t size) {
  ir::Slice part{ir::Shape(shape(id).size(), 0), shape(id)};
  part.start[axis] = start;
  part.size[axis] = size;
  return apply(part, {id});
}

Id LiteralGraph::product(Id left, Id right) {
  const auto stack = [&](Id id) {
    const ir::Shape full = shape(id);
    return reshape(id, {static_cast<int32_t>(ir::element_count({full.begin(), full.end() - 2})),
                        full[full.size() - 2], full.back()});
  };
  ir::Shape result = shape(left);
  result.back() = shape(right).back();
  return reshape(apply(ir::MatrixProduct{}, {stack(left), stack(right), scalar(0), scalar(0)}),
                 result);
}

Id LiteralGraph::spatial(ir::Operation operation, std::vector<Id> inputs) {
  inputs[0] = transpose(inputs[0], {0, 2, 3, 1});
  return transpose(apply(std::move(operation), std::move(inputs)), {0, 3, 1, 2});
}

ir::Shape LiteralGraph::weight_shape(Id image, const ConvolutionSpec& spec) const {
  const int32_t channels = shape(image)[1];
  return spec.form == Form::kDepthwise ? ir::Shape{spec.taps, spec.taps, channels, spec.outputs}
                                       : ir::Shape{spec.outputs, spec.taps, spec.taps, channels};
}

Id LiteralGraph::convolve(Id image, const ConvolutionSpec& spec, Id weights, Id bias) {
  const std::vector pad{spec.pad, spec.pad};
  return spatial(ir::Convolution{spec.form, {spec.stride, spec.stride}, {1, 1}, pad, pad},
                 {image, weights, bias, scalar(0), scalar(0)});
}

Id LiteralGraph::convolve(Id image, const ConvolutionSpec& spec) {
  const int32_t channels = spec.outputs * (spec.form == Form::kDepthwise ? shape(image)[1] : 1);
  const Id weights = random_constant(weight_shape(image, spec), 0.5F);
  return convolve(image, spec, weights, random_constant({channels}));
}

Id LiteralGraph::project(Id rows, Id weights, Id bias) {
  ir::Shape result = shape(rows);
  const auto count = static_cast<int32_t>(ir::element_count(result) / result.back());
  const Id image = reshape(rows, {1, 1, count, result.back()});
  result.back() = shape(weights)[0];
  return reshape(apply(ir::Convolution{Form::kDense, {1, 1}, {1, 1}, {0, 0}, {0, 0}},
                       {image, weights, bias, scalar(0), scalar(0)}),
                 result);
}

ir::Graph LiteralGraph::finish(std::vector<Id> outputs) const {
  ir::Graph graph = graph_;
  graph.outputs = std::move(outputs);
  return graph;
}

ir::Graph simplified(const ir::Graph& graph) {
  ir::Graph result = compiler::simplify(graph, reference::evaluate_constants);
  ir::verify(result);
  expect_same_ports(graph, result, &ir::Graph::inputs);
  expect_same_ports(graph, result, &ir::Graph::outputs);
  return result;
}

void expect_same_results(const ir::Graph& expected, const ir::Graph& actual, Random& random,
                         int steps) {
  SCOPED_TRACE(listing(expected) + "became\n" + listing(actual));
  ir::verify(expected);
  Tensors inputs = random_inputs(expected, random);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::Tensor& input = expected.tensors[expected.inputs[i]];
    if (input.type == ElementType::kFloat32) {
      const std::vector<float> values = random_floats(random, input.elements(), 4);
      inputs[i] = base::values_of<uint8_t>(base::bytes_of(values));
    } else if (input.type == ElementType::kBool) {
      for (uint8_t& byte : inputs[i]) byte &= 1;
    }
  }
  const Tensors before = run_reference(expected, inputs);
  const Tensors after = run_reference(actual, inputs);
  for (size_t i = 0; i < before.size(); ++i) {
    const ElementType type = expected.tensors[expected.outputs[i]].type;
    if (type == ElementType::kFloat32) {
      expect_close(base::values_of<float>(before[i]), base::values_of<float>(after[i]));
    } else if (numeric::is_8_bit(type)) {
      EXPECT_LE(largest_difference(before[i], after[i], type), steps);
    } else {
      EXPECT_EQ(before[i], after[i]);
    }
  }
}

std::vector<std::string> operations(const ir::Graph& graph) {
  std::vector<std::string> names;
  for (const ir::Operator& op : graph.operators) names.emplace_back(ir::name_of(op.operation));
  std::erase(names, ir::Reshape::kName);
  return names;
}

std::string listing(const ir::Graph& graph) {
  std::string text;
  for (const ir::Operator& op : graph.operators)
    text += ir::to_string(ir::Node(graph.tensors, op)) + "\n";
  return text;
}

}  // namespace npuforge::test
