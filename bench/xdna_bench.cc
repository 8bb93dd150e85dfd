// Times a 720p frame of an edge detector on the XDNA simulator, and the same kernels called line by
// line without it. bench/xdna.py reports the result.
//
//   xdna_bench ours FOLDER              builds our detector there
//   xdna_bench prebuilt XCLBIN          takes AMD's edge_detect_720p
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <random>

#include "npuforge/app_builder.h"
#include "npuforge/dataflow.h"

namespace npuforge {
namespace {

using Line = std::span<uint8_t>;
using Frame = std::function<void(Line in, Line out)>;

constexpr size_t kRows = 720, kColumns = 1280, kLineBytes = 4 * kColumns;
constexpr int kLimit = 40;
constexpr int kRounds = 201;
const std::vector<double> kLaplacian{0, 4096, 0, 4096, -16384, 4096, 0, 4096, 0};

/// A kernel of the library with its parameters.
class Stage {
 public:
  Stage(std::string_view name, const std::vector<double>& parameters)
      : function_(find_kernel(name)->instantiate()) {
    for (const double value : parameters) words_.push_back(static_cast<int32_t>(value));
  }
  void operator()(std::initializer_list<Line> buffers) const { function_({buffers, words_}); }

 private:
  KernelFunction function_;
  std::vector<uint32_t> words_;
};

Line row_of(Line frame, size_t row) { return frame.subspan(row * kLineBytes, kLineBytes); }

std::string build_ours(const std::string& folder) {
  AppBuilder app("edges");
  const ArraySpec frame{ElementType::kUint8, {kRows, kColumns, 4}};
  const AppArray in = app.buffer("in", frame), out = app.buffer("out", frame);
  const AppNode gray = app.kernel("rgba2gray"), filter = app.kernel("filter2d_720p");
  const AppNode threshold = app.kernel("threshold_grayscale"), colour = app.kernel("gray2rgba");
  for (int64_t row = 0; row < frame.shape[0]; ++row) {
    const AppArray filtered = filter({gray({in[row]}, {kLineBytes})}, kLaplacian);
    out[row].write(colour({threshold({filtered}, {kColumns, kLimit, 255, 0})}, {kColumns}));
  }
  return app.build(folder);
}

Frame direct_ours() {
  return [gray = Stage("rgba2gray", {kLineBytes}), filter = Stage("filter2d_720p", kLaplacian),
          threshold = Stage("threshold_grayscale", {kColumns, kLimit, 255, 0}),
          colour = Stage("gray2rgba", {kColumns})](Line in, Line out) {
    alignas(64) uint8_t first[kColumns], second[kColumns];
    for (size_t row = 0; row < kRows; ++row) {
      gray({row_of(in, row), first});
      filter({first, second});
      threshold({second, first});
      colour({first, row_of(out, row)});
    }
  };
}

Frame direct_prebuilt() {
  std::vector<double> weights = kLaplacian;
  weights.insert(weights.begin(), kColumns);
  return [gray = Stage("rgba2gray", {kLineBytes}), filter = Stage("filter2d_lines", weights),
          threshold = Stage("prebuilt_threshold", {kColumns, kLimit, 255, 1}),
          colour = Stage("gray2rgba", {kColumns}),
          sum = Stage("addWeighted", {kLineBytes, 16384, 0, 0})](Line in, Line out) {
    alignas(64) uint8_t grays[3][kColumns], filtered[kColumns], marks[kColumns], rgba[kLineBytes];
    gray({row_of(in, 0), grays[0]});
    for (size_t row = 0; row < kRows; ++row) {
      const size_t below = std::min(row + 1, kRows - 1);
      if (below > row) gray({row_of(in, below), grays[below % 3]});
      filter({grays[(row - (row > 0)) % 3], grays[row % 3], grays[below % 3], filtered});
      threshold({filtered, marks});
      colour({marks, rgba});
      sum({rgba, row_of(in, row), row_of(out, row)});
    }
  };
}

/// Processor time. A frame is about as long as a time slice, so on a busy machine the wall clock
/// would charge the longer of the two for other processes' work.
double elapsed_ms(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) * 1000 / CLOCKS_PER_SEC;
}

int measure(const std::string& xclbin, const Frame& direct) {
  AppRunner app(xclbin, {.device = DeviceChoice::kSimulator});
  const AppBuffer in = app.allocate(kRows * kLineBytes), out = app.allocate(kRows * kLineBytes);
  const AppBuffer expected = app.allocate(kRows * kLineBytes);
  std::ranges::generate(in.bytes(), std::minstd_rand());

  std::vector<double> simulated, called;
  for (int round = 0; round < kRounds; ++round) {
    simulated.push_back(elapsed_ms([&] { app.call({in, out}); }));
    called.push_back(elapsed_ms([&] { direct(in.bytes(), expected.bytes()); }));
  }
  if (!std::ranges::equal(out.bytes(), expected.bytes())) {
    std::fputs("the simulator and the direct calls give different frames\n", stderr);
    return 1;
  }
  std::ranges::sort(simulated);
  std::ranges::sort(called);
  std::printf("{\"simulated_ms\": %f, \"direct_ms\": %f}\n", simulated[kRounds / 2],
              called[kRounds / 2]);
  return 0;
}

}  // namespace
}  // namespace npuforge

int main(int count, char** words) try {
  using namespace npuforge;
  const std::string_view which = count == 3 ? words[1] : "";
  if (which == "ours") return measure(build_ours(words[2]), direct_ours());
  if (which == "prebuilt") return measure(words[2], direct_prebuilt());
  std::fputs("usage: xdna_bench ours FOLDER | prebuilt XCLBIN\n", stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
