#include "kernels/language/language_kernels.h"

#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/instruction_set.h"
#include "numeric/float16.h"
#include "support/random.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using test::Random;
using Floats = std::vector<float>;

const LanguageKernels& plain() { return *supported_language_kernels().front(); }

Floats draw(Random& random, size_t count, double range) {
  Floats values(count);
  for (float& value : values)
    value = static_cast<float>(random.between(-9999, 9999) * range / 9999);
  return values;
}

void for_all_tables(int cases, const std::function<void(const LanguageKernels&, Random&)>& body) {
  for (const LanguageKernels* table : supported_language_kernels()) {
    SCOPED_TRACE(table->name);
    test::for_all_seeds(cases, [&](Random& random) { body(*table, random); });
  }
}

void expect_close(const Floats& actual, const Floats& expected, double absolute) {
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], absolute + 1e-5 * std::abs(expected[i])) << "at " << i;
  }
}

TEST(LanguageKernels, HaveATableForEachInstructionSet) {
  std::vector<std::string_view> tables;
  std::vector<std::string_view> sets;
  for (const LanguageKernels* table : supported_language_kernels()) tables.push_back(table->name);
  for (const InstructionSet set : supported_instruction_sets()) sets.push_back(name_of(set));
  EXPECT_EQ(tables, sets);
}

TEST(LanguageKernels, QuantizeToTheNearestCodeAsThePlainTwinDoes) {
  for_all_tables(100, [](const LanguageKernels& table, Random& random) {
    const size_t groups = random.between(1, 5);
    const double range = random.chance(0.1) ? 0 : random.magnitude(1e-40, 1e30);
    const Floats values = draw(random, groups * kGroupInputs, range);
    std::vector<ActivationGroup> actual(groups);
    std::vector<ActivationGroup> expected(groups);
    table.quantize(values.data(), groups, actual.data());
    plain().quantize(values.data(), groups, expected.data());
    ASSERT_EQ(std::memcmp(actual.data(), expected.data(), groups * sizeof(ActivationGroup)), 0);
    for (size_t i = 0; i < values.size(); ++i) {
      const ActivationGroup& group = actual[i / kGroupInputs];
      const double scale = group.scale;
      ASSERT_NEAR(scale * group.codes[i % kGroupInputs], values[i], 0.5001 * scale);
    }
  });
}

TEST(LanguageKernels, QuantizeTiesToEvenCodes) {
  for_all_tables(1, [](const LanguageKernels& table, Random&) {
    const float values[kGroupInputs] = {127, 0.5, 1.5, 2.5, -4.5};
    ActivationGroup group;
    table.quantize(values, 1, &group);
    EXPECT_EQ(std::vector<int>(group.codes, group.codes + 5), (std::vector{127, 0, 2, 2, -4}));
    EXPECT_EQ(group.sum, 127);
  });
}

TEST(LanguageKernels, QuantizeWhatIsNotANumberToAScaleThatIsNone) {
  for_all_tables(50, [](const LanguageKernels& table, Random& random) {
    Floats values = draw(random, kGroupInputs, 1);
    values[random.between(0, kGroupInputs - 1)] = random.one_of({NAN, INFINITY, -INFINITY});
    ActivationGroup group;
    table.quantize(values.data(), 1, &group);
    ASSERT_TRUE(std::isnan(group.scale));
  });
}

/// Random panels and activations. Some have every code at an extreme, where sums would saturate.
struct PanelCase {
  explicit PanelCase(Random& random)
      : format(
            random.one_of({PanelFormat::kCentred4, PanelFormat::kAffine4, PanelFormat::kCentred8})),
        panels(random.between(1, 3)),
        groups(random.between(1, 9)),
        tokens(random.between(1, 15)),
        stride(panels * kPanelRows + random.between(0, 3)),
        weights(panels * groups),
        packed(weights.size() * group_bytes(format)),
        activations(tokens * groups) {
    const int top = format == PanelFormat::kCentred8 ? 255 : 15;
    const bool extreme = random.chance(0.3);
    for (size_t index = 0; index < weights.size(); ++index) {
      WeightGroup& group = weights[index];
      for (size_t row = 0; row < kPanelRows; ++row) {
        const int end = random.one_of({0, top});
        for (auto& input : group.codes) input[row] = extreme ? end : random.between(0, top);
        const Floats factors = draw(random, 2, 1);
        group.scales[row] = numeric::to_bfloat16(factors[0]);
        group.minima[row] = format == PanelFormat::kAffine4 ? numeric::to_bfloat16(factors[1]) : 0;
      }
      pack_group(group, format, &packed[index * group_bytes(format)]);
    }
    Floats values = draw(random, activations.size() * kGroupInputs, 3);
    if (extreme) values.assign(values.size(), random.one_of({-1.F, 1.F}));
    plain().quantize(values.data(), activations.size(), activations.data());
  }

  Floats multiply(const LanguageKernels& table, size_t tokens_at_once) const {
    Floats output(tokens * stride, kUntouched);
    for (size_t token = 0; token < tokens; token += tokens_at_once) {
      table.multiply_panels({format, packed.data(), panels, groups, &activations[token * groups],
                             tokens_at_once, &output[token * stride], stride});
    }
    return output;
  }

  static constexpr float kUntouched = 12345;
  PanelFormat format;
  size_t panels, groups, tokens, stride;
  std::vector<WeightGroup> weights;
  std::vector<uint8_t> packed;
  std::vector<ActivationGroup> activations;
};

TEST(LanguageKernels, MultiplyPanelsByTheDefinitionOfTheirFormat) {
  for_all_tables(100, [](const LanguageKernels& table, Random& random) {
    const PanelCase c(random);
    const Floats output = c.multiply(table, c.tokens);
    for (size_t place = 0; place < output.size(); ++place) {
      const size_t row = place % c.stride;
      if (row >= c.panels * kPanelRows) {
        ASSERT_EQ(output[place], PanelCase::kUntouched);
        continue;
      }
      double sum = 0;
      double magnitude = 0;
      for (size_t index = 0; index < c.groups; ++index) {
        const WeightGroup& group = c.weights[row / kPanelRows * c.groups + index];
        const ActivationGroup& inputs = c.activations[place / c.stride * c.groups + index];
        const double scale = numeric::from_bfloat16(group.scales[row % kPanelRows]);
        const double minimum = numeric::from_bfloat16(group.minima[row % kPanelRows]);
        for (size_t i = 0; i < kGroupInputs; ++i) {
          const double scaled = scale * (group.codes[i][row % kPanelRows] - zero_code(c.format));
          const double input = double{inputs.scale} * inputs.codes[i];
          sum += (scaled + minimum) * input;
          magnitude += (std::abs(scaled) + std::abs(minimum)) * std::abs(input);
        }
      }
      ASSERT_NEAR(output[place], sum, 1e-6 * magnitude) << "at " << place;
    }
  });
}

TEST(LanguageKernels, GiveATokenTheSameBitsAloneAsInABatch) {
  for_all_tables(50, [](const LanguageKernels& table, Random& random) {
    const PanelCase c(random);
    ASSERT_EQ(c.multiply(table, c.tokens), c.multiply(table, 1));
  });
}

TEST(LanguageKernels, MatchThePlainTwinsOnRowsOfAnyLength) {
  for_all_tables(200, [](const LanguageKernels& table, Random& random) {
    const size_t count = random.between(1, 100);
    const double range = random.magnitude(0.01, 300);
    // Longer than `count`, so that a write beyond it shows.
    const Floats values = draw(random, 2 * count + 16, range);
    const Floats first = draw(random, count, 1);
    const Floats second = draw(random, count, 1);
    const auto compare = [&](const char* name, double absolute, const auto& call) {
      SCOPED_TRACE(name);
      Floats actual = values;
      Floats expected = values;
      call(table, actual.data());
      call(plain(), expected.data());
      expect_close(actual, expected, absolute);
    };
    using Table = const LanguageKernels&;
    compare("rms_norm", 0,
            [&](Table t, float* x) { t.rms_norm(x, first.data(), count, 1e-5F, x); });
    compare("add", 0, [&](Table t, float* x) { t.add(first.data(), count, x); });
    compare("rotate", 0,
            [&](Table t, float* x) { t.rotate(first.data(), second.data(), count, x); });
    compare("silu", 1e-20, [&](Table t, float* x) { t.silu_gate(x, first.data(), count, x); });
    // The twin's 1 + tanh cancels for negative gates.
    compare("gelu", 1e-6, [&](Table t, float* x) { t.gelu_gate(x, first.data(), count, x); });
    compare("softmax", 1e-20, [&](Table t, float* x) { t.softmax(0.3F, count, x); });
  });
}

TEST(LanguageKernels, StoreFloat16InTheCache) {
  for_all_tables(100, [](const LanguageKernels& table, Random& random) {
    const size_t count = random.between(1, 70);
    const size_t stride = random.one_of({1, 3});
    const Floats values = draw(random, count, random.magnitude(1e-7, 6e4));
    std::vector<uint16_t> actual(count * stride + 16, 7);
    std::vector<uint16_t> expected = actual;
    for (size_t i = 0; i < count; ++i) expected[i * stride] = numeric::to_float16(values[i]);
    table.store_in_cache(values.data(), count, stride, reinterpret_cast<uint8_t*>(actual.data()));
    ASSERT_EQ(actual, expected);
  });
}

TEST(LanguageKernels, MultiplyTheCacheAsThePlainTwinDoes) {
  for_all_tables(100, [](const LanguageKernels& table, Random& random) {
    const size_t rows = random.between(1, 10);
    const size_t depth = random.between(1, 70);
    const size_t columns = random.between(1, 10) * kCacheColumnMultiple;
    const Floats factors = draw(random, rows * (depth + 1), 1);
    const Floats values = draw(random, depth * columns, 1);
    std::vector<uint8_t> cached(values.size() * 2);
    plain().store_in_cache(values.data(), values.size(), 1, cached.data());
    Floats actual = draw(random, rows * (columns + 2), 1);
    Floats expected = actual;
    CacheProduct product{factors.data(), depth + 1, rows,          cached.data(),
                         depth,          columns,   actual.data(), columns + 2};
    table.multiply_cache(product);
    product.output = expected.data();
    plain().multiply_cache(product);
    expect_close(actual, expected, 2e-7 * static_cast<double>(depth));
  });
}

}  // namespace
}  // namespace npuforge::kernels
