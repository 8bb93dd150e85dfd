// Just past each limit a layer stays on the CPU, with that limit's sentence and the value.
#include "network.h"

namespace npuforge::rockchip {
namespace {

class Limits : public testing::Test {
 protected:
  /// Of the last operator of what `build` makes of an input.
  template <typename Build>
  std::string reason(ir::Shape shape, const Build& build) {
    Network network(random_, ElementType::kInt8);
    const ir::Graph graph = network.finish({build(network, network.input(std::move(shape)))});
    return compile_for_the_npu(graph).operators.back().reason;
  }
  std::string reason_for(ir::Shape shape, const test::LayerSpec& spec) {
    return reason(std::move(shape), [&](Network& network, ir::TensorId image) {
      return network.convolution(image, spec);
    });
  }
  std::string reason_for(ir::Shape shape, const ir::Operation& operation) {
    return reason(std::move(shape), [&](Network& network, ir::TensorId image) {
      return network.apply(operation, image);
    });
  }

  test::Random random_{1};
};

using testing::HasSubstr;

TEST_F(Limits, OfAConvolution) {
  EXPECT_EQ(reason_for({1, 40, 40, 2}, {.kernel = {31, 31}, .stride = {7, 7}}), "");
  EXPECT_THAT(reason_for({1, 40, 40, 2}, {.kernel = {32, 1}}), HasSubstr("(here: 32x1, stride"));
  EXPECT_THAT(reason_for({1, 40, 40, 2}, {.kernel = {3, 3}, .stride = {1, 8}}),
              HasSubstr("a stride of 7 and a dilation of 32 (here: 3x3, stride 1x8"));
  EXPECT_THAT(reason_for({1, 4, 4, 2}, {.kernel = {2, 2}, .dilation = {33, 1}}),
              HasSubstr("dilation 33x1"));
  EXPECT_THAT(reason_for({1, 1, 1, 32769}, {.outputs = 1}), HasSubstr("32 KiB"));
  EXPECT_THAT(reason_for({1, 70, 70, 128}, {.kernel = {3, 3}, .dilation = {32, 32}}),
              HasSubstr("must fit the CBUF (here: 3x3x128, dilation 32x32)"));
}

TEST_F(Limits, OfAnAverage) {
  EXPECT_THAT(reason_for({1, 4, 4, 8}, ir::Mean{{3}}), HasSubstr("axes [3] of [1,4,4,8]"));
  EXPECT_THAT(reason_for({1, 9, 9, 8}, ir::AveragePool2d{{9, 9}, {.pad_before = {4, 4}}}),
              HasSubstr("3 pixels of padding"));
  EXPECT_EQ(reason_for({1, 217, 217, 1}, ir::Mean{{1, 2}}), "");
  EXPECT_THAT(reason_for({1, 218, 9, 1}, ir::Mean{{1, 2}}), HasSubstr("(here: 218x9)"));
}

TEST_F(Limits, ABatchThatWouldNeedMillionsOfTasksIsRefused) {
  EXPECT_THAT(
      [&] {
        reason_for({4'000'000, 2, 1, 1}, ir::Pool2d{false, {2, 1}});
      },
      test::rejects("more than 262144 tasks"));
}

TEST_F(Limits, OfMovement) {
  EXPECT_THAT(reason_for({1, 4, 4, 8}, ir::Reshape{{1, 32, 4}}),
              HasSubstr("[1,4,4,8] to [1,32,4]"));
  EXPECT_THAT(reason_for({2, 4, 4, 8}, ir::Slice{{1, 0, 0, 0}, {1, 4, 4, 8}}),
              HasSubstr("last three dimensions"));
  EXPECT_THAT(reason_for({1, 4, 8}, ir::Slice{{0, 0, 0}, {1, 2, 8}, {1, 2, 1}}),
              HasSubstr("steps of 1"));
  EXPECT_THAT(reason_for({1, 5000}, ir::Slice{{0, 1}, {1, 4999}}), HasSubstr("4,096 channels"));
  EXPECT_THAT(reason_for({1, 4, 4, 8}, ir::Interpolate{.size = {6, 6}}),
              HasSubstr("(here: nearest, [1,4,4,8] to [1,6,6,8])"));
  EXPECT_THAT(
      reason_for({1, 4, 4, 8}, ir::Interpolate{ir::Interpolate::Method::kBilinearFixed, {8, 8}}),
      HasSubstr("(here: bilinear"));
  EXPECT_THAT(reason_for({1, 20, 20, 8}, ir::Pool2d{false, {9, 9}, {.stride = {9, 9}}}),
              HasSubstr("a stride of 8"));
  EXPECT_THAT(reason_for({1, 5000, 5000, 1}, ir::Pool2d{}), HasSubstr("256 MiB"));
}

TEST_F(Limits, OfASum) {
  EXPECT_THAT(reason({1, 8},
                     [](Network& network, ir::TensorId values) {
                       return network.combine(ir::Combine::Rule::kSquaredDifference, values,
                                              values);
                     }),
              HasSubstr("(here: a squared difference)"));
  EXPECT_THAT(reason({1, 8},
                     [](Network& network, ir::TensorId values) {
                       ir::Tensor fine = network[values];
                       fine.quantization.scales[0] /= 3000.1F;
                       return network.append(ir::Add{}, {values, values}, fine);
                     }),
              HasSubstr("steps before rounding"));
}

}  // namespace
}  // namespace npuforge::rockchip
