#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "llm/generation/sampler.h"
#include "llm/generation/stop_filter.h"
#include "npuforge/error.h"

namespace npuforge::llm {
namespace {

/// The definitions, applied one after another to a sorted list of all tokens.
std::vector<double> plain_probabilities(const std::vector<float>& logits, const Sampling& how) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return logits[a] > logits[b]; });
  if (how.top_k != 0) order.resize(std::min<size_t>(order.size(), how.top_k));
  const auto softmax = [&] {
    std::vector<double> result(logits.size());
    for (const size_t token : order) result[token] = std::exp(logits[token] / how.temperature);
    const double total = std::accumulate(result.begin(), result.end(), 0.0);
    for (double& probability : result) probability /= total;
    return result;
  };
  const std::vector<double> before = softmax();
  size_t kept = 0;
  for (double sum = 0; kept < order.size() && (kept == 0 || sum < how.top_p); ++kept)
    sum += before[order[kept]];
  order.resize(kept);
  const double least = how.min_p * before[order[0]];
  std::erase_if(order, [&](size_t token) { return before[token] < least; });
  return softmax();
}

std::vector<int32_t> choose(const Sampling& how, const std::vector<float>& logits, size_t count,
                            const std::vector<int32_t>& prompt = {}) {
  Sampler sampler(how, prompt);
  std::vector<int32_t> tokens(count);
  std::ranges::generate(tokens, [&] { return sampler.next(logits); });
  return tokens;
}

TEST(Sampler, DrawsFromThePlainDistribution) {
  constexpr double kDraws = 4000;
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](std::initializer_list<double> values) {
      return values.begin()[random() % values.size()];
    };
    std::vector<float> logits(1 + random() % 30);
    for (float& logit : logits) logit = static_cast<float>(random() % 24) / 4 - 3;
    const Sampling how{.temperature = pick({0.3, 1, 2.5}),
                       .top_k = static_cast<int>(pick({0, 0, 1, 5, 100})),
                       .top_p = pick({1, 0, 0.47, 0.91}),
                       .min_p = pick({0, 0, 0.2}),
                       .seed = seed};
    const std::vector<double> expected = plain_probabilities(logits, how);
    const std::vector<int32_t> drawn = choose(how, logits, kDraws);
    for (size_t token = 0; token < logits.size(); ++token) {
      const double mean = expected[token] * kDraws;
      const double five_deviations = 5 * std::sqrt(mean * (1 - expected[token]));
      EXPECT_NEAR(std::ranges::count(drawn, token), mean, mean == 0 ? 0 : five_deviations + 2)
          << "seed " << seed << ", token " << token;
    }
  }
}

TEST(Sampler, TheSeedDecides) {
  const auto draw = [](int64_t seed) {
    return choose({.temperature = 1, .seed = seed}, std::vector<float>(100), 20);
  };
  EXPECT_EQ(draw(7), draw(7));
  EXPECT_NE(draw(7), draw(8));
  EXPECT_NE(draw(-1), draw(-1));
}

TEST(Sampler, PenaltiesAndBiasesMoveTheLikeliestToken) {
  using Tokens = std::vector<int32_t>;
  EXPECT_EQ(choose({}, {1, 3, 3}, 2), (Tokens{1, 1}));
  EXPECT_EQ(choose({.repetition_penalty = 2}, {4, 3, 1}, 3, {0}), (Tokens{1, 0, 0}));
  EXPECT_EQ(choose({.repetition_penalty = 2}, {-2, -3}, 2), (Tokens{0, 1}));
  EXPECT_EQ(choose({.frequency_penalty = 1}, {2.5, 1}, 4, {0}), (Tokens{0, 0, 1, 0}));
  EXPECT_EQ(choose({.presence_penalty = 2}, {2.5, 1}, 4, {0}), (Tokens{0, 1, 0, 0}));
  EXPECT_EQ(choose({.logit_bias = {{0, -100.0f}}}, {9, 1}, 1), (Tokens{1}));
}

TEST(Sampler, RefusesWhatIsNotANumber) {
  EXPECT_THROW(choose({}, {1, NAN}, 1), Error);
  EXPECT_THROW(validate({.temperature = NAN}, 2), Error);
  EXPECT_THROW(validate({.logit_bias = {{2, 1.0f}}}, 2), Error);
}

TEST(StopFilter, CutsAsIfTheTextCameByteByByte) {
  for (int seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const auto word = [&](size_t length) {
      std::string text(length, ' ');
      for (char& letter : text) letter = "abc"[random() % 3];
      return text;
    };
    const std::vector<std::string> stops = {word(2 + random() % 4), word(2 + random() % 4)};
    const std::string text = word(20);

    size_t matched = 0;
    std::string expected;
    for (size_t i = 0; i < text.size() && matched == 0; ++i) {
      expected += text[i];
      for (const std::string& stop : stops)
        if (expected.ends_with(stop)) matched = std::max(matched, stop.size());
    }
    expected.resize(expected.size() - matched);

    StopFilter filter(stops);
    std::string passed;
    for (size_t at = 0, length = 0; at < text.size(); at += length) {
      length = random() % 7;
      passed += filter.push(text.substr(at, length));
    }
    ASSERT_EQ(passed + filter.finish(), expected) << "seed " << seed;
    ASSERT_EQ(filter.has_stopped(), matched != 0) << "seed " << seed;
  }
}

TEST(StopFilter, HoldsBackOnlyWhatMayBeginAStop) {
  const std::vector<std::string> stops = {"END"};
  StopFilter filter(stops);
  EXPECT_EQ(filter.push("the EN"), "the ");
  EXPECT_EQ(filter.push("TRY"), "ENTRY");
}

}  // namespace
}  // namespace npuforge::llm
