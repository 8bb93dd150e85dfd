#pragma once

#include <cmath>

#include "compiler/fusion.h"
#include "graphs/execution.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"
#include "numeric/values.h"
#include "runtime/faults.h"
#include "support/testing.h"

namespace npuforge::compiler {

using enum ElementType;
using ir::TensorId;
using Values = std::vector<double>;

inline std::vector<uint8_t> stored(ElementType type, const Values& values) {
  std::vector<uint8_t> bytes(values.size() * size_of(type));
  numeric::store_values(type, values.data(), values.size(), bytes.data());
  return bytes;
}

/// Graphs in TOSA's terms.
class Builder {
 public:
  explicit Builder(test::Random& source) : random(source) {}

  TensorId input(ElementType type, ir::Shape shape) {
    return graph.inputs.emplace_back(tensor({"", type, std::move(shape)}));
  }

  TensorId constant(ElementType type, const Values& values, ir::Shape shape = {}) {
    if (shape.empty()) shape = {static_cast<int32_t>(values.size())};
    return tensor({"", type, shape, {}, base::SharedBytes(stored(type, values))});
  }

  TensorId apply(ir::Operation operation, std::vector<TensorId> inputs, ElementType type) {
    const TensorId output = tensor({"", type});
    graph.operators.push_back({"", std::move(operation), std::move(inputs), {output}});
    graph.tensors[output].shape = ir::infer_shape({graph.tensors, graph.operators.back()});
    return output;
  }

  Values integers(size_t count, int most) {
    Values values(count);
    for (double& value : values) value = random.between(-most, most);
    return values;
  }

  /// Keeps the shape of an image of kChannels channels.
  TensorId convolution(TensorId image, int zero_point, const Values& biases) {
    const ElementType type = graph.tensors[image].type;
    const bool depthwise = random.chance(0.4);
    const int32_t side = random.one_of({1, 3});
    const ir::Shape shape = depthwise ? ir::Shape{side, side, kChannels, 1}
                                      : ir::Shape{kChannels, side, side, kChannels};
    const ElementType sum_type = type == kInt8 ? kInt32 : type;
    const int32_t before = random.between(0, side - 1);
    return apply(ir::Convolution{depthwise ? ir::Convolution::Form::kDepthwise
                                           : ir::Convolution::Form::kDense,
                                 {1, 1},
                                 {1, 1},
                                 {before, side / 2},
                                 {side - 1 - before, side / 2}},
                 {image, constant(type, integers(ir::element_count(shape), 127), shape),
                  constant(sum_type, biases), constant(type, {1.0 * zero_point}),
                  constant(type, integers(1, type == kInt8 ? 20 : 0))},
                 sum_type);
  }

  TensorId rescale(TensorId x, const Values& factors, ElementType type, int zero_point) {
    const bool narrow = random.chance(0.2);
    const int bits = narrow ? 15 : 31;
    Values multipliers;
    Values shifts;
    for (const double factor : factors) {
      int exponent = 0;
      multipliers.push_back(std::floor(std::ldexp(std::frexp(factor, &exponent), bits)));
      shifts.push_back(bits - exponent);
    }
    const ElementType from = graph.tensors[x].type;
    const bool twice = !narrow && random.chance(0.5);
    return apply(
        ir::Rescale{twice ? ir::Rescale::Rounding::kDouble : ir::Rescale::Rounding::kSingle},
        {x, constant(narrow ? kInt16 : kInt32, multipliers), constant(kInt8, shifts),
         constant(from, {from == kInt8 ? 1.0 * zero_point : 0}),
         constant(type, {type == kInt8 ? 1.0 * zero_point : 0})},
        type);
  }

  TensorId clamp(TensorId x, double min, double max, bool ignore_nan = false) {
    const ElementType type = graph.tensors[x].type;
    return apply(ir::Elementwise{ir::Function::kClamp, ignore_nan},
                 {x, constant(type, {min}), constant(type, {max})}, type);
  }

  /// An operand of an addition, in one step or two.
  TensorId term(TensorId x, int zero_point, int bits) {
    const double factor = random.magnitude(0.1, 1);
    if (random.chance(0.5)) return rescale(x, {std::ldexp(factor, bits)}, kInt32, zero_point);
    return rescale(rescale(x, {std::ldexp(1, bits)}, kInt32, zero_point), {factor}, kInt32, 0);
  }

  ir::Graph finish(std::vector<TensorId> outputs) {
    graph.outputs = std::move(outputs);
    ir::verify(graph);
    return graph;
  }

  TensorId tensor(ir::Tensor value) {
    graph.tensors.push_back(std::move(value));
    return graph.tensors.size() - 1;
  }

  static constexpr int32_t kChannels = 3;
  test::Random& random;
  ir::Graph graph;
};

/// Checks that fusing, and the tuned kernels, change nothing. False if the run faults.
inline bool runs_alike(const ir::Graph& graph, const test::Tensors& inputs) {
  const ir::Graph fused = fuse(graph);
  ir::verify(fused);
  const auto outcome = [](const auto& run) -> test::Tensors {
    try {
      return run();
    } catch (const runtime::Fault&) {
      return {};
    }
  };
  const test::Tensors expected = outcome([&] { return test::run_reference(graph, inputs); });
  EXPECT_EQ(outcome([&] { return test::run_reference(fused, inputs); }), expected);
  EXPECT_EQ(
      outcome([&] { return test::run_program(compile(fused, "cpu", nullptr), nullptr, inputs); }),
      expected);
  return !expected.empty();
}

}  // namespace npuforge::compiler
