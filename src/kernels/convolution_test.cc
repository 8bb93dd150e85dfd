#include "kernels/convolution.h"

#include <cmath>
#include <numeric>

#include "kernels/testing/cases.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

/// Gives a shape random encodings, weights, biases and epilogue, and tests it.
void check(test::Random& random, Convolution convolution) {
  const Window& window = convolution.window;
  const size_t depth = window.taps() * (convolution.depthwise ? 1 : convolution.input_channels);
  const std::vector<uint8_t> weights = random.bytes(depth * convolution.output_channels);
  convolution.input = random_encoding(random);
  convolution.weight = random_encoding(random);
  if (random.chance(0.4)) convolution.weight = {ElementType::kInt8, 0};
  convolution.weights = weights;
  convolution.borrows_weights = random.chance(0.3);
  const double extremes = random.one_of({0.0, 0.0, 0.1});
  for (int32_t i = 0; i < convolution.output_channels; ++i) {
    convolution.biases.push_back(random.chance(extremes) ? extreme_int32(random)
                                                         : random.between(-9999, 9999));
  }
  convolution.epilogue =
      random_epilogue(random, convolution.output_channels, 2e4 * std::pow(depth, 0.8));
  expect_same_as_twin(random, convolution, convolve,
                      convolution.batches * window.input_pixels() * convolution.input_channels,
                      convolution.batches * window.output_pixels() * convolution.output_channels);
}

TEST(Convolution, TwinPadsWithTheZeroPoint) {
  const std::vector<uint8_t> input{11, 12, 13};
  const std::vector<uint8_t> weights{3, 12};
  const Convolution convolution{
      .window = {.columns = {.input = 3, .output = 3, .taps = 2, .pad_before = 1}},
      .input = {.zero_point = 10},
      .weight = {.zero_point = 2},
      .weights = weights,
      .biases = {4},
      .epilogue = {.rescales = {{1, 1}}, .zero_point = 100}};
  std::vector<uint8_t> output(3);
  convolve(convolution, input.data(), output.data());
  EXPECT_EQ(output, (std::vector<uint8_t>{107, 113, 118}));  // half of 14, 25 and 36
}

TEST(Convolution, TwinRepeatsChannelsForADepthMultiplier) {
  const std::vector<uint8_t> input{2, 10};
  const std::vector<uint8_t> weights{1, 2, 3, 4};
  const Convolution convolution{.input_channels = 2,
                                .output_channels = 4,
                                .depthwise = true,
                                .weights = weights,
                                .biases = {0, 0, 0, 0},
                                .epilogue = {.rescales = {{2, 1}}}};
  std::vector<uint8_t> output(4);
  convolve(convolution, input.data(), output.data());
  EXPECT_EQ(output, (std::vector<uint8_t>{2, 4, 30, 40}));
}

TEST(Convolution, AnyWindowMatchesTheTwin) {
  test::for_all_seeds(400, [](test::Random& random) {
    check(random, {.batches = random.one_of({1, 1, 3}),
                   .window = random_window(random, 12),
                   .input_channels = random_size(random, 20),
                   .output_channels = random_size(random, 40)});
  });
}

TEST(Convolution, MatrixProductMatchesTheTwin) {
  test::for_all_seeds(150, [](test::Random& random) {
    check(random, {.batches = random_size(random, 130),
                   .input_channels = random_size(random, 130),
                   .output_channels = random_size(random, 200)});
  });
}

TEST(Convolution, DepthwiseMatchesTheTwin) {
  test::for_all_seeds(400, [](test::Random& random) {
    const int32_t multiplier = random.one_of({1, 1, 1, 2, 3, 8});
    const int32_t channels = random_size(random, 80 / multiplier);
    check(random, {.batches = random.one_of({1, 1, 2}),
                   .window = random_window(random, 20),
                   .input_channels = channels,
                   .output_channels = channels * multiplier,
                   .depthwise = true});
  });
}

TEST(Convolution, WideImagesWithFewChannelsMatchTheTwin) {
  test::for_all_seeds(60, [](test::Random& random) {
    const auto axis = [&](int32_t outputs) {
      const int32_t stride = random.one_of({1, 1, 2});
      const int32_t taps = random.one_of({1, 3, 3, 5});
      return WindowAxis{outputs * stride, outputs, taps, stride, 1, random.between(0, taps / 2)};
    };
    const bool depthwise = random.chance(0.5);
    const int32_t channels = random.one_of({1, 2, 4, 8, 12, 16, 24, 32});
    check(random, {.window = {axis(random.between(1, 9)), axis(16 * random.one_of({1, 3, 8, 100}))},
                   .input_channels = depthwise ? channels : random.between(1, 4),
                   .output_channels = channels,
                   .depthwise = depthwise});
  });
}

/// Each channel's 256 inputs give the sums around one step of its rescale, which random sums seldom
/// hit.
TEST(Convolution, EveryStepOfARescaleIsInPlace) {
  using numeric::Rounding;
  constexpr int32_t kChannels = 256;
  std::vector<uint8_t> input(256);
  std::iota(input.begin(), input.end(), 0);
  const std::vector<uint8_t> weights(kChannels, 1);
  test::for_all_seeds(200, [&](test::Random& random) {
    Convolution convolution{.batches = static_cast<int32_t>(input.size()),
                            .output_channels = kChannels,
                            .input = {.zero_point = 128},
                            .weights = weights,
                            .epilogue = random_epilogue(random, 1, 1)};
    const double factor =
        random.chance(0.2) ? std::ldexp(1, random.between(-16, 3)) : random.magnitude(0x1p-17, 10);
    convolution.epilogue.rescales = {numeric::Rescale::from_factor(
        factor, random.one_of({Rounding::kHalfUp, Rounding::kDouble, Rounding::kFloat64}))};
    for (int32_t step = 0; step < kChannels; ++step) {
      const double value = convolution.epilogue.min - convolution.epilogue.zero_point + step - 0.5;
      convolution.biases.push_back(static_cast<int32_t>(value / factor));
    }
    std::vector<uint8_t> expected(input.size() * kChannels);
    convolve(convolution, input.data(), expected.data());
    for (const InstructionSet set : supported_instruction_sets()) {
      Workspace workspace(1);
      std::vector<uint8_t> output(expected.size());
      make_kernel(convolution, workspace, set)->run(input.data(), output.data());
      ASSERT_TRUE(output == expected) << name_of(set) << ", factor " << factor;
    }
  });
}

TEST(Convolution, HugeDilationTakesLittleScratch) {
  const std::vector<uint8_t> weights(9);
  const WindowAxis axis{.input = 4, .output = 4, .taps = 3, .dilation = 1000, .pad_before = 1000};
  Workspace workspace(1);
  for (const bool depthwise : {false, true}) {
    make_kernel(Convolution{.window = {axis, axis},
                            .depthwise = depthwise,
                            .weights = weights,
                            .biases = {0},
                            .epilogue = {.rescales = {{}}}},
                workspace);
  }
  EXPECT_LT(workspace.scratch(1) - workspace.scratch(0), 64 << 10);
}

}  // namespace
}  // namespace npuforge::kernels
