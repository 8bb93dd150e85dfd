#include "llm/model/model.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "base/file.h"
#include "llm/model/matrix_product.h"
#include "tiny_packs.h"

namespace npuforge::llm {
namespace {

using Floats = std::vector<float>;
using Tokens = std::vector<int32_t>;
using test::rejects;

constexpr size_t kVocabulary = 128;

Floats all_logits(Model& model, std::span<const int32_t> tokens) {
  Floats logits(tokens.size() * kVocabulary);
  model.feed(tokens, logits);
  return logits;
}

Floats last_logits(Model& model, std::span<const int32_t> tokens) {
  const std::span<const float> logits = model.feed(tokens);
  return {logits.begin(), logits.end()};
}

Tokens random_tokens(test::Random& random, size_t count) {
  Tokens tokens(count);
  for (int32_t& token : tokens) token = random.between(0, kVocabulary - 1);
  return tokens;
}

double cosine(const float* a, const float* b) {
  const auto dot = [](const float* x, const float* y) {
    return std::inner_product(x, x + kVocabulary, y, 0.0);
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

class TinyPack : public test::SharedDataTest, public testing::WithParamInterface<const char*> {
 protected:
  void TearDown() override { unsetenv("NPUFORGE_ISA"); }

  static Pack pack() { return Pack(test::tiny_pack(GetParam())); }
  static Tokens prompt() { return test::expected_tokens(GetParam(), "input_ids"); }
  static Floats transformers_logits() {
    return base::values_of<float>(
        base::map_file(test::tiny_pack(GetParam()) + "/logits.f32").view());
  }
};

INSTANTIATE_TEST_SUITE_P(All, TinyPack, testing::ValuesIn(test::kTinyPacks),
                         [](const auto& name) { return name.param; });

TEST_P(TinyPack, PreciseGivesTransformersLogitsAndGreedyTokens) {
  Model model(pack(), {.precise = true});
  Floats logits = all_logits(model, prompt());
  ASSERT_THAT(logits, testing::Pointwise(testing::FloatNear(1e-4F), transformers_logits()));

  logits.erase(logits.begin(), logits.end() - kVocabulary);
  const Tokens greedy = test::expected_tokens(GetParam(), "greedy_next");
  ASSERT_EQ(greedy.size(), 8);
  for (const int32_t token : greedy) {
    ASSERT_EQ(std::ranges::max_element(logits) - logits.begin(), token);
    logits = last_logits(model, {&token, 1});
  }
}

TEST_P(TinyPack, EveryKernelSetIsCloseToTransformersAtEveryPosition) {
  const Floats expected = transformers_logits();
  for (const kernels::LanguageKernels* table : kernels::supported_language_kernels()) {
    setenv("NPUFORGE_ISA", std::string(table->name).c_str(), 1);
    Model model(pack(), {});
    ASSERT_EQ(model.kernel_set(), table->name);
    const Floats logits = all_logits(model, prompt());
    for (size_t row = 0; row < expected.size(); row += kVocabulary) {
      EXPECT_GE(cosine(&logits[row], &expected[row]), 0.999) << table->name;
    }
  }
}

TEST_P(TinyPack, LogitsDependOnNeitherThreadsNorBatchesNorWhatWasRewound) {
  test::for_all_seeds(3, [](test::Random& random) {
    const Tokens tokens = random_tokens(random, 300);
    Model whole(pack(), {.threads = 1});
    const Floats expected = all_logits(whole, tokens);

    Model model(pack(), {.threads = random.between(2, 3)});
    for (size_t held = 0; held < tokens.size();) {
      if (random.chance(0.3)) {
        model.feed(random_tokens(random, random.between(1, 70)));
        const size_t kept = model.rewind(held);
        ASSERT_EQ(kept, GetParam() == std::string("lfm2") ? held / 64 * 64 : held);
        held = kept;
      }
      const size_t count = std::min<size_t>(random.one_of({1, 2, 9, 50, 140}), 300 - held);
      const Floats logits = last_logits(model, std::span(tokens).subspan(held, count));
      held += count;
      ASSERT_TRUE(std::equal(logits.begin(), logits.end(), &expected[(held - 1) * kVocabulary]));
    }
    ASSERT_TRUE(std::ranges::equal(model.tokens(), tokens));
    ASSERT_EQ(model.rewind(1000), tokens.size());
  });
}

class Models : public test::SharedDataTest {};

TEST_F(Models, RefuseWhatDoesNotFitAndStayAsTheyWere) {
  const Pack pack(test::tiny_pack("llama3"));
  EXPECT_THAT([&] { Model(pack, {.context = 4097}); }, rejects("more than the 4096"));

  Model model(pack, {.context = 5});
  model.feed(Tokens{1, 2, 3});
  EXPECT_THAT([&] { model.feed(Tokens{4, 5, 6}); }, rejects("6 tokens, and the context holds 5"));
  EXPECT_THAT([&] { model.feed(Tokens{4, 128}); }, rejects("has token 128"));
  EXPECT_THAT([&] { model.feed(Tokens{-1}); }, rejects("has token -1"));
  EXPECT_THAT([&] { model.feed(Tokens{}); }, rejects("is empty"));
  Model fresh(pack, {});
  EXPECT_EQ(last_logits(model, Tokens{4, 5}), last_logits(fresh, Tokens{1, 2, 3, 4, 5}));
}

TEST_F(Models, RefuseToGiveLogitsThatAreNotNumbers) {
  test::PackCopy copy("llama3");
  std::ranges::fill(copy.bytes({Role::kDown, 0}).first(2), 0xFF);
  for (const bool precise : {false, true}) {
    Model model(copy.open(), {.precise = precise});
    EXPECT_THAT([&] { model.feed(Tokens{1, 2}); }, rejects("pack check"));
    EXPECT_TRUE(model.tokens().empty());
  }
}

TEST_F(Models, UseTheLongFactorsForAllOfASequenceBeyondTheOriginalContext) {
  test::PackCopy copy("phi4");
  copy.replace_in_config("4096", "16");
  copy.replace_in_config("131072", "256");
  Model model(copy.open(), {.precise = true});

  // The long factors in the short ones' place. Each context is the square of the original one, so
  // both models multiply their cosines and sines by the same number.
  test::PackCopy swapped("phi4");
  swapped.replace_in_config("4096", "64");
  swapped.replace_in_config("131072", "4096");
  swapped.replace_in_config("short_factor", "other_factor");
  swapped.replace_in_config("long_factor", "short_factor");
  swapped.replace_in_config("other_factor", "long_factor");
  Model always_long(swapped.open(), {.precise = true});

  const Tokens tokens = test::expected_tokens("phi4", "input_ids");
  const Floats while_short = last_logits(model, std::span(tokens).first(16));
  EXPECT_THAT(last_logits(model, std::span(tokens).subspan(16)),
              testing::Pointwise(testing::FloatNear(1e-4F), last_logits(always_long, tokens)));
  model.rewind(15);
  EXPECT_EQ(last_logits(model, std::span(tokens).subspan(15, 1)), while_short);

  // A prompt that arrives in parts takes the long factors from its first part on.
  EXPECT_EQ(model.rewind(15, tokens.size()), 0);
  const std::span<const int32_t> start = std::span(tokens).first(8);
  always_long.rewind(0);
  EXPECT_THAT(last_logits(model, start),
              testing::Pointwise(testing::FloatNear(1e-4F), last_logits(always_long, start)));
}

TEST_F(Models, HandEveryProjectionToTheEngineThatTheyAreGiven) {
  struct CountingEngine : MatrixEngine {
    std::unique_ptr<MatrixProduct> prepare(std::span<const Matrix> parts, size_t) override {
      matrices += parts.size();
      return make_plain_product(pool, parts);
    }
    base::ThreadPool pool{1};
    size_t matrices = 0;
  } engine;
  const Pack pack(test::tiny_pack("qwen3"));
  Model model(pack, {.precise = true, .matrix_engine = &engine});
  Model own(pack, {.precise = true});
  EXPECT_EQ(engine.matrices, 2 * 7 + 1);
  EXPECT_EQ(last_logits(model, Tokens{1, 2}), last_logits(own, Tokens{1, 2}));
}

}  // namespace
}  // namespace npuforge::llm
