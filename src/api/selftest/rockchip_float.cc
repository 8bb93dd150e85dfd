#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "api/selftest/programs.h"
#include "api/selftest/rockchip_works.h"

namespace npuforge::selftest {
namespace {

using rockchip::compile::Elementwise;

constexpr auto kFloat16 = rockchip::Precision::kFloat16;
constexpr int kHalfBits = 11;
constexpr int kSingleBits = 24;
constexpr double kLeastNormalHalf = 0x1p-14;

/// Sums each `group` of products exactly, and adds these up with so many bits.
double sum_in_groups(const Values& products, ptrdiff_t group, int bits) {
  double sum = 0;
  for (auto first = products.begin(); first != products.end(); first += group)
    sum = round_to_bits(std::accumulate(first, first + group, sum), bits);
  return sum;
}

/// Sums each `group` by pairs of neighbours, and adds these up, all in float32.
double sum_in_trees(Values products, size_t group) {
  for (; group > 1; group /= 2) {
    for (size_t i = 0; i < products.size() / 2; ++i)
      products[i] = round_to_bits(products[2 * i] + products[2 * i + 1], kSingleBits);
    products.resize(products.size() / 2);
  }
  return sum_in_groups(products, 1, kSingleBits);
}

Case sum_order() {
  // Products of 22 bits, so that nearly every addition rounds, and a double holds any sum.
  constexpr int kDepth = 128;
  const auto halves = [](size_t count, uint32_t seed) {
    return each(noise(count, -2047, 2047, seed), [](double x) { return x / 1024; });
  };
  Product product{kFloat16, kDepth, halves(4 * size_t{kDepth}, 1), halves(32 * size_t{kDepth}, 2)};
  const Values exponents = noise(product.kernels.size(), -4, 4, 3);
  for (size_t i = 0; i < exponents.size(); ++i)
    product.kernels[i] = std::ldexp(product.kernels[i], static_cast<int>(exponents[i]));

  std::vector<Rule> rules;
  const auto add = [&](std::string name, int group, int bits) {
    rules.push_back(product.rule(
        std::move(name), [&](const Values& terms) { return sum_in_groups(terms, group, bits); }));
  };
  add("channel by channel in float32", 1, kSingleBits);
  add("channel by channel in FP16", 1, kHalfBits);
  add("exactly, rounded once", kDepth, kSingleBits);
  for (const int group : {8, 16, 32, 64}) {
    add(fmt::format("exact groups of {}, added in float32", group), group, kSingleBits);
    rules.push_back(product.rule(fmt::format("trees of {} in float32", group), [&](Values terms) {
      return sum_in_trees(std::move(terms), group);
    }));
  }
  return {"fp16_sum_order", "The order and precision of a convolution's sum", product.runner(),
          rules};
}

/// Half of them are subnormal. The others tell a chip that flushes from one that writes nothing.
Values tiny_numbers() {
  return each(ramp(0, 256), [](double i) { return i * kLeastNormalHalf / 128; });
}

/// `results` gives the case's values for those numbers.
std::vector<Rule> kept_or_flushed(const std::function<Values(const Values&)>& results) {
  return {{"they are kept", results(tiny_numbers())},
          {"they become zero",
           results(each(tiny_numbers(), [](double x) { return x < kLeastNormalHalf ? 0 : x; }))}};
}

Values enlarged(const Values& numbers) {
  return each(numbers, [](double x) { return x * 1024; });
}

Case subnormal_features() {
  constexpr size_t kDepth = 32;
  const auto product = [](const Values& pixels) {
    return Product{kFloat16, kDepth, pixels, Values(16 * kDepth, 1024)};
  };
  const auto sum = [](const Values& terms) { return sum_in_groups(terms, kDepth, kSingleBits); };
  return {"fp16_subnormal_features", "What a convolution makes of subnormal inputs",
          product(tiny_numbers()).runner(), kept_or_flushed([&](const Values& pixels) {
            return product(pixels).rule("", sum).values;
          })};
}

Case narrowing() {
  // From 1024 to 2048, FP16 has just the whole numbers.
  const Values inputs = each(ramp(-128, 256), [](double i) { return i + (i < 0 ? -1100 : 1100); });
  return {"fp16_ties", "How a float32 result is rounded to FP16",
          pass_runner(kFloat16, inputs, {.bs = {.multiplier = 1.25}}),
          rounding_rules(each(inputs, [](double x) { return x * 1.25; }))};
}

Case overflow() {
  const Values inputs = each(ramp(-128, 256), [](double i) { return i + (i < 0 ? -256 : 256); });
  const auto with_sign = [&](double magnitude) {
    return each(inputs, [&](double x) { return std::copysign(magnitude, x); });
  };
  return {"fp16_overflow",
          "What becomes of a result that is too large for FP16",
          pass_runner(kFloat16, inputs, {.bs = {.multiplier = 1024}}),
          {{"infinity", with_sign(HUGE_VAL)}, {"the largest number", with_sign(65504)}}};
}

Case table_fraction() {
  const Values inputs = each(ramp(-128, 256), [](double i) { return i / 4; });
  const auto rule = [&](const char* name, double (*read)(double)) {
    return Rule{name, each(inputs, [&](double x) {
                  return zigzag_at(read(x), [](double part) { return part; });
                })};
  };
  return {"fp16_table",
          "Whether the fraction of a float counts in a table",
          pass_runner(kFloat16, inputs, {.table = zigzag_table()}),
          {rule("it counts", [](double x) { return x; }), rule("it is rounded off", nearest),
           rule("it is dropped, downward", [](double x) { return std::floor(x); }),
           rule("it is dropped, toward zero", [](double x) { return std::trunc(x); })}};
}

}  // namespace

Cases rockchip_float_cases() {
  // Small whole numbers, whose sums no order or precision changes.
  const Values whole = noise(1024, -15, 15, 4);
  const Product plain{kFloat16, 64, whole, noise(2048, -3, 3, 5)};
  return {{"fp16_product", "A matrix product from FP16 to float32", plain.runner()},
          {"fp16_stages", "BS, BN and a product in EW, on floats",
           pass_runner(kFloat16, whole,
                       {.bs = {.addend = 2, .multiplier = 0.5},
                        .bn = {.addend = -1, .multiplier = 3},
                        .ew = Elementwise{.op = Elementwise::Op::kMultiply}})},
          sum_order(),
          narrowing(),
          overflow(),
          {"fp16_subnormal_inputs", "What the DPU makes of subnormal inputs",
           pass_runner(kFloat16, tiny_numbers(), {.bs = {.multiplier = 1024}}),
           kept_or_flushed(enlarged)},
          {"fp16_subnormal_results", "What becomes of subnormal results",
           pass_runner(kFloat16, enlarged(tiny_numbers()), {.bs = {.multiplier = 1.0 / 1024}}),
           kept_or_flushed(std::identity())},
          subnormal_features(),
          table_fraction(),
          {"fp16_average", "The PPU's average of floats", pooling_runner(kFloat16, whole, true)}};
}

}  // namespace npuforge::selftest
