// The shortcuts of the CPU target against the reference, with every instruction set.
#include <bit>
#include <cmath>

#include "numeric/values.h"
#include "support/testing.h"
#include "targets/cpu/testing.h"

namespace npuforge::cpu {
namespace {

using enum ElementType;
using numeric::Rescale;
using numeric::Rounding;

TEST(CpuHost, PoolsMatch) {
  test::for_all_seeds(60, [](test::Random& random) {
    const ir::Shape image = random_image(random);
    std::array<int32_t, 2> size{};
    ir::Sliding sliding;
    for (size_t axis = 0; axis < 2; ++axis) {
      size[axis] = random.between(1, std::min(image[axis + 1], 5));
      sliding.stride[axis] = random.between(1, 3);
      sliding.pad_before[axis] = random.between(0, size[axis] - 1);
      sliding.pad_after[axis] = random.between(0, size[axis] - 1);
    }
    check(ir::Pool2d{false, size, sliding},
          {constant(random, random.one_of({kInt8, kUint8, kFloat32}), image, true)});
    // A value of at most 8 passes through at most eight additions and a division.
    check(ir::AveragePool2d{size, sliding}, {constant(random, kFloat32, image)},
          {.absolute = 8 * 9 * 0x1p-24});
    check(ir::Pool2d{true, size, sliding},
          {constant(random, kFloat32, image), scalar(0), scalar(0)}, {.absolute = 8 * 9 * 0x1p-24});
  });
}

TEST(CpuHost, InterpolationIsExact) {
  using enum ir::Interpolate::Method;
  test::for_all_seeds(90, [](test::Random& random) {
    const ElementType type = random.one_of({kInt8, kUint8, kFloat32});
    const int32_t mode = random.between(0, 2);
    check(ir::Interpolate{type == kInt8 ? kBilinearFixed : kBilinear,
                          {random.between(1, 40), random.between(1, 40)},
                          mode == 1,
                          mode == 2},
          {constant(random, type, random_image(random))});
  });
}

TEST(CpuHost, OperatorsOnBytesAreExact) {
  test::for_all_seeds(60, [](test::Random& random) {
    const ElementType type = random.one_of({kInt8, kUint8});
    const ir::Tensor input = constant(random, type, random_image(random));
    check(ir::Map{}, {input, constant(random, type, {256})});
    const auto rescale = Rescale::from_factor(random.magnitude(0.1, 10), Rounding::kDouble);
    check(ir::Quantize{{{rescale}, 0, 255}}, {input}, {}, kUint8);
    check(ir::ArgMax{random.between(1, 3)}, {input}, {}, random.one_of({kInt32, kInt64}));
    ir::Mean mean{random.one_of<std::vector<int32_t>>({{1, 2}, {3}, {0, 1}, {1, 3}})};
    double factor = 1;
    for (const int32_t axis : mean.axes) factor /= input.shape[axis];
    mean.epilogue = {{numeric::Rescale::from_factor(factor, numeric::Rounding::kDouble)},
                     numeric::lowest_8_bit(type),
                     numeric::lowest_8_bit(type) + 255};
    check(mean, {input});
  });
}

TEST(CpuHost, NormalizingPixelsIsExact) {
  test::for_all_seeds(40, [](test::Random& random) {
    const ir::Shape image{1, random.between(1, 40), random.between(1, 40), random.between(1, 5)};
    check(ir::Normalize{},
          {constant(random, kFloat32, image, true), constant(random, kFloat32, {image[3]}),
           constant(random, kFloat32, {image[3]})});
  });
}

TEST(CpuHost, CastsFromFloatsToBytesAreExact) {
  test::for_all_seeds(40, [](test::Random& random) {
    // The result takes this quantisation, and a float's own is ignored.
    const ir::Quantization quantization{{random.one_of({1.F, 0.25F, 0.037F})},
                                        {random.between(0, 127)}};
    ir::Tensor any = constant(random, kFloat32, random_image(random), true);
    std::vector<float> near_ties;
    for (int whole = -260; whole < 260; ++whole) {
      const float tie = (whole + 0.5F) * quantization.scales[0];
      near_ties.insert(near_ties.end(),
                       {std::nextafter(tie, 0.F), tie, std::nextafter(tie, 2 * tie)});
    }
    ir::Tensor ties{"",
                    kFloat32,
                    {static_cast<int32_t>(near_ties.size())},
                    quantization,
                    base::SharedBytes::copy_of(base::bytes_of(near_ties))};
    any.quantization = quantization;
    for (const ir::Tensor& input : {any, ties})
      check(ir::Cast{}, {input}, {}, random.one_of({kInt8, kUint8}));
  });
}

TEST(CpuHost, FunctionsOfTwoBytesAreExact) {
  test::for_all_seeds(10, [](test::Random& random) {
    const auto operand = [&] {
      return constant(random, kInt8, random.one_of<ir::Shape>({{40, 30, 17}, {40, 30, 1}, {17}}));
    };
    const auto rescale = numeric::Rescale::from_factor(0.01, numeric::Rounding::kDouble);
    check(ir::Combine{.rule = ir::Combine::Rule::kProduct, .epilogue = {{rescale}, -128, 127}},
          {operand(), operand()});
  });
}

/// Of `bits` with the sign, of every order of magnitude, and often at an end.
ir::Tensor integers(test::Random& random, ElementType type, ir::Shape shape, int bits) {
  ir::Tensor tensor = constant(random, type, std::move(shape));
  Bytes bytes(tensor.bytes());
  const int64_t highest = INT64_MAX >> (64 - bits);
  for (size_t at = 0; at < bytes.size(); at += size_of(type)) {
    const auto any = static_cast<int64_t>(random.magnitude(0.5, std::ldexp(0.999, bits - 1)));
    const auto value = random.one_of({any, -any, any, -any, highest, -highest - 1});
    numeric::store_values(type, &value, 1, &bytes[at]);
  }
  tensor.constant = base::SharedBytes(std::move(bytes));
  return tensor;
}

/// Multipliers with few bits make ties. Those of kHalfUp have LiteRT's 15 bits, or rarely more.
Rescale rescale_near(test::Random& random, double factor, Rounding rounding) {
  Rescale rescale = Rescale::from_factor(factor * random.magnitude(0.5, 2), rounding);
  const int dropped = rounding == Rounding::kHalfUp ? random.one_of({16, 16, 16, 15}) : 0;
  rescale.multiplier >>= dropped;
  rescale.shift = std::max(rescale.shift - dropped, 1);
  if (random.chance(0.3)) rescale.multiplier = std::bit_floor<uint64_t>(rescale.multiplier);
  if (random.chance(0.05)) rescale.shift = random.one_of({1, 30, 31, 32, 62});
  if (random.chance(0.02)) rescale.multiplier = 0;
  return rescale;
}

ir::Epilogue word_epilogue(test::Random& random) {
  const int32_t min = random.one_of({INT16_MIN, INT16_MIN, 0, random.between(INT16_MIN, 100)});
  return {{}, min, random.one_of({INT16_MAX, random.between(min, INT16_MAX)})};
}

TEST(CpuHost, RequantizingToWordsIsExact) {
  test::for_all_seeds(150, [](test::Random& random) {
    const ir::Shape shape = random_image(random);
    const auto rounding = random.one_of({Rounding::kHalfUp, Rounding::kDouble, Rounding::kFloat64});
    const int bits = random.one_of({18, 24, 32, 40, 48, 64});
    ir::Epilogue epilogue = word_epilogue(random);
    epilogue.rescales.resize(random.one_of({1, shape[3]}));
    for (Rescale& rescale : epilogue.rescales)
      rescale = rescale_near(random, std::ldexp(1, std::max(17 - bits, -30)), rounding);
    if (random.chance(0.1)) epilogue.rescales[0] = {INT32_MAX, 62, Rounding::kHalfUp};
    check(ir::Requantize{epilogue}, {integers(random, kInt48, shape, bits)}, {}, kInt16);
  });
}

TEST(CpuHost, RequantizingToWordsTellsAProductFromTheTieAboveIt) {
  // Each product is one short of a tie, in more digits than a double has.
  const Rescale rescale{32765, 45, Rounding::kHalfUp};
  std::vector<int64_t> sums;
  for (int64_t whole = INT16_MIN; whole < INT16_MAX; ++whole) {
    const int64_t product = ((2 * whole + 1) << (rescale.shift - 1)) - 1;
    if (product % rescale.multiplier == 0) sums.push_back(product / rescale.multiplier);
  }
  ASSERT_FALSE(sums.empty());
  ir::Tensor input{"", kInt48, {static_cast<int32_t>(sums.size())}};
  Bytes bytes(input.bytes());
  numeric::store_values(kInt48, sums.data(), sums.size(), bytes.data());
  input.constant = base::SharedBytes(std::move(bytes));
  check(ir::Requantize{{{rescale}, INT16_MIN, INT16_MAX}}, {input}, {}, kInt16);
}

TEST(CpuHost, SumsOfWordsTakeTheZeroPointOfTheirWeights) {
  test::for_all_seeds(5, [](test::Random& random) {
    check(ir::Convolution{ir::Convolution::Form::kDense, {1, 1}, {1, 1}, {1, 1}, {1, 1}},
          {integers(random, kInt16, {1, 5, 6, 7}, 16), constant(random, kInt8, {9, 3, 3, 7}),
           integers(random, kInt48, {9}, 40),
           ir::Tensor{.type = kInt16, .constant = base::SharedBytes(Bytes(2))},
           constant(random, kInt8, {})},
          {}, kInt48);
  });
}

TEST(CpuHost, ArithmeticOnWordsIsExact) {
  using enum ir::Combine::Rule;
  test::for_all_seeds(150, [](test::Random& random) {
    const ir::Shape shape = random_image(random);
    ir::Combine combine{.rule = random.one_of({kSum, kDifference, kProduct}),
                        .epilogue = word_epilogue(random)};
    const auto rescale = [&](double factor) {
      return rescale_near(random, factor, Rounding::kDouble);
    };
    if (combine.rule != kProduct) {
      combine.headroom_bits = random.one_of({1, 15, 15, 16});
      combine.input_rescales = {rescale(0.5), rescale(random.magnitude(0.01, 0.5))};
    }
    const int bits = combine.rule == kProduct ? 15 : combine.headroom_bits;
    combine.epilogue.rescales = {rescale(std::ldexp(1, 1 - bits))};
    check(combine, {integers(random, kInt16, shape, 16), integers(random, kInt16, shape, 16)});
  });
}

TEST(CpuHost, ConcatenationIsExact) {
  test::for_all_seeds(30, [](test::Random& random) {
    const ElementType type = random.one_of({kInt8, kFloat32});
    const int32_t axis = random.between(0, 3);
    ir::Shape shape = random_image(random);
    std::vector<ir::Tensor> parts(random.between(1, 4));
    for (ir::Tensor& part : parts) {
      shape[axis] = random.between(1, axis == 3 ? 40 : 3);
      part = constant(random, type, shape);
    }
    check(ir::Concatenate{axis}, parts);
  });
}

TEST(CpuHost, PaddingIsExact) {
  test::for_all_seeds(60, [](test::Random& random) {
    ir::Pad pad{ir::Shape(4), ir::Shape(4)};
    const int32_t axis = random.between(0, 3);
    pad.before[axis] = random.between(0, 3);
    pad.after[random.chance(0.8) ? axis : 3] = random.between(0, 3);
    check(pad, {constant(random, kInt8, random_image(random))});
    check(pad, {constant(random, kFloat32, random_image(random)), scalar(random.between(0, 1))});
  });
}

}  // namespace
}  // namespace npuforge::cpu
