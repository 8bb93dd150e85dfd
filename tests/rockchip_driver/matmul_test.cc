#include "stand_in_rknpu.h"
#include "stand_in_rocket.h"
#include "support/random.h"
#include "support/testing.h"
#include "targets/rockchip/driver/survey.h"
#include "targets/rockchip/matmul/matrix_product.h"

namespace npuforge::rockchip {
namespace {

/// The stand-ins keep the two sides' copies of a buffer apart, so a missing hand-over shows.
void expect_products(StandInRk3588& kernel) {
  constexpr int kRows = 37;
  constexpr int kDepth = 4100;
  constexpr int kColumns = 70;
  constexpr int kZeroPoint = 3;
  const std::unique_ptr<runtime::Device> board = open_board(survey(kernel).boards.at(0), kernel);
  MatrixUnit unit(*board);
  MatrixProduct product(unit, {kDepth, kColumns, ElementType::kInt8, ElementType::kInt32});
  product.set_scaling({.input_zero_point = kZeroPoint});
  test::Random random(1);
  for (const uint32_t core_mask : {0, 0, 4, 3, 7}) {
    const std::vector<uint8_t> a = random.bytes(size_t{kRows} * kDepth);
    const std::vector<uint8_t> b = random.bytes(size_t{kDepth} * kColumns);
    std::vector<int32_t> expected(size_t{kRows} * kColumns);
    for (size_t i = 0; i < expected.size(); ++i) {
      for (size_t k = 0; k < kDepth; ++k) {
        expected[i] += (static_cast<int8_t>(a[i / kColumns * kDepth + k]) - kZeroPoint) *
                       static_cast<int8_t>(b[k * kColumns + i % kColumns]);
      }
    }
    std::vector<uint8_t> c(expected.size() * sizeof(int32_t));
    unit.set_core_mask(core_mask);
    product.set_weights({ElementType::kInt8, kDepth, kColumns}, b.data());
    product.multiply({a.data(), kDepth}, kRows, {c.data(), c.size() / kRows});
    EXPECT_TRUE(base::values_of<int32_t>(c) == expected) << "core mask " << core_mask;
  }
}

TEST(MatrixProducts, RunOnRocket) {
  StandInRocket kernel;
  expect_products(kernel);
}

TEST(MatrixProducts, RunOnRknpu) {
  StandInRknpu kernel;
  expect_products(kernel);
}

}  // namespace
}  // namespace npuforge::rockchip
