#include "npuforge/host_kernel.h"
#include "support/testing.h"
#include "targets/xdna/cores/binding.h"

namespace npuforge::xdna {
namespace {

using Bytes = std::vector<uint8_t>;
using test::rejects;

Bytes call(const KernelFunction& function, std::vector<Bytes> buffers, size_t out_bytes,
           const std::vector<int>& parameters) {
  buffers.emplace_back(out_bytes);
  const std::vector<std::span<uint8_t>> spans(buffers.begin(), buffers.end());
  const std::vector<uint32_t> words(parameters.begin(), parameters.end());
  function({spans, words});
  return buffers.back();
}

// The answers are worked out from the formulas of Riallto's kernels.
TEST(KernelLibrary, GivesKnownAnswers) {
  struct Case {
    const char* kernel;
    std::vector<Bytes> inputs;
    std::vector<int> parameters;
    Bytes answer;
  };
  const Bytes x{0, 100, 101, 255}, y{255, 6, 3, 1};
  const Bytes colours{255, 0, 0, 9, 0, 255, 0, 9, 0, 0, 255, 9, 70, 70, 70, 9, 255, 0, 128, 9};
  const std::vector<Case> cases = {
      {"plusone", {x}, {4}, {1, 101, 102, 0}},
      {"plusn", {x}, {3, 200}, {200, 44, 45, 0}},
      {"inverse", {x}, {4}, {255, 155, 154, 0}},
      {"rgba_inverse", {x}, {4}, {255, 155, 154, 1}},
      {"bitwiseand", {x, y}, {4}, {0, 4, 1, 1}},
      {"bitwiseOr", {x, y}, {4}, {255, 102, 103, 255}},
      {"in_range", {x}, {4, 100, 101}, {0, 255, 255, 0}},
      {"rgba_rtp_thresh", {x}, {4, 0, 100, 100}, {0, 0, 255, 255}},
      {"threshold_grayscale", {x}, {4, 100, 7, 0}, {0, 0, 7, 7}},
      {"threshold_grayscale", {x}, {4, 100, 7, 1}, {7, 7, 0, 0}},
      {"threshold_grayscale", {x}, {4, 100, 7, 2}, {0, 100, 100, 100}},
      {"threshold_grayscale", {x}, {4, 100, 7, 3}, {0, 0, 101, 255}},
      {"threshold_grayscale", {x}, {4, 100, 7, 4}, {0, 100, 0, 0}},
      {"threshold_grayscale", {x}, {4, 100, 7, 9}, {0, 100, 100, 100}},
      {"thresholdRgba", {x}, {4, 0, 99, 101, 5, 1, 2, 3, 4, 1}, {0, 2, 0, 4}},
      {"prebuilt_threshold", {x}, {4, 100, 7, 0}, {7, 7, 0, 0}},
      {"prebuilt_threshold", {x}, {4, 100, 7, 3}, {0, 100, 0, 0}},
      {"gray2rgba", {{5, 6}}, {2}, {5, 5, 5, 255, 6, 6, 6, 255}},
      {"rgba2gray", {colours}, {20}, {76, 150, 29, 70, 91}},
      {"rgba2gray_scalar", {colours}, {5}, {76, 150, 29, 70, 91}},
      {"rgba2hue", {colours}, {20}, {0, 85, 170, 0, 235}},
      {"rgba2hue_scalar", {colours}, {5}, {0, 85, 170, 0, 235}},
      {"median", {{9, 1, 5, 7, 2}}, {5}, {9, 5, 5, 5, 2}},
      {"addWeighted", {x, y}, {4, 24576, -8192, 10}, {0, 147, 150, 255}},
      {"addweighted_scalar", {x, y}, {4, 8192, 0, 10}, {10, 60, 61, 138}},
      {"filter2d_lines", {y, x, y}, {4, 0, 255, 0, 2048, 0, 0, 0, 4096, 0}, {255, 6, 53, 51}},
  };
  for (const auto& [name, inputs, parameters, answer] : cases) {
    const HostKernel* kernel = find_kernel(name);
    ASSERT_NE(kernel, nullptr) << name;
    ASSERT_EQ(kernel->parameters.size(), parameters.size()) << name;
    EXPECT_EQ(call(kernel->instantiate(), inputs, answer.size(), parameters), answer) << name;
  }
}

TEST(KernelLibrary, TheFrameFilterLagsALineAndRestartsWithEachFrame) {
  // Line r holds r + 1, and each filter passes on one of its three lines.
  const int expected[3][4] = {{1, 2, 1, 2}, {1, 1, 2, 3}, {1, 2, 3, 4}};
  for (size_t line = 0; line < 3; ++line) {
    std::vector<int> weights(9);
    weights[3 * line + 1] = 4096;
    const KernelFunction filter = find_kernel("filter2d_720p")->instantiate();
    for (int count = 0; count < 724; ++count) {
      const int row = count % 720;
      const Bytes out = call(filter, {Bytes(1280, (row + 1) % 256)}, 1280, weights);
      if (row >= 4) continue;
      EXPECT_EQ(out, Bytes(1280, expected[line][row])) << count;
    }
  }
}

TEST(Bindings, AreReadAsPeopleTypeThem) {
  const CoreBinding expected{
      {{"in", false, ElementType::kBfloat16, {2, 3}}},
      {{0,
        2,
        {AcquireStep{49, -1}, LoadStep{"n", 0x72C00},
         RepeatStep{3, {CallStep{"plusn", {{{0x70400, 0x70800}, 16}}, {"n", 0xFFFFFFFF}}}}},
        {{"add", "n", ElementType::kUint8, 0x72C00}}}}};
  EXPECT_EQ(read_binding("\xEF\xBB\xBF# mine\r\nInput in BFloat16 2 3\r\n\r\nCORE\t0 2 # first\r\n"
                         "parameter add.n uint8_t 0x72c00\r\n acquire 49 -1\r\nload n 0X72C00\r\n"
                         "repeat +3\r\ncall plusn 0x70400,0x70800:16 n -1\r\nend"),
            expected);
  EXPECT_EQ(read_binding(write_binding(expected)), expected);
}

TEST(Bindings, ErrorsNameTheLineAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"acquire 1 1", "line 1: 'acquire' belongs to a core"},
      {"core 0 2\naquire 49 -1", "line 2: 'aquire' starts no line"},
      {"core 0 2\nacquire 64 -1", "the lock is '64'"},
      {"core 0 2\ncall plusn n", "no earlier line of this core loads 'n'"},
      {"core 0 2\nrepeat 2\nacquire 1 1", "lacks its `end`"},
      {"core 0 2\nacquire 1 1\ncore 0 2", "a second time"},
      {"core 0 2", "has no steps"},
      {"core 0 2\nparameter a.b float64 0x70000", "cannot be float64"},
      {"core 0 2\nparameter a.b int8 0x70000\nparameter a.c int8 0x70000", "already has"},
      {"input in uint8 65536 65536 2", "larger than 4 GiB"},
      {"\xFF\xFE", "UTF-16"},
      {std::string((1 << 20) + 1, '\n'), "at most"},
  };
  for (const auto& entry : cases)
    EXPECT_THAT([&] { read_binding(entry.first); }, rejects(entry.second));
}

}  // namespace
}  // namespace npuforge::xdna
