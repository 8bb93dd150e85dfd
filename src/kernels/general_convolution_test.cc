#include "kernels/general_convolution.h"

#include "kernels/tap_runs.h"
#include "kernels/testing/cases.h"
#include "numeric/values.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using enum ElementType;
using Form = GeneralConvolution::Form;
using Values = std::vector<double>;

struct Types {
  ElementType input;
  ElementType weight;
  ElementType output;
};

std::vector<uint8_t> stored(ElementType type, const Values& values) {
  std::vector<uint8_t> bytes(values.size() * size_of(type));
  numeric::store_values(type, values.data(), values.size(), bytes.data());
  return bytes;
}

size_t output_count(const GeneralConvolution& c) {
  return c.batches * volume(c, &WindowAxis::output) * c.output_channels;
}

struct Case {
  GeneralConvolution convolution;
  Values input;
  Values weights;
  Values biases;
  int32_t input_zero_point = 0;
  int32_t weight_zero_point = 0;
};

/// Checks every kernel against the twin. Returns the outputs, or none after an overflow.
Values run_all(const Case& test, test::Random random = test::Random(0)) {
  GeneralConvolution c = test.convolution;
  c.biases = static_cast<int32_t>(test.biases.size());
  const bool guard_after = random.chance(0.7);
  const GuardedBytes input(stored(c.input_type, test.input), guard_after);
  const GuardedBytes weights(stored(c.weight_type, test.weights), guard_after);
  const GuardedBytes biases(stored(c.output_type, test.biases), guard_after);
  const auto operands = [&](uint8_t* output) {
    return ConvolutionOperands{input.data(),          weights.data(),         biases.data(),
                               test.input_zero_point, test.weight_zero_point, output};
  };
  Values result(output_count(c));
  const size_t size = result.size() * size_of(c.output_type);
  bool in_range = false;
  expect_same_as_twin(
      random, {}, size,
      [&](const Inputs&, uint8_t* output) {
        in_range = convolve(c, operands(output));
        numeric::load_values(c.output_type, output, result.size(), result.data());
        if (!in_range) std::fill_n(output, size, 0);
      },
      [&](Workspace& workspace, InstructionSet set) -> kernels::Run {
        const std::shared_ptr<GeneralKernel> kernel = make_kernel(c, workspace, set);
        return [&, kernel](const Inputs&, uint8_t* output) {
          EXPECT_EQ(kernel->run(operands(output)), in_range);
          if (!in_range) std::fill_n(output, size, 0);
        };
      });
  return in_range ? result : Values{};
}

GeneralConvolution along_a_row(Form form, WindowAxis columns,
                               Types types = {kInt8, kInt8, kInt32}) {
  return {.form = form,
          .axes = {WindowAxis{}, WindowAxis{}, columns},
          .input_type = types.input,
          .weight_type = types.weight,
          .output_type = types.output};
}

TEST(GeneralConvolution, SkipsPaddingAndSubtractsZeroPoints) {
  const WindowAxis axis{.input = 3, .output = 3, .taps = 2, .dilation = 2, .pad_before = 1};
  EXPECT_EQ(run_all({along_a_row(Form::kDense, axis), {2, 3, 4}, {9, 99}, {1000}, 1, -1}),
            (Values{1200, 1310, 1020}));
}

TEST(GeneralConvolution, TransposedSpreadsEachInput) {
  const WindowAxis axis{.input = 2, .output = 7, .taps = 3, .stride = 2, .pad_before = -1};
  EXPECT_EQ(run_all({along_a_row(Form::kTransposed, axis), {1, 10}, {1, 2, 3}}),
            (Values{0, 1, 2, 13, 20, 30, 0}));
}

TEST(GeneralConvolution, DepthwiseRepeatsEachChannel) {
  Case test{along_a_row(Form::kDepthwise, {}), {1, 10}, {1, 2, 3, 4}};
  test.convolution.input_channels = 2;
  test.convolution.output_channels = 4;
  EXPECT_EQ(run_all(test), (Values{1, 2, 30, 40}));
}

TEST(GeneralConvolution, MatricesHaveWeightsForEachBatch) {
  const GeneralConvolution product{
      .form = Form::kMatrices, .batches = 2, .input_channels = 2, .output_channels = 2};
  EXPECT_EQ(run_all({product, {1, 10, 2, 20}, {1, 2, 3, 4, 5, 6, 7, 8}}),
            (Values{31, 42, 150, 172}));
}

TEST(GeneralConvolution, ClampKeepsNan) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    Case test{along_a_row(Form::kDense, {3, 3}, {type, type, type}), {-1, NAN, 9}, {1}};
    test.convolution.min = 0;
    test.convolution.max = 6;
    EXPECT_THAT(run_all(test), testing::ElementsAre(0, testing::IsNan(), 6));
  }
}

TEST(GeneralConvolution, FindsOverflowByTheBias) {
  for (const Types types : {Types{kInt8, kInt8, kInt32}, Types{kInt16, kInt8, kInt48}}) {
    const auto highest = static_cast<double>(numeric::range_of(types.output).highest);
    for (const Form form : {Form::kDense, Form::kDepthwise}) {
      const GeneralConvolution c = along_a_row(form, {}, types);
      EXPECT_EQ(run_all({c, {2}, {3}, {highest - 6}}), Values{highest});
      EXPECT_EQ(run_all({c, {2}, {3}, {highest - 5}}), Values{});
      EXPECT_EQ(run_all({c, {2}, {-3}, {5 - highest}}), Values{-highest - 1});
      EXPECT_EQ(run_all({c, {2}, {-3}, {4 - highest}}), Values{});
    }
  }
}

TEST(GeneralConvolution, FindsOverflowOfAPartialSum) {
  // 33,025 products of 255 * 255 fit 32 bits, and one more does not.
  for (const int32_t terms : {33'025, 33'026}) {
    Case test{along_a_row(Form::kDense, {}),
              Values(terms, 127),
              Values(terms, 127),
              {-100'000},
              -128,
              -128};
    test.convolution.input_channels = terms;
    EXPECT_EQ(run_all(test), terms == 33'025 ? Values{33'025 * 65'025 - 100'000} : Values{});
  }
}

WindowAxis random_axis(test::Random& random, Form form) {
  if (form != Form::kTransposed) return random_window(random, 9).columns;
  if (random.chance(0.5)) {
    const int32_t input = random.between(1, 7);
    const int32_t stride = random.between(1, 3);
    return {input, input * stride, stride, stride};
  }
  return {.input = random.between(1, 7),
          .output = random.between(1, 14),
          .taps = random.between(1, 5),
          .stride = random.between(1, 4),
          .pad_before = random.between(-3, 3)};
}

/// Floats are small multiples of a power of two, so that they sum exactly in any order. Those in
/// float64 have more bits than float32 holds.
Values random_values(test::Random& random, ElementType type, size_t count) {
  Values values(count);
  for (double& value : values) {
    if (type == kFloat64) {
      value = random.between(-(1 << 27), 1 << 27) * 0x1p-25;
    } else if (numeric::is_float(type)) {
      value = random.between(-15, 15) / 4.0;
    } else {
      const auto half =
          static_cast<int>(std::min<int64_t>(numeric::range_of(type).highest, 1 << 29));
      value = random.between(-half - 1, half);
    }
  }
  return values;
}

Types random_types(test::Random& random) {
  return random.one_of<Types>({{kFloat32, kFloat32, kFloat32},
                               {kFloat64, kFloat32, kFloat64},
                               {kFloat16, kFloat64, kFloat64},
                               {kFloat16, kFloat16, kFloat16},
                               {kFloat16, kFloat16, kFloat32},
                               {kBfloat16, kBfloat16, kBfloat16},
                               {kFloat8E4m3, kFloat8E5m2, kFloat16},
                               {kInt8, kInt8, kInt32},
                               {kInt8, kInt4, kInt32},
                               {kInt16, kInt8, kInt48},
                               {kInt16, kInt16, kInt48}});
}

Case random_case(test::Random& random, Types types) {
  const Form form =
      random.one_of({Form::kDense, Form::kDepthwise, Form::kTransposed, Form::kMatrices});
  Case test{along_a_row(form, {}, types)};
  GeneralConvolution& c = test.convolution;
  c.batches = random.between(1, 2);
  // Deep sums make several groups of columns.
  const bool deep = form != Form::kDepthwise && random.chance(0.1);
  c.input_channels = deep ? random.between(600, 1100) : random_size(random, 33);
  c.output_channels = form == Form::kDepthwise ? c.input_channels * random.one_of({1, 1, 2, 3})
                                               : random_size(random, deep ? 80 : 33);
  if (form == Form::kMatrices || deep) {
    c.axes[2].input = c.axes[2].output = random_size(random, 17);
  } else {
    c.axes[1] = random_axis(random, form);
    c.axes[2] = random_axis(random, form);
    if (random.chance(0.2)) c.axes[0] = {.input = 3, .output = 3, .taps = 2, .pad_before = 1};
  }
  const size_t filters = (form == Form::kMatrices ? c.batches : 1) * c.output_channels;
  const size_t filter =
      volume(c, &WindowAxis::taps) * (form == Form::kDepthwise ? 1 : c.input_channels);
  test.input = random_values(random, types.input,
                             c.batches * volume(c, &WindowAxis::input) * c.input_channels);
  test.weights = random_values(random, types.weight, filters * filter);
  test.biases = random_values(random, types.output, random.one_of({0, 1, c.output_channels}));
  if (!numeric::is_float(types.input)) {
    test.input_zero_point = static_cast<int32_t>(random_values(random, types.input, 1)[0]);
    test.weight_zero_point = static_cast<int32_t>(random_values(random, types.weight, 1)[0]);
  } else if (random.chance(0.3)) {
    c.min = -2;
    c.max = 24;
  }
  return test;
}

TEST(GeneralConvolution, MatchesTheTwin) {
  test::for_all_seeds(300, [](test::Random& random) {
    const Case test = random_case(random, random_types(random));
    EXPECT_FALSE(run_all(test, random).empty());
  });
}

/// Returns how many times there was a packed kernel to compare.
int compare_packed(const Case& test, test::Random& random) {
  GeneralConvolution c = test.convolution;
  c.biases = static_cast<int32_t>(test.biases.size());
  const GuardedBytes input(stored(c.input_type, test.input), random.chance(0.7));
  const std::vector<uint8_t> weights = stored(c.weight_type, test.weights);
  const std::vector<uint8_t> biases = stored(c.output_type, test.biases);
  const auto twin = [&](const Inputs&, uint8_t* output) {
    EXPECT_TRUE(convolve(
        c, {input.data(), weights.data(), biases.data(), 0, test.weight_zero_point, output}));
  };
  int packed = 0;
  expect_same_as_twin(
      random, {}, output_count(c) * size_of(c.output_type), twin,
      [&](Workspace& workspace, InstructionSet set) -> kernels::Run {
        const std::shared_ptr<Kernel> kernel = make_packed_kernel(
            c, {weights.data(), biases.data(), test.weight_zero_point}, workspace, set);
        if (!kernel) return twin;
        ++packed;
        return [&, kernel](const Inputs&, uint8_t* output) { kernel->run(input.data(), output); };
      });
  return packed;
}

bool has_vectors() { return supported_instruction_sets().size() > 1; }

TEST(GeneralConvolution, PackedKernelsMatchTheTwin) {
  for (const Types types : {Types{kFloat32, kFloat32, kFloat32}, Types{kInt16, kInt8, kInt48}}) {
    const int cases = types.input == kFloat32 ? 400 : 120;
    int packed = 0;
    test::for_all_seeds(cases, [&](test::Random& random) {
      packed += compare_packed(random_case(random, types), random);
    });
    EXPECT_EQ(packed > cases / 4, has_vectors());
  }
}

/// Nearly all values of a case are the same end of their type, so that nothing cancels.
Values mostly_one_end(test::Random& random, ElementType type, size_t count) {
  const numeric::IntegerRange range = numeric::range_of(type);
  Values values(count, static_cast<double>(random.chance(0.6) ? range.lowest : range.highest));
  for (const double other : random_values(random, type, random.chance(0.5) ? count / 16 : 0))
    values[random.between(0, static_cast<int>(count) - 1)] = other;
  return values;
}

TEST(GeneralConvolution, PackedWordsSumFarBeyond32Bits) {
  test::for_all_seeds(40, [](test::Random& random) {
    const bool depthwise = random.chance(0.3);
    // 257 weights of 255 or 511 of 128 are the most that one lane can take.
    const int32_t depth = random.one_of({257, 258, 511, 512, random.between(500, 3000)});
    const int32_t rows = depthwise ? random.between(1, 3) : 1;
    const int32_t pixels = random_size(random, 17);
    Case test{along_a_row(depthwise ? Form::kDepthwise : Form::kDense, {pixels, pixels},
                          {kInt16, kInt8, kInt48})};
    GeneralConvolution& c = test.convolution;
    c.output_channels = random_size(random, 80);
    c.input_channels = depthwise ? c.output_channels : depth;
    if (depthwise) {
      c.axes[1] = {.input = rows, .taps = rows};
      c.axes[2] = {.input = pixels + depth / rows - 1, .output = pixels, .taps = depth / rows};
    }
    test.input = mostly_one_end(random, kInt16, volume(c, &WindowAxis::input) * c.input_channels);
    test.weights = mostly_one_end(
        random, kInt8, volume(c, &WindowAxis::taps) * c.output_channels * (depthwise ? 1 : depth));
    test.weight_zero_point = random.one_of({0, 0, -128, 127});
    test.biases = random_values(random, kInt48, c.output_channels);
    for (double& bias : test.biases) bias *= 0x1p17;
    EXPECT_EQ(compare_packed(test, random) > 0, has_vectors());
  });
}

TEST(GeneralConvolution, PackedWordsReachTheFirstSumBeyond32Bits) {
  constexpr int32_t kTerms = 512;  // of 2^22 each
  Case test{along_a_row(Form::kDense, {}, {kInt16, kInt8, kInt48}), Values(kTerms, INT16_MIN),
            Values(kTerms, INT8_MIN)};
  test.convolution.input_channels = kTerms;
  test::Random random(0);
  EXPECT_EQ(compare_packed(test, random) > 0, has_vectors());
}

TEST(GeneralConvolution, NothingIsPackedWhoseSumsCouldOverflow) {
  GeneralConvolution c = along_a_row(Form::kDense, {}, {kInt16, kInt8, kInt48});
  c.biases = 1;
  Workspace workspace(1);
  const uint8_t weight = 1;
  for (const double bias : {0x1p47 - 100, 100 - 0x1p47})
    EXPECT_FALSE(make_packed_kernel(c, {&weight, stored(kInt48, {bias}).data()}, workspace));
}

}  // namespace
}  // namespace npuforge::kernels
