#include "kernels/rescaling.h"

#include "kernels/testing/cases.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

void encode(const Rescaling& rescaling, const uint8_t* input, uint8_t* output) {
  for (size_t i = 0; i < rescaling.rows * rescaling.channels; ++i) {
    output[i] = rescaling.epilogue.encode(base::load<int32_t>(input + i * sizeof(int32_t)),
                                          i % rescaling.channels);
  }
}

TEST(Rescaling, MatchesTheTwin) {
  test::for_all_seeds(100, [](test::Random& random) {
    const bool wide = random.chance(0.2);
    const size_t rows = random_size(random, wide ? 5 : 300);
    const size_t channels = wide ? random.between(2000, 9000) : random_size(random, 70);
    expect_same_as_twin(random, Rescaling{rows, channels, random_epilogue(random, channels, 1e9)},
                        encode, rows * channels * sizeof(int32_t), rows * channels);
  });
}

}  // namespace
}  // namespace npuforge::kernels
