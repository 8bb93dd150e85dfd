#include "targets/reference/strided_walk.h"

#include "support/random.h"
#include "support/testing.h"

namespace npuforge::reference {
namespace {

TEST(StridedWalk, GathersWhatItsOffsetsName) {
  test::for_all_seeds(500, [](test::Random& random) {
    constexpr int kMiddle = 1000;  // of the elements, so that a walk may go back
    StridedWalk walk;
    for (int loops = random.between(0, 5); loops > 0; --loops)
      walk.append(random.between(1, 5), random.one_of({0, 1, 1, 2, 3, 6, 25, -1, -4}));
    const size_t size = random.one_of({1, 2, 4, 8});
    const std::vector<uint8_t> elements = random.bytes(size * 2 * kMiddle);
    const int begin = random.between(0, static_cast<int>(walk.count()) - 1);
    const Range range{static_cast<size_t>(begin), static_cast<size_t>(random.between(
                                                      begin + 1, static_cast<int>(walk.count())))};

    std::vector<uint8_t> expected;
    for (size_t i = range.begin; i < range.end; ++i) {
      const uint8_t* element = &elements[(kMiddle + walk.offset(i)) * size];
      expected.insert(expected.end(), element, element + size);
    }
    std::vector<uint8_t> packed(expected.size());
    walk.gather(&elements[kMiddle * size], size, range, packed.data());
    EXPECT_EQ(packed, expected);
  });
}

}  // namespace
}  // namespace npuforge::reference
