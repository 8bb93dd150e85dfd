// Patterns of errors that no descriptor can be made to produce, and values that are not numbers.
#include "api/compare/diagnosis.h"

#include "api/compare/difference.h"
#include "support/random.h"
#include "support/testing.h"

namespace npuforge::api {
namespace {

using testing::HasSubstr;

constexpr int kChannels = 16;

/// The sums of a layer reach a quarter past each end of uint8. The reference clamps them, and
/// `target` is given each with its channel.
Cause diagnose_against(const std::function<int(int sum, int channel)>& target,
                       std::span<const Cause> warnings = {}) {
  const ir::Tensor tensor{"", ElementType::kUint8, {64, kChannels}, {{0.5F}, {128}}};
  test::Random random(1);
  std::vector<uint8_t> expected;
  std::vector<uint8_t> actual;
  for (int i = 0; i < tensor.elements(); ++i) {
    const int sum = random.between(-64, 319);
    expected.push_back(std::clamp(sum, 0, 255));
    actual.push_back(target(sum, i % kChannels));
  }
  return diagnose(tensor, {tensor, expected}, {tensor, actual}, warnings);
}

int with_two_dead_channels(int sum, int channel) {
  return channel == 3 || channel == 11 ? 128 : std::clamp(sum, 0, 255);
}

TEST(Diagnosis, WrappingWhereTheReferenceClampsIsSaturation) {
  EXPECT_EQ(diagnose_against([](int sum, int) { return sum & 255; }).kind,
            Cause::Kind::kSaturation);
}

TEST(Diagnosis, AGainIsFoundThoughBothSidesClamp) {
  const Cause cause =
      diagnose_against([](int sum, int) { return std::clamp(128 + (sum - 128) * 3 / 2, 0, 255); });
  EXPECT_EQ(cause.kind, Cause::Kind::kMultiplier);
  EXPECT_THAT(cause.explanation, testing::ContainsRegex("1\\.(49|50)"));
}

TEST(Diagnosis, OneStepIsRounding) {
  EXPECT_EQ(diagnose_against([](int sum, int) { return std::clamp(sum, 0, 255) | 1; }).kind,
            Cause::Kind::kRounding);
}

TEST(Diagnosis, WithoutAPatternTheChannelsAreNamed) {
  const Cause cause = diagnose_against(with_two_dead_channels);
  EXPECT_EQ(cause.kind, Cause::Kind::kUnknown);
  EXPECT_THAT(cause.explanation, HasSubstr("2 of 16 channels (3, 11)"));
}

TEST(Diagnosis, WithoutAPatternTheLayersWarningIsTheSuspect) {
  const Cause warning{Cause::Kind::kChannelSpread};
  EXPECT_EQ(diagnose_against(with_two_dead_channels, {&warning, 1}).kind, warning.kind);
}

Difference between_floats(const std::vector<float>& expected, const std::vector<float>& actual) {
  const ir::Tensor tensor{"", ElementType::kFloat32, {static_cast<int32_t>(expected.size())}};
  return {{tensor, base::bytes_of(expected)}, {tensor, base::bytes_of(actual)}};
}

TEST(Difference, AFloatsStepIsA255thOfItsRange) {
  EXPECT_DOUBLE_EQ(between_floats({-10, 500}, {-10, 506}).max_error(), 3);
  EXPECT_DOUBLE_EQ(between_floats({3, 4}, {4, 3}).cosine(), 24.0 / 25);
}

TEST(Difference, WhatIsNoNumberCountsOnlyIfTheOtherSideIsOne) {
  EXPECT_EQ(between_floats({NAN, INFINITY, 1}, {NAN, INFINITY, 1}).max_error(), 0);
  const Difference lost = between_floats({2, 1}, {NAN, 1});
  EXPECT_EQ(lost.max_error(), 255);
  EXPECT_TRUE(std::isfinite(lost.cosine()));
  EXPECT_EQ(between_floats({0, 0}, {0, 1}).cosine(), 0);
}

TEST(Difference, LargeIntegersAreToldApart) {
  const ir::Tensor tensor{"", ElementType::kInt32, {1}};
  const std::vector<int32_t> expected{INT32_MAX};
  const std::vector<int32_t> actual{INT32_MAX - 1};
  EXPECT_EQ(
      Difference({tensor, base::bytes_of(expected)}, {tensor, base::bytes_of(actual)}).max_error(),
      1);
}

}  // namespace
}  // namespace npuforge::api
