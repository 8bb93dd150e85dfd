#include "graphs/graph_builder.h"
#include "ir/attributes.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "ir/weighted_layer.h"
#include "support/testing.h"

namespace npuforge::ir {
namespace {

using test::rejects;

/// Tensors: 0 image, 1 weights, 2 bias, 3 output.
Graph one_convolution() {
  test::Random random(1);
  test::GraphBuilder builder(random);
  const TensorId image = builder.input({1, 9, 8, 3});
  return builder.finish({builder.convolution(image, {5, {3, 3}, {2, 2}})});
}

Conv2d& conv_of(Graph& graph) { return std::get<Conv2d>(graph.operators[0].operation); }

TEST(Graph, InfersShapesCountsWorkAndPrints) {
  const Graph graph = one_convolution();
  const Node node(graph.tensors, graph.operators[0]);
  EXPECT_EQ(multiply_adds(node), 5U * 4 * 5 * 3 * 3 * 3);
  EXPECT_THAT(to_string(node),
              testing::StartsWith("%3 = CONV_2D(%0, %1, %2) uint8[1,5,4,5] stride=[2,2] "
                                  "dilation=[1,1] pad_before=[1,0] pad_after=[1,1] "));
}

TEST(Verifier, NamesEachKindOfDamage) {
  const std::vector<std::pair<void (*)(Graph&), std::string>> damages{
      {[](Graph& g) { g.tensors[0].shape[1] = 0; },
       "tensor 't0': the shape [1,0,8,3] has an empty"},
      {[](Graph& g) {
         g.tensors[0].shape = {1 << 20, 1 << 20};
       },
       "more than the limit"},
      {[](Graph& g) { g.tensors[0].shape[3] = 4; }, "do not match an input of shape [1,9,8,4]"},
      {[](Graph& g) { g.tensors[0].quantization.scales = {-1}; }, "not a positive number"},
      {[](Graph& g) { g.tensors[0].quantization.zero_points = {256}; }, "256 does not fit uint8"},
      {[](Graph& g) { g.tensors[0].type = ElementType::kFloat32; }, "cannot be float32 here"},
      {[](Graph& g) { g.tensors[1].shape[0] = 6; }, "needs 162 bytes, but its data has 135"},
      {[](Graph& g) {
         g.tensors[1].quantization = {{1, 2}, {0, 0}};
       },
       "2 scales do not fit axis 0"},
      {[](Graph& g) { g.tensors[2].constant = {}; }, "'t2' is read before it has a value"},
      {[](Graph& g) { g.tensors[3].shape[1] = 4; }, "but should have [1,5,4,5]"},
      {[](Graph& g) { g.operators[0].inputs = {0}; }, "cannot have 1 inputs"},
      {[](Graph& g) { g.operators[0].inputs[1] = 9; }, "there is no tensor 9"},
      {[](Graph& g) { g.operators.push_back(g.operators[0]); },
       "operator 1 (CONV_2D 't3'): 't3' already"},
      {[](Graph& g) { conv_of(g).sliding.stride[0] = 0; }, "stride 0"},
      {[](Graph& g) { conv_of(g).epilogue.rescales.resize(2); }, "2 rescales, not 5"},
      {[](Graph& g) { conv_of(g).epilogue.rescales[0].shift = 64; }, "a rescale is out of range"},
      {[](Graph& g) { conv_of(g).epilogue.max = 256; }, "does not fit uint8"},
  };
  for (const auto& [damage, message] : damages) {
    Graph graph = one_convolution();
    damage(graph);
    EXPECT_THAT([&] { verify(graph); }, rejects(message));
  }
}

TEST(Verifier, ALongListTakesNeitherLongNorManyWords) {
  const Graph graph{
      {{.shape = {2}}, {.shape = {2}}}, {{"", Transpose{Shape(1 << 20)}, {0}, {1}}}, {0}, {1}};
  EXPECT_THAT([&] { verify(graph); }, rejects("[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,...] is no order"));
}

TEST(Attributes, AnInvalidRescaleIsPrintedWithoutItsFactor) {
  EXPECT_THAT(format_attributes(Mean{.epilogue = {{{1, INT32_MIN}}}}),
              testing::HasSubstr("rescales=(1)"));
}

TEST(Attributes, ThoseLeftOutKeepTheirDefaults) {
  const auto conv =
      std::get<Conv2d>(make_operation("CONV_2D", std::vector<Attribute>{{"stride", {2, 3}}}));
  EXPECT_THAT(conv.sliding.stride, testing::ElementsAre(2, 3));
  EXPECT_THAT(conv.sliding.dilation, testing::ElementsAre(1, 1));
}

TEST(Attributes, WhatIsUnknownOrDoesNotFitIsNamed) {
  const auto making = [](const char* name, const Attribute& attribute) {
    return [=] { make_operation(name, {&attribute, 1}); };
  };
  EXPECT_THAT(making("FFT", {}), rejects("no operation called FFT"));
  EXPECT_THAT(making("PAD", {"mode", {1}}), rejects("attribute mode of PAD: there is no such"));
  EXPECT_THAT(making("CONV_2D", {"stride", {1}}), rejects("has 1 values, not 2"));
  EXPECT_THAT(making("CONV_2D", {"min", {int64_t{1} << 40}}), rejects("out of range"));
}

}  // namespace
}  // namespace npuforge::ir
