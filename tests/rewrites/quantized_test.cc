// Each group between a Dequantize and a Quantize, against the float arithmetic that it stands for.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "literal_graph.h"

namespace npuforge::test {
namespace {

using enum ElementType;
using enum ir::Function;
using ::testing::Contains;
using ::testing::ElementsAre;
using Form = ir::Convolution::Form;
using Names = std::vector<std::string>;

/// Builds a Graph twice: with Dequantizes of weights, and with their float values, which the
/// reference can run.
class Groups : public LiteralGraph {
 public:
  explicit Groups(Random& random)
      : LiteralGraph(random), random_(random), type_(random.one_of({kInt8, kUint8})) {}

  /// It spans about `range`.
  ir::Tensor encoding(double range = 8) {
    const auto scale = static_cast<float>(random_.magnitude(range / 2, range * 2) / 255);
    const int32_t zero_point = numeric::lowest_8_bit(type_) + random_.between(60, 190);
    return {.type = type_, .quantization = {{scale}, {zero_point}}};
  }

  Id real_input(ir::Shape shape, const ir::Tensor& like) {
    return apply(ir::Dequantize{}, {input(std::move(shape), like)});
  }
  Id real_input(ir::Shape shape) { return real_input(std::move(shape), encoding()); }

  Id maybe_clamp(Id id) {
    return random_.chance(0.5) ? clamp(id, 0, random_.one_of({2.0F, HUGE_VALF})) : id;
  }

  /// Of either type. A negative axis gives one scale. Zero points differ by up to `spread`.
  Id weights(const ir::Shape& shape, int32_t axis, int spread = 0,
             std::array<double, 2> scales = {0.001, 0.003}) {
    ir::Tensor stored{.type = random_.one_of({kInt8, kUint8}), .shape = shape};
    stored.quantization.axis = std::max(axis, 0);
    const int32_t middle = numeric::lowest_8_bit(stored.type) + random_.between(120, 130);
    for (int32_t i = 0; i < (axis < 0 ? 1 : shape[axis]); ++i) {
      stored.quantization.scales.push_back(
          static_cast<float>(random_.magnitude(scales[0], scales[1])));
      stored.quantization.zero_points.push_back(middle + (i % 2) * spread);
    }
    stored.constant = base::SharedBytes(random_.bytes(stored.bytes()));
    const int64_t run = ir::element_count({shape.begin() + axis + 1, shape.end()});
    std::vector<float> reals;
    for (int64_t i = 0; i < stored.elements(); ++i) {
      const int64_t channel = i / run % std::ssize(stored.quantization.scales);
      const int32_t steps = numeric::value_of_byte(stored.constant.data()[i], stored.type) -
                            stored.quantization.zero_points[channel];
      reals.push_back(static_cast<float>(steps) * stored.quantization.scales[channel]);
    }
    const Id id = apply(ir::Dequantize{}, {tensor(stored)});
    reals_.emplace_back(id, base::SharedBytes::copy_of(base::bytes_of(reals)));
    return id;
  }

  /// Expects results within `steps`, and gives the operations other than Transposes.
  Names check_all(std::vector<Id> outputs, int steps = 1) {
    ir::Graph plain = finish(std::move(outputs));
    const ir::Graph joined = simplified(plain);
    for (const auto& [id, values] : reals_) plain.tensors[id].constant = values;
    std::erase_if(plain.operators,
                  [&](const auto& op) { return plain.tensors[op.outputs[0]].is_constant(); });
    expect_same_results(plain, joined, random_, steps);
    Names names = operations(joined);
    std::erase(names, "TRANSPOSE");
    return names;
  }
  Names check(Id result) { return check_all({quantize(result, encoding())}); }

 private:
  Random& random_;
  ElementType type_;
  std::vector<std::pair<Id, base::SharedBytes>> reals_;
};

void for_all_groups(const std::function<void(Groups&, Random&)>& property) {
  for_all_seeds(100, [&](Random& random) {
    Groups groups(random);
    property(groups, random);
  });
}

TEST(QuantizedGroups, ConvolutionsWithPadsBiasesAndClamps) {
  for_all_groups([](Groups& graph, Random& random) {
    const bool depthwise = random.chance(0.4);
    const ConvolutionSpec spec{depthwise ? 1 : 5, 3, random.between(1, 2), random.between(0, 1),
                               depthwise ? Form::kDepthwise : Form::kDense};
    const ir::Tensor encoding = graph.encoding();
    Id image = graph.real_input({2, 5, 6, 7}, encoding);
    if (random.chance(0.5))
      image = graph.apply(ir::Pad{{0, 0, 0, 1}, {0, 0, 1, 0}}, {image, graph.scalar(0)});
    if (random.chance(0.5)) image = graph.pair(image, encoding);
    const int32_t axis = random.chance(0.3) ? -1 : depthwise ? 2 : 0;
    const Id weights = graph.weights(graph.weight_shape(image, spec), axis);
    Id result = graph.convolve(image, spec, weights,
                               random.chance(0.5) ? graph.weights({5}, 0) : graph.scalar(0));
    if (random.chance(0.3))
      result = graph.multiply(result, graph.constant({5, 1, 1}, {1, 0.5, 2, 1.5, 0.25}));
    if (random.chance(0.3)) result = graph.add(result, graph.random_constant({5, 1, 1}));
    const ir::Tensor output = graph.encoding();
    if (random.chance(0.3)) result = graph.pair(result, output);
    EXPECT_THAT(graph.check_all({graph.quantize(graph.maybe_clamp(result), output)}),
                ElementsAre(depthwise ? "DEPTHWISE_CONV_2D" : "CONV_2D"));
  });
}

TEST(QuantizedGroups, MatrixProductsWithWeights) {
  for_all_groups([](Groups& graph, Random& random) {
    const Id rows = graph.real_input(random.one_of<ir::Shape>({{1, 9}, {3, 9}, {2, 3, 9}}));
    const Id result =
        graph.project(rows, graph.weights({4, 1, 1, 9}, 0), graph.random_constant({4}));
    EXPECT_THAT(graph.check(graph.maybe_clamp(result)), ElementsAre("FULLY_CONNECTED"));
  });
}

TEST(QuantizedGroups, ABiasAtTheEndOfInt32LeavesRoomForTheProducts) {
  for_all_groups([](Groups& graph, Random& random) {
    const ir::Tensor input = graph.encoding();
    const float scale = 1e-9F / input.scale();
    const Id weights = graph.weights({4, 1, 1, 64}, -1, 0, {scale, scale});
    const Id bias = graph.scalar(random.one_of({-1.0F, 1.0F}) * 1e-9F * 0x1p31F);
    EXPECT_THAT(graph.check(graph.project(graph.real_input({8, 64}, input), weights, bias)),
                ElementsAre("FULLY_CONNECTED"));
  });
}

TEST(QuantizedGroups, NegativeFactorsMirrorTheWeights) {
  int joined = 0;
  for_all_groups([&](Groups& graph, Random& /*random*/) {
    const Id sums = graph.project(graph.real_input({20, 2}), graph.weights({3, 1, 1, 2}, 0),
                                  graph.random_constant({3}));
    const Names names = graph.check(graph.multiply(sums, graph.constant({3}, {-5, 3, -2})));
    joined += names == Names{"FULLY_CONNECTED"} ? 1 : 0;
  });
  // In the others, a weight is more than 127 steps from its zero point.
  EXPECT_GT(joined, 70);
}

TEST(QuantizedGroups, ALoneBatchNormalizationIsADepthwiseLayer) {
  for_all_groups([](Groups& graph, Random& random) {
    const Id values = graph.real_input(random.one_of<ir::Shape>({{9, 4}, {2, 3, 5, 4}}));
    const Id scaled = graph.multiply(values, graph.constant({4}, {1.7, -0.3, 0, 1e-7}));
    EXPECT_THAT(graph.check(graph.maybe_clamp(graph.add(graph.random_constant({4}), scaled))),
                ElementsAre("DEPTHWISE_CONV_2D"));
  });
}

TEST(QuantizedGroups, BareSums) {
  for_all_groups([](Groups& graph, Random& random) {
    const ConvolutionSpec spec{3, 2, 2, 0, Form::kTransposed};
    const Id first = graph.real_input({1, 2, 3, 4});
    const Id result = random.chance(0.5)
                          ? graph.product(first, graph.real_input({1, 2, 4, 5}))
                          : graph.convolve(first, spec, graph.weights({3, 2, 2, 2}, 0),
                                           graph.random_constant({3}));
    const Names names = graph.check(graph.maybe_clamp(result));
    EXPECT_EQ(names.back(), "REQUANTIZE");
    EXPECT_EQ(std::ranges::count(names, "DEQUANTIZE"), 0);
  });
}

TEST(QuantizedGroups, LayersThatCannotBeJoinedStayRight) {
  for_all_groups([](Groups& graph, Random& random) {
    const int flaw = random.between(0, 4);
    const Id image = graph.real_input({1, 64, 2, 2});
    const ir::Shape shape{4, 1, 1, 64};
    const Id weights = flaw == 0 ? graph.random_constant(shape, 0.1F)
                                 : graph.weights(shape, flaw == 1 ? 3 : 0, flaw == 2 ? 100 : 0);
    const Id result = graph.convolve(image, {4}, weights, graph.scalar(flaw == 3 ? 1e9F : 0));
    std::vector outputs{graph.quantize(result, graph.encoding())};
    if (flaw == 4) outputs.push_back(result);
    EXPECT_THAT(graph.check_all(outputs), ElementsAre("DEQUANTIZE", "CONVOLUTION", "QUANTIZE"));
  });
}

TEST(QuantizedGroups, PairsOfOperands) {
  for_all_groups([](Groups& graph, Random& random) {
    const Id first = graph.real_input({2, 3, 8});
    const ir::Shape shape = random.one_of<ir::Shape>({{2, 3, 8}, {8}, {2, 1, 8}});
    const Id second = random.chance(0.7) ? graph.real_input(shape) : graph.weights(shape, -1);
    const bool adds = random.chance(0.4);
    const Id result =
        adds ? graph.add(first, second)
             : graph.apply(random.one_of({kSubtract, kMultiply, kLeakyRelu}), {first, second});
    EXPECT_THAT(graph.check(graph.maybe_clamp(result)), ElementsAre(adds ? "ADD" : "COMBINE"));
  });
}

TEST(QuantizedGroups, MovesWorkOnStoredValues) {
  for_all_groups([](Groups& graph, Random& random) {
    const ir::Tensor encoding = graph.encoding();
    Id id = graph.real_input({1, 4, 5, 6}, encoding);
    const auto then = [&](Id next) { id = random.chance(0.5) ? graph.pair(next, encoding) : next; };
    then(graph.spatial(ir::Pool2d{false, {2, 2}}, {id}));
    then(graph.apply(ir::Pad{{0, 1, 0, 0}, {0, 0, 1, 0}}, {id, graph.scalar(0)}));
    then(graph.spatial(ir::Interpolate{.size = {10, 10}}, {id}));
    then(graph.apply(ir::Concatenate{1}, {graph.slice(id, 1, 1, 2), id}));
    EXPECT_THAT(graph.check_all({graph.quantize(id, encoding)}, 0),
                ElementsAre("POOL_2D", "PAD", "INTERPOLATE", "SLICE", "CONCATENATION"));
  });
}

TEST(QuantizedGroups, AConcatenationRequantisesOnlyThePartsThatDiffer) {
  for_all_groups([](Groups& graph, Random& /*random*/) {
    const ir::Tensor output = graph.encoding();
    const Id same = graph.real_input({2, 30}, output);
    const Id other = graph.real_input({2, 30});
    const Id joined = graph.apply(ir::Concatenate{1}, {same, other, graph.add(same, other)});
    EXPECT_THAT(graph.check_all({graph.quantize(joined, output)}),
                ::testing::UnorderedElementsAre("QUANTIZE", "ADD", "CONCATENATION"));
  });
}

TEST(QuantizedGroups, AnyChainOfFunctionsOfOneValueIsOneExactTable) {
  for_all_groups([](Groups& graph, Random& random) {
    std::vector made{graph.real_input({4, 256})};
    made.push_back(graph.apply(kLogistic, {made[0]}));
    for (int count = random.between(0, 6); count > 0; --count) {
      const Id last = made.back();
      const Id earlier = made[random.between(0, static_cast<int>(made.size()) - 1)];
      made.push_back(random.one_of({graph.pair(last, graph.encoding()), graph.add(last, earlier),
                                    graph.apply(kMaximum, {last, earlier}),
                                    graph.multiply(last, graph.weights({1}, -1)),
                                    graph.apply(kTanh, {last}), graph.clamp(last, -1, 2)}));
    }
    const Id result = graph.multiply(made[0], graph.pair(made.back(), graph.encoding(2)));
    EXPECT_THAT(graph.check_all({graph.quantize(result, graph.encoding())}, 0), ElementsAre("MAP"));
  });
}

TEST(QuantizedGroups, Averages) {
  for_all_groups([](Groups& graph, Random& random) {
    const ir::Tensor input = graph.encoding();
    const Id image = graph.real_input({1, 3, 4, 4}, input);
    const auto pool = [&](int32_t size, int32_t pad) {
      return graph.spatial(ir::AveragePool2d{{size, size}, {.pad_before = {pad, pad}}}, {image});
    };
    const Id bilinear = graph.spatial(
        ir::Interpolate{ir::Interpolate::Method::kBilinear, {8, 8}, false, random.chance(0.5)},
        {image});
    EXPECT_THAT(graph.check(graph.apply(ir::Mean{{2, 3}, random.chance(0.5)}, {image})),
                ElementsAre("MEAN"));
    EXPECT_THAT(graph.check(pool(4, 0)), ElementsAre("MEAN"));
    EXPECT_THAT(graph.check(pool(2, 0)), ElementsAre("DEPTHWISE_CONV_2D"));
    EXPECT_THAT(graph.check_all({graph.quantize(pool(3, 1), input)}),
                ElementsAre("AVERAGE_POOL_2D"));
    EXPECT_THAT(graph.check(pool(3, 1)), Contains("AVERAGE_POOL_2D"));
    EXPECT_THAT(graph.check_all({graph.quantize(bilinear, input)}), ElementsAre("INTERPOLATE"));
    EXPECT_THAT(graph.check(bilinear), Contains("INTERPOLATE"));
  });
}

TEST(QuantizedGroups, SoftmaxIsJoinedUnlessItsResultHasFinerSteps) {
  for_all_groups([](Groups& graph, Random& /*random*/) {
    const Id shares = graph.apply(ir::Softmax{}, {graph.real_input({6, 7})});
    ir::Tensor output = graph.encoding();
    const auto with_steps = [&](float steps) {
      output.quantization = {{1 / steps}, {numeric::lowest_8_bit(output.type)}};
      return graph.check_all({graph.quantize(shares, output)});
    };
    EXPECT_THAT(with_steps(256), ElementsAre("SOFTMAX"));
    EXPECT_THAT(with_steps(255), ElementsAre("SOFTMAX", "QUANTIZE"));
    EXPECT_THAT(with_steps(1000), ElementsAre("DEQUANTIZE", "SOFTMAX", "QUANTIZE"));
  });
}

}  // namespace
}  // namespace npuforge::test
