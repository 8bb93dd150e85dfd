#include "kernels/look_up.h"

#include "kernels/testing/cases.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

TEST(ByteFunction, MatchesTheTwin) {
  test::for_all_seeds(60, [](test::Random& random) {
    ByteFunction function{static_cast<size_t>(random_size(random, random.one_of({200, 400000})))};
    std::ranges::copy(random.bytes(function.table.size()), function.table.begin());
    expect_same_as_twin(random, function, look_up, function.count, function.count);
  });
}

}  // namespace
}  // namespace npuforge::kernels
