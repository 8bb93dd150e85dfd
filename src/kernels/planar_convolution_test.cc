#include "kernels/planar_convolution.h"

#include <cmath>

#include "kernels/testing/cases.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

/// `choose_planes(filter)` returns what that filter lists. Rows and planes may have gaps, and the
/// output planes may be in reverse order.
void check(test::Random& random, const Window& window, int32_t planes, int32_t filters,
           const std::function<std::vector<int32_t>(int32_t)>& choose_planes) {
  const auto gap = [&] { return static_cast<size_t>(random.one_of({0, 0, 0, 1, 13})); };
  PlanarConvolution convolution{.window = window,
                                .input_planes = planes,
                                .input_row_stride = window.columns.input + gap(),
                                .output_row_stride = window.columns.output + gap(),
                                .input = random_encoding(random)};
  const size_t input_plane =
      (window.rows.input - 1) * convolution.input_row_stride + window.columns.input;
  const size_t output_plane =
      (window.rows.output - 1) * convolution.output_row_stride + window.columns.output;
  convolution.input_plane_stride = input_plane + gap();
  const size_t output_plane_stride = output_plane + gap();
  const bool reversed = random.chance(0.3);
  const double zeros = random.one_of({0.0, 0.0, 0.3, 0.9});
  const int64_t used_taps = random.chance(0.2) ? random.between(1, window.taps()) : window.taps();

  // A real job's weights are bytes less one zero point.
  const int32_t zero_point = random.between(0, 255);
  const int32_t lightest = random.chance(0.7) ? -zero_point : -255;

  size_t depth = 1;
  for (int32_t i = 0; i < filters; ++i) {
    PlanarFilter filter{
        .output_offset = (reversed ? filters - 1 - i : i) * output_plane_stride,
        .bias = random.chance(0.1) ? extreme_int32(random) : random.between(-9999, 9999),
        .planes = choose_planes(i)};
    for (int64_t w = 0; w < std::ssize(filter.planes) * window.taps(); ++w) {
      const bool is_zero = w % window.taps() >= used_taps || random.chance(zeros);
      filter.weights.push_back(is_zero ? 0 : random.between(lightest, 255 - zero_point));
    }
    depth = std::max(depth, filter.weights.size());
    convolution.filters.push_back(std::move(filter));
  }
  convolution.epilogue = random_epilogue(random, filters, 2e4 * std::sqrt(depth));
  expect_same_as_twin(random, convolution, convolve,
                      (planes - 1) * convolution.input_plane_stride + input_plane,
                      (filters - 1) * output_plane_stride + output_plane);
}

void check_share(test::Random& random, const Window& window, int32_t planes, int32_t filters,
                 double share) {
  check(random, window, planes, filters, [&](int32_t) {
    std::vector<int32_t> listed;
    for (int32_t plane = 0; plane < planes; ++plane) {
      if (random.chance(share)) listed.push_back(plane);
    }
    return listed;
  });
}

TEST(PlanarConvolution, TwinReadsOnlyTheListedPlanes) {
  const std::vector<uint8_t> input{1, 2, 99, 30, 40};
  const PlanarConvolution convolution{
      .window = {.columns = {.input = 2, .output = 2, .taps = 2}},
      .input_planes = 2,
      .input_row_stride = 2,
      .input_plane_stride = 3,
      .output_row_stride = 2,
      .filters = {{.output_offset = 3, .bias = 1, .planes = {1}, .weights = {2, -1}}, {.bias = 7}},
      .epilogue = {.rescales = {{2, 1}}}};
  std::vector<uint8_t> output(5);
  convolve(convolution, input.data(), output.data());
  EXPECT_EQ(output, (std::vector<uint8_t>{7, 7, 0, 21, 81}));
}

TEST(PlanarConvolution, DenseFiltersMatchTheTwin) {
  test::for_all_seeds(400, [](test::Random& random) {
    const Window window = random_window(random, 20);
    const int32_t planes = random_size(random, 17);
    const int32_t filters = random_size(random, 20);
    check_share(random, window, planes, filters, random.one_of({1.0, 1.0, 0.6}));
  });
}

TEST(PlanarConvolution, DeepPointwiseFiltersMatchTheTwin) {
  test::for_all_seeds(80, [](test::Random& random) {
    const int32_t side = random.one_of({1, 2, 3, 7, 14});
    const int32_t planes = random_size(random, 130);
    check_share(random, {{side, side}, {side, side}}, planes, random_size(random, 130), 1);
  });
}

TEST(PlanarConvolution, FiltersOfOnePixelMatchTheTwin) {
  test::for_all_seeds(150, [](test::Random& random) {
    const int32_t planes = random_size(random, 300);
    check_share(random, {}, planes, random_size(random, 130), random.one_of({1.0, 0.8}));
  });
}

TEST(PlanarConvolution, FiltersThatJustCoverTheirInputMatchTheTwin) {
  test::for_all_seeds(200, [](test::Random& random) {
    const auto axis = [&] {
      const int32_t side = random.between(1, 9);
      return WindowAxis{.input = side, .taps = side};
    };
    const Window window{axis(), axis()};
    const int32_t planes = random_size(random, 10);
    check_share(random, window, planes, random_size(random, 40), random.one_of({1.0, 0.8}));
  });
}

TEST(PlanarConvolution, FiltersOfOneWeightMatchTheTwin) {
  test::for_all_seeds(400, [](test::Random& random) {
    const auto axis = [&] {
      const int32_t side = random_size(random, random.one_of({9, 9, 120}));
      const int32_t taps = random.between(1, 3);
      return WindowAxis{side, side, taps, 1, 1, random.between(0, taps - 1)};
    };
    const Window window{axis(), axis()};
    const size_t bytes = window.input_pixels();
    const int32_t planes = random_size(random, 20);
    PlanarConvolution convolution{.window = window,
                                  .input_planes = planes,
                                  .input_row_stride = static_cast<size_t>(window.columns.input),
                                  .input_plane_stride = bytes,
                                  .output_row_stride = static_cast<size_t>(window.columns.input),
                                  .input = random_encoding(random)};
    const int32_t centre = window.rows.pad_before * window.columns.taps + window.columns.pad_before;
    for (int32_t i = planes; i-- > 0;) {
      PlanarFilter& filter = convolution.filters.emplace_back(PlanarFilter{
          .output_offset = i * bytes,
          .bias = random.chance(0.02) ? extreme_int32(random) : random.between(-9999, 9999)});
      if (random.chance(0.1)) continue;
      filter.planes = {random.between(0, planes - 1)};
      filter.weights.resize(window.taps());
      filter.weights[centre] = random.between(-255, 255);
      if (random.chance(0.02)) filter.weights[0] = 100;
    }
    convolution.epilogue = random_epilogue(random, planes, 2e4);
    expect_same_as_twin(random, convolution, convolve, planes * bytes, planes * bytes);
  });
}

TEST(PlanarConvolution, SparseFiltersMatchTheTwin) {
  test::for_all_seeds(300, [](test::Random& random) {
    const Window window = random_window(random, 33);
    check_share(random, window, 16, random_size(random, 20), 0.1);
  });
}

TEST(PlanarConvolution, DepthwiseFiltersMatchTheTwin) {
  test::for_all_seeds(300, [](test::Random& random) {
    const Window window = random_window(random, random.one_of({16, 16, 100}));
    const int32_t planes = random_size(random, window.output_pixels() > 500 ? 10 : 70);
    check(random, window, planes, planes, [](int32_t filter) { return std::vector{filter}; });
  });
}

TEST(PlanarConvolution, LongRowsOfTwoPlanesMatchTheTwin) {
  test::for_all_seeds(20, [](test::Random& random) {
    const int32_t height = random_size(random, 17);
    const int32_t width = random_size(random, 3000);
    check_share(random, {{height, height, 2}, {width, width, 2}}, 2, 1, 1);
  });
}

TEST(PlanarConvolution, HugeDilationTakesLittleScratch) {
  const WindowAxis axis{.input = 4, .output = 4, .taps = 2, .dilation = 1000};
  Workspace workspace(1);
  make_kernel(PlanarConvolution{.window = {axis, axis},
                                .input_row_stride = 4,
                                .output_row_stride = 4,
                                .filters = {{.planes = {0}, .weights = {1, 1, 1, 1}}},
                                .epilogue = {.rescales = {{}}}},
              workspace);
  EXPECT_LT(workspace.scratch(1) - workspace.scratch(0), 64 << 10);
}

}  // namespace
}  // namespace npuforge::kernels
