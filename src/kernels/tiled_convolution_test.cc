#include "kernels/tiled_convolution.h"

#include <cmath>

#include "kernels/testing/cases.h"
#include "numeric/float16.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using test::Random;

/// Writes [pixel][channel].
template <typename Sum>
class DenseSink final : public SlabSink<Sum> {
 public:
  DenseSink(size_t channels, uint8_t* output) : channels_(channels), output_(output) {}

  void take(size_t slab, Range pixels, Sum* sums) const override {
    const size_t first = slab * kSlabChannels;
    for (size_t pixel = pixels.begin; pixel < pixels.end; ++pixel, sums += kSlabChannels) {
      std::memcpy(output_ + (pixel * channels_ + first) * sizeof(Sum), sums,
                  std::min(kSlabChannels, channels_ - first) * sizeof(Sum));
    }
  }

 private:
  size_t channels_;
  uint8_t* output_;
};

template <typename Weight>
TiledConvolution<Weight> random_convolution(Random& random, bool depthwise) {
  TiledConvolution<Weight> convolution{.window = random_window(random, 20)};
  Window& window = convolution.window;
  for (WindowAxis* axis : {&window.rows, &window.columns}) {
    if (!depthwise) break;
    for (int32_t* reach : {&axis->stride, &axis->dilation, &axis->pad_before})
      *reach = std::clamp(*reach, -9, 9);
  }
  if (random.chance(0.1)) (random.chance(0.5) ? window.rows : window.columns).stride = 0;
  TiledFilter& filter = convolution.filter;
  filter = {depthwise,
            static_cast<size_t>(window.rows.taps),
            static_cast<size_t>(window.columns.taps),
            static_cast<size_t>(random_size(random, 40)),
            static_cast<size_t>(random_size(random, 40)),
            16 / kElementBytes<Weight>};
  filter.bfloat = std::is_same_v<Weight, float> && random.chance(0.2);
  if (!depthwise && random.chance(0.3))
    filter.input_channels = filter.tile_channels = random.between(1, 4);
  if (depthwise && random.chance(0.7)) filter.output_channels = filter.input_channels;
  convolution.row_pitch = (window.columns.input + random.one_of({0, 0, 3})) * filter.tile_channels *
                          kElementBytes<Weight>;
  convolution.tile_pitch = (window.rows.input + random.between(0, 1)) * convolution.row_pitch;
  for (size_t i = 0; i < filter.tiles() * filter.tile_channels; ++i)
    convolution.padding.push_back(random.between(-128, 127));
  return convolution;
}

auto narrower_of(const TiledFilter& filter) {
  return filter.bfloat ? numeric::to_bfloat16 : numeric::to_float16;
}

/// Small integers, whose sums are exact in any order, with NaN in the channels that do not count.
std::vector<uint8_t> float16_image(Random& random, const TiledConvolution<float>& convolution,
                                   size_t size) {
  std::vector<uint8_t> image(size);
  const size_t lanes = convolution.filter.tile_channels;
  for (size_t at = 0; at < size; at += 2) {
    const size_t channel = at / convolution.tile_pitch * lanes + at / 2 % lanes;
    const bool counts = channel < convolution.filter.input_channels;
    base::store(&image[at],
                narrower_of(convolution.filter)(counts ? random.between(-50, 50) : NAN));
  }
  return image;
}

template <typename Weight>
void check(Random& random, bool depthwise) {
  const auto convolution = random_convolution<Weight>(random, depthwise);
  const TiledFilter& filter = convolution.filter;
  const size_t run = depthwise ? 1 : filter.input_channels;
  std::vector<Weight> weights(filter.output_channels * filter.taps() * run);
  for (Weight& weight : weights) weight = random.between(-255, 255);
  std::vector<PackedOf<Weight>> bits(weights.size());
  if constexpr (std::is_same_v<Weight, float>) {
    std::ranges::transform(weights, bits.begin(), narrower_of(filter));
  } else {
    bits = weights;
  }
  TiledWeights<Weight> packed(filter);
  for (size_t i = 0; i < weights.size() / run; ++i) {
    const size_t output = i / filter.taps();
    packed.set(output, i % filter.taps(), depthwise ? output : 0, {&bits[i * run], run});
  }

  const size_t size =
      (filter.tiles() - 1) * convolution.tile_pitch +
      (convolution.window.rows.input - 1) * convolution.row_pitch +
      convolution.window.columns.input * filter.tile_channels * kElementBytes<Weight>;
  std::vector<uint8_t> bytes = random.bytes(size);
  if constexpr (std::is_same_v<Weight, float>) bytes = float16_image(random, convolution, size);
  const GuardedBytes image(bytes, random.chance(0.5));

  const auto expected = convolve_tiled<Weight>(convolution, weights, image.data());
  const base::ByteView expected_bytes = base::bytes_of(expected);
  expect_same_as_twin(
      random, {}, expected_bytes.size(),
      [&](const Inputs&, uint8_t* output) { std::ranges::copy(expected_bytes, output); },
      [&](Workspace& workspace, InstructionSet set) -> Run {
        const std::shared_ptr kernel =
            make_tiled_kernel(convolution, workspace, Threading::kParallel, set);
        // NOLINTNEXTLINE(readability-non-const-parameter): the sink writes through it
        return [&, kernel](const Inputs&, uint8_t* output) {
          kernel->run(image.data(), packed,
                      DenseSink<SumOf<Weight>>(filter.output_channels, output));
        };
      });
}

TEST(TiledConvolution, Int8MatchesItsTwin) {
  test::for_all_seeds(100, [](Random& random) { check<int16_t>(random, false); });
}

TEST(TiledConvolution, Int8DepthwiseMatchesItsTwin) {
  test::for_all_seeds(150, [](Random& random) { check<int16_t>(random, true); });
}

TEST(TiledConvolution, Float16MatchesItsTwin) {
  test::for_all_seeds(100, [](Random& random) { check<float>(random, false); });
}

TEST(TiledConvolution, Float16DepthwiseMatchesItsTwin) {
  test::for_all_seeds(150, [](Random& random) { check<float>(random, true); });
}

TEST(FloatKernels, EveryFloat16SurvivesWideningAndNarrowing) {
  std::vector<uint16_t> halves;
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits)
    halves.push_back(std::isnan(numeric::from_float16(bits)) ? 0 : bits);
  for (const InstructionSet set : supported_instruction_sets()) {
    std::vector<float> values(halves.size());
    std::vector<uint8_t> narrowed(2 * halves.size());
    float_kernels(set).widen_halves({base::bytes_of(halves).data(), 0}, {1, halves.size()},
                                    values.data(), 0);
    float_kernels(set).narrow_to_halves(values.data(), kLanes, values.size() / kLanes,
                                        narrowed.data());
    EXPECT_EQ(base::values_of<uint16_t>(narrowed), halves);
  }
}

TEST(FloatKernels, CombinationsFollowTheScalarOperations) {
  test::for_all_seeds(30, [](Random& random) {
    const auto draw = [&](size_t rows) {
      std::vector<float> values(rows * kPanelColumns);
      for (float& value : values) value = random.chance(0.1) ? NAN : random.between(-99, 99) / 8.0F;
      return values;
    };
    const size_t rows = random.between(1, 5);
    const size_t stride = random.chance(0.5) ? 0 : kPanelColumns;
    const std::vector<float> values = draw(rows);
    const std::vector<float> operands = draw(rows);
    const int operation = random.between(0, 5);
    std::vector<float> expected;
    for (size_t i = 0; i < values.size(); ++i) {
      const float a = values[i];
      const float b = operands[i / kPanelColumns * stride + i % kPanelColumns];
      expected.push_back(
          std::array{std::max(a, b), std::min(a, b), a + b, a / b, a - b, a * b}[operation]);
    }
    for (const InstructionSet set : supported_instruction_sets()) {
      std::vector<float> results = values;
      float_kernels(set).combine({static_cast<FloatCombination::Operation>(operation), rows,
                                  operands.data(), stride, results.data()});
      EXPECT_THAT(results, testing::Pointwise(testing::NanSensitiveFloatEq(), expected));
    }
  });
}

TEST(FloatKernels, InterpolationFollowsTheEntriesThenTheSlopes) {
  const int16_t entries[] = {-40, -10, 0, 100, 104, 120};
  const Interpolation function{8, {0, 0.25, 2}, {12, 0.5, -1}, 2, entries};
  for (const InstructionSet set : supported_instruction_sets()) {
    std::array<float, kPanelColumns> values{-3, 0, 1, 4, 7, 8, 8.5, 11, 12, 15, NAN, INFINITY};
    float_kernels(set).interpolate(function, 1, values.data());
    EXPECT_THAT(values, testing::ElementsAre(-46, -40, -32.5, -10, -2.5, 100, 101, 112, 120, 117,
                                             -0x1p32, 120 - 0x1p31F, -40, -40, -40, -40));
  }
}

}  // namespace
}  // namespace npuforge::kernels
