#include "kernels/addition.h"

#include "kernels/testing/cases.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using numeric::Rescale;
using numeric::Rounding;

Addition::Operand random_operand(test::Random& random) {
  const Rounding rounding = random.one_of({Rounding::kHalfUp, Rounding::kDouble});
  return {random_encoding(random), random.chance(0.2)
                                       ? extreme_rescale(random, rounding)
                                       : Rescale::from_factor(random.magnitude(0.1, 1), rounding)};
}

TEST(Addition, TwinBringsBothToOneScale) {
  const Addition addition{.first = {{ElementType::kUint8, 10}, {1, 1}},
                          .second = {{ElementType::kInt8, 0}, {1, 2}},
                          .headroom_bits = 4,
                          .epilogue = {.rescales = {{1, 4}}, .zero_point = 5}};
  EXPECT_EQ(add(addition, 30, 0xF8), 13);  // 20 / 2 - 8 / 4 + 5
}

/// Scales as a converter derives them, on all pairs of bytes. Simple ratios make many ties.
TEST(Addition, EveryPairMatchesTheTwin) {
  std::vector<uint8_t> first(1 << 16);
  std::vector<uint8_t> second(first.size());
  for (size_t i = 0; i < first.size(); ++i) {
    first[i] = i % 256;
    second[i] = i / 256;
  }
  test::for_all_seeds(40, [&](test::Random& random) {
    const Rounding rounding = random.one_of({Rounding::kHalfUp, Rounding::kDouble});
    const auto factor = [&](double low, double high) {
      return Rescale::from_factor(random.one_of({high, high / 3, random.magnitude(low, high)}),
                                  rounding);
    };
    Addition addition{first.size(),
                      {random_encoding(random), factor(0.05, 0.5)},
                      {random_encoding(random), factor(0.05, 0.5)},
                      20,
                      random_epilogue(random, 1, 1)};
    addition.epilogue.rescales = {factor(0x1p-21, 0x1p-18)};
    std::vector<uint8_t> expected(first.size());
    for (size_t i = 0; i < first.size(); ++i) expected[i] = add(addition, first[i], second[i]);
    for (const InstructionSet set : supported_instruction_sets()) {
      Workspace workspace(1);
      std::vector<uint8_t> output(first.size());
      make_kernel(addition, workspace, set)->run(first.data(), second.data(), output.data());
      ASSERT_TRUE(output == expected) << name_of(set);
    }
  });
}

TEST(Addition, MatchesTheTwin) {
  test::for_all_seeds(200, [](test::Random& random) {
    Addition addition{
        .count = static_cast<size_t>(random_size(random, random.one_of({100, 20000}))),
        .first = random_operand(random),
        .second = random_operand(random),
        .headroom_bits = random.between(0, 22)};
    addition.epilogue = random_epilogue(random, 1, 100 << addition.headroom_bits);
    expect_same_as_twin(
        random, {addition.count, addition.count}, addition.count,
        [&](const Inputs& inputs, uint8_t* output) {
          for (size_t i = 0; i < addition.count; ++i)
            output[i] = add(addition, inputs[0][i], inputs[1][i]);
        },
        [&](Workspace& workspace, InstructionSet set) -> kernels::Run {
          const std::shared_ptr<BinaryKernel> kernel = make_kernel(addition, workspace, set);
          return [kernel](const Inputs& inputs, uint8_t* output) {
            kernel->run(inputs[0], inputs[1], output);
          };
        });
  });
}

}  // namespace
}  // namespace npuforge::kernels
