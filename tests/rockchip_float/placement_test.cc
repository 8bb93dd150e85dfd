#include <cmath>

#include "float_graph.h"
#include "support/testing.h"

namespace npuforge::test {
namespace {

using enum ir::Function;
using ir::TensorId;
using testing::HasSubstr;

/// Why what `build` puts behind a layer is on the CPU. The result must be right all the same.
std::string reason_for(const std::function<TensorId(FloatGraph&, TensorId)>& build) {
  Random random(0);
  FloatGraph graph(random);
  const TensorId image = graph.convolution(graph.input({1, 4, 4, 8}), {});
  const runtime::Program program = graph.compile({build(graph, image)});
  EXPECT_TRUE(program.operators.front().on_npu);
  graph.expect_like_reference(program, 8);
  return program.operators.back().reason;
}

auto times_weights(float weight) {
  return [=](FloatGraph& graph, TensorId image) {
    return graph.product(graph.apply(ir::Reshape{{1, 16, 8}}, {image}),
                         graph.constant_of({1, 8, 1}, {0, 0, weight, 0, 0, 0, 0, 0}));
  };
}

TEST(RockchipFloatPlacement, WeightsOutsideFloat16StayOnTheCpu) {
  EXPECT_THAT(reason_for(times_weights(-70000)), HasSubstr("6.1e-5 to 65504 (here: 70000)"));
  EXPECT_THAT(reason_for(times_weights(1e-6)), HasSubstr("(here: 1e-06)"));
  EXPECT_EQ(reason_for(times_weights(1000)), "");
}

TEST(RockchipFloatPlacement, MasksStayInFloat32) {
  const std::vector<float> mask{0, -3.4e38, 0, 0, -3.4e38, 0, 0, 0};
  EXPECT_THAT(reason_for([&](FloatGraph& graph, TensorId scores) {
                return graph.apply(ir::Add{}, {scores, graph.constant_of({8}, mask)});
              }),
              HasSubstr("FP16's range"));
  EXPECT_THAT(reason_for([&](FloatGraph& graph, TensorId scores) {
                return graph.apply(ir::Add{}, {scores, graph.input_of({8}, mask)});
              }),
              HasSubstr("broadcast"));
}

TEST(RockchipFloatPlacement, EpsilonsStayInFloat32) {
  const auto plus = [](float addend) {
    return [=](FloatGraph& graph, TensorId image) {
      return graph.apply(ir::Add{}, {image, graph.scalar(addend)});
    };
  };
  EXPECT_THAT(reason_for(plus(1e-8)), HasSubstr("would be lost (here: 1e-08)"));
  EXPECT_EQ(reason_for(plus(1e-3)), "");
  EXPECT_THAT(reason_for([](FloatGraph& graph, TensorId image) {
                return graph.apply(kClamp, {image, graph.scalar(1e-7), graph.scalar(1)});
              }),
              HasSubstr("would be lost"));
}

TEST(RockchipFloatPlacement, OperatorsWithoutAProvenModeSaySo) {
  EXPECT_THAT(reason_for([](FloatGraph& graph, TensorId image) {
                return graph.apply(ir::Softmax{}, {image});
              }),
              HasSubstr("known to work on a chip (here: SOFTMAX)"));
  EXPECT_THAT(reason_for([](FloatGraph& graph, TensorId image) {
                return graph.apply(kLeakyRelu, {image, graph.scalar(2)});
              }),
              HasSubstr("a slope of 2"));
  EXPECT_THAT(reason_for([](FloatGraph& graph, TensorId image) {
                return graph.apply(kMultiply, {image, image});
              }),
              HasSubstr("squares"));
}

}  // namespace
}  // namespace npuforge::test
