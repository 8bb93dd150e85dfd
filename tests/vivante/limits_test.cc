// Each limit gives its sentence, and the fallback still computes the reference's bytes.
#include "rig.h"

namespace npuforge::vivante {
namespace {

class Limits : public testing::Test {
 protected:
  /// Of the operator that makes `output`, which is the last.
  void expect_fallback(ir::TensorId output, const std::string& reason) {
    const ir::Graph graph = builder_.finish({output});
    const runtime::Program program = compile(graph);
    EXPECT_FALSE(program.operators.back().on_npu);
    EXPECT_THAT(program.operators.back().reason, testing::HasSubstr(reason));
    const test::Tensors inputs = test::random_inputs(graph, random_);
    EXPECT_TRUE(test::run_program(program, Simulator().device.get(), inputs) ==
                test::run_reference(graph, inputs));
  }

  ir::TensorId convolve(ir::Shape image, const test::LayerSpec& layer) {
    return builder_.convolution(builder_.input(std::move(image)), layer);
  }
  /// A 1x1 convolution of two channels to two, from its parts.
  ir::TensorId convolve(const ir::Sliding& sliding, const ir::Quantization& weights,
                        float output_scale) {
    const ir::TensorId input = builder_.input({1, 4, 4, 2});
    const ir::TensorId filter = builder_.tensor(
        {"", ElementType::kUint8, {2, 1, 1, 2}, weights, base::SharedBytes(random_.bytes(4))});
    return builder_.append(ir::Conv2d{sliding}, {input, filter},
                           {"", ElementType::kUint8, {}, {{output_scale}, {128}}});
  }

  test::Random random_{1};
  test::GraphBuilder builder_{random_};
};

TEST_F(Limits, HasALowering) {
  expect_fallback(builder_.apply(ir::Softmax{}, builder_.input({1, 5})),
                  "have NPU jobs (here: SOFTMAX)");
}

TEST_F(Limits, IsQuantized) {
  const ir::TensorId input = builder_.input({1, 4});
  builder_[input].type = ElementType::kInt32;
  expect_fallback(builder_.apply(ir::Reshape{{4}}, input), "8-bit tensors (here: int32)");
}

TEST_F(Limits, ALoneReshapeStaysOnTheCpu) {
  expect_fallback(builder_.apply(ir::Reshape{{4}}, builder_.input({1, 4})), "gains nothing");
}

TEST_F(Limits, AnAdditionAmongCpuLayersStaysWithThem) {
  const ir::TensorId image = convolve({1, 12, 12, 1}, {.kernel = {11, 11}});
  expect_fallback(builder_.add(image, image), "no layer next to it is on the NPU");
}

TEST_F(Limits, ReadsActivations) {
  const ir::TensorId input = builder_.input({1, 4});
  ir::Tensor constant = builder_[input];
  constant.constant = base::SharedBytes(random_.bytes(4));
  expect_fallback(builder_.add(input, builder_.tensor(constant)), "may be constants");
}

TEST_F(Limits, AveragesPixels) {
  expect_fallback(builder_.apply(ir::Mean{{1}}, builder_.input({1, 4, 4, 3})),
                  "all the pixels of one image (here: axes [1] of [1,4,4,3])");
}

TEST_F(Limits, AveragesInsideTheImage) {
  expect_fallback(builder_.apply(ir::AveragePool2d{{3, 3}, {.pad_before = {1, 1}}},
                                 builder_.input({1, 4, 4, 3})),
                  "must lie inside the image");
}

TEST_F(Limits, AnAverageHasTheLimitsOfItsConvolution) {
  expect_fallback(builder_.apply(ir::AveragePool2d{{11, 11}}, builder_.input({1, 12, 12, 3})),
                  "at most 9 pixels");
}

TEST_F(Limits, HasASquareWindow) {
  expect_fallback(builder_.apply(ir::Pool2d{false, {2, 3}}, builder_.input({1, 4, 4, 3})),
                  "2x3 with a stride of 1x1");
}

TEST_F(Limits, IsSmooth) {
  const ir::TensorId input = builder_.input({1, 300});
  const ir::TensorId noise =
      builder_.tensor({"", ElementType::kUint8, {256}, {}, base::SharedBytes(random_.bytes(256))});
  expect_fallback(builder_.append(ir::Map{}, {input, noise}, builder_[input]), "straight lines");
}

TEST_F(Limits, IsMadeOfRanges) {
  expect_fallback(
      builder_.apply(ir::Slice{{0, 0, 1, 0}, {1, 4, 2, 3}}, builder_.input({1, 4, 4, 3})),
      "along the channels or the outermost axis");
}

TEST_F(Limits, EqualChannelScalesAreOneScale) {
  expect_runs_on_npu(builder_.finish({convolve({}, {{0.01F, 0.01F}, {128, 128}}, 0.1F)}), random_);
}

TEST_F(Limits, IsOneImage) { expect_fallback(convolve({2, 4, 4, 3}, {}), "the batch must be 1"); }

TEST_F(Limits, DoesNotBroadcast) {
  const ir::TensorId image = builder_.input({1, 4, 4, 3});
  expect_fallback(builder_.add(image, builder_.input({3})),
                  "cannot broadcast (here: [1,4,4,3] and [3])");
}

TEST_F(Limits, ClampsLikeRelu) {
  expect_fallback(convolve({1, 4, 4, 3}, {.activation = {0, 0.2F}}), "the only activation is RELU");
}

TEST_F(Limits, HasASmallStride) {
  expect_fallback(convolve({1, 40, 4, 1}, {.stride = {33, 1}}), "at most 32 (here: 33x1)");
}

TEST_F(Limits, HasASmallKernel) {
  expect_fallback(convolve({1, 12, 12, 1}, {.kernel = {11, 11}}), "at most 9 pixels");
}

TEST_F(Limits, StartsNearTheImage) {
  expect_fallback(convolve({.pad_before = {5, 0}}, {{0.01F}, {128}}, 0.1F),
                  "outside the image (here: 5)");
}

TEST_F(Limits, HasFewEnoughWeights) {
  expect_fallback(convolve({1, 1, 1, 6000}, {.outputs = 1, .kernel = {3, 3}, .depthwise = true}),
                  "at most 2^28 weights");
}

TEST_F(Limits, AddsAccurately) {
  const ir::TensorId first = builder_.input({1, 64});
  const ir::TensorId second = builder_.input({1, 64});
  builder_[first].quantization = {{1.0F}, {0}};
  builder_[second].quantization = {{1.002F}, {255}};
  expect_fallback(
      builder_.append(ir::Add{}, {first, second}, {"", ElementType::kUint8, {}, {{0.01F}, {128}}}),
      "within one step");
}

TEST_F(Limits, HasAUsualScale) {
  expect_fallback(convolve({}, {{1e-10F}, {128}}, 1e10F), "between 2^-47 and 2^15");
}

TEST_F(Limits, PadsOneOuterAxis) {
  expect_fallback(builder_.apply(ir::Pad{{0, 4, 0, 4}, {0, 0, 0, 0}}, builder_.input({1, 2, 2, 2})),
                  "not to both");
}

TEST_F(Limits, TooManyColumnsAreNotTruncated) {
  expect_fallback(convolve({1, 1, 8192, 2}, {}),
                  "the NN field input_columns holds 0 to 8191, not 8192");
}

TEST_F(Limits, TooManyChannelsAreNotTruncated) {
  expect_fallback(convolve({1, 1, 1, 2}, {.outputs = 16384}), "output_channels holds 0 to 16383");
}

TEST_F(Limits, AnAdditionOfALargePrimeSizeIsNotTruncated) {
  const ir::TensorId input = builder_.input({1, 8209});
  expect_fallback(builder_.add(input, input), "not 8209");
}

}  // namespace
}  // namespace npuforge::vivante
