#include "kernels/pixels/pixel_kernels.h"

#include "support/random.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using Bytes = std::vector<uint8_t>;

TEST(PixelKernels, TunedEqualPlain) {
  test::for_all_seeds(300, [](test::Random& random) {
    const size_t n = random.chance(0.7) ? random.between(0, 100) : random.between(100, 2000);
    const Bytes a = random.bytes(n), b = random.bytes(n), c = random.bytes(n);
    const Bytes rgba = random.bytes(4 * n);
    const auto byte = [&] { return static_cast<uint8_t>(random.between(0, 255)); };
    const auto channels = [&] { return byte() * 0x1000000U + random.between(0, 0xFFFFFF); };
    const int largest = random.one_of({8, 1000, 32767});
    const auto weight = [&] { return static_cast<int16_t>(random.between(-largest - 1, largest)); };

    const Threshold rule{channels(), {channels(), channels()}, {channels(), channels()}};
    const WeightedSum sum{weight(), weight(), random.between(0, 8192), byte()};
    Filter3x3 filter{{}, random.between(0, 2048), random.one_of({4, 12})};
    for (int16_t& value : filter.weights) value = weight();
    const uint8_t low = byte(), high = byte();
    const uint8_t* const lines[] = {a.data(), b.data(), c.data()};

    // Each output is longer than its kernel needs, so that a stray store shows.
    const auto results_of = [&](const PixelKernels& kernels) {
      std::vector<Bytes> out(11, Bytes(4 * n + 32, 0xA5));
      kernels.flip_and_add(a.data(), out[0].data(), n, rule.limit, rule.above.set);
      kernels.bitwise_and(a.data(), b.data(), out[1].data(), n);
      kernels.bitwise_or(a.data(), b.data(), out[2].data(), n);
      kernels.in_range(a.data(), out[3].data(), n, low, high);
      kernels.threshold(a.data(), out[4].data(), n, rule);
      kernels.gray_to_rgba(a.data(), out[5].data(), n);
      kernels.rgba_to_gray(rgba.data(), out[6].data(), n);
      kernels.rgba_to_hue(rgba.data(), out[7].data(), n);
      kernels.median(a.data(), out[8].data(), n);
      kernels.weighted_sum(a.data(), b.data(), out[9].data(), n, sum);
      kernels.filter(lines, out[10].data(), n, filter);
      return out;
    };
    const std::vector<Bytes> tuned = results_of(pixel_kernels());
    const std::vector<Bytes> plain = results_of(kPlainPixelKernels);
    for (size_t index = 0; index < plain.size(); ++index)
      EXPECT_EQ(tuned[index], plain[index]) << "kernel " << index << ", length " << n;
  });
}

TEST(PixelKernels, TunedHueEqualsPlainForEveryColour) {
  constexpr size_t kPixels = 1 << 16;
  Bytes rgba(4 * kPixels), tuned(kPixels), plain(kPixels);
  for (int blue = 0; blue < 256; ++blue) {
    for (size_t x = 0; x < kPixels; ++x) {
      rgba[4 * x] = x & 0xFF;
      rgba[4 * x + 1] = x >> 8 & 0xFF;
      rgba[4 * x + 2] = static_cast<uint8_t>(blue);
    }
    pixel_kernels().rgba_to_hue(rgba.data(), tuned.data(), kPixels);
    kPlainPixelKernels.rgba_to_hue(rgba.data(), plain.data(), kPixels);
    ASSERT_TRUE(tuned == plain) << "blue " << blue;
  }
}

}  // namespace
}  // namespace npuforge::kernels
