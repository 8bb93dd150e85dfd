#include "llm/generation/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace npuforge::llm {
namespace {

void check_range(std::string_view name, double value, double least, double most) {
  if (!(value >= least && value <= most))
    base::reject("{} is {}, and must be from {} to {}", name, value, least, most);
}

constexpr auto kLikelier = [](const auto& first, const auto& second) {
  return first.weight != second.weight ? first.weight > second.weight : first.token < second.token;
};

/// A pack's scales may be anything, so its logits may too.
int32_t likeliest(std::span<const float> logits) {
  size_t best = 0;
  float largest = logits[0];
  for (size_t token = 0; token < logits.size(); ++token) {
    if (!std::isfinite(logits[token]))
      base::reject("the logit of token {} is {}; `npuforge pack check` tests the weights", token,
                   logits[token]);
    if (logits[token] > largest) {
      largest = logits[token];
      best = token;
    }
  }
  return static_cast<int32_t>(best);
}

}  // namespace

void validate(const Sampling& sampling, size_t vocabulary) {
  check_range("the repetition penalty", sampling.repetition_penalty, 0.01, 100);
  check_range("the frequency penalty", sampling.frequency_penalty, -2, 2);
  check_range("the presence penalty", sampling.presence_penalty, -2, 2);
  for (const auto& [token, bias] : sampling.logit_bias) {
    check_range("a token of logit_bias", token, 0, static_cast<double>(vocabulary - 1));
    check_range("a value of logit_bias", bias, -100, 100);
  }
  check_range("temperature", sampling.temperature, 0, 100);
  if (sampling.top_k < 0) base::reject("top_k is {}, and must be 0 or more", sampling.top_k);
  check_range("top_p", sampling.top_p, 0, 1);
  check_range("min_p", sampling.min_p, 0, 1);
}

Sampler::Sampler(const Sampling& sampling, std::span<const int32_t> prompt)
    : sampling_(sampling), random_(sampling.seed < 0 ? std::random_device()() : sampling.seed) {
  if (sampling.repetition_penalty == 1) return;
  for (const int32_t token : prompt) counts_[token] = 0;
}

int32_t Sampler::next(std::span<const float> logits) {
  logits = adjust(logits);
  int32_t token = likeliest(logits);
  if (sampling_.temperature > 0) {
    find_candidates(logits, logits[token]);
    if (sampling_.top_p < 1) keep_nucleus();
    std::erase_if(candidates_, [&](const Candidate& one) { return one.weight < sampling_.min_p; });
    token = draw();
  }
  ++counts_[token];
  return token;
}

std::span<const float> Sampler::adjust(std::span<const float> logits) {
  if (sampling_.repetition_penalty == 1 && sampling_.frequency_penalty == 0 &&
      sampling_.presence_penalty == 0 && sampling_.logit_bias.empty())
    return logits;
  adjusted_.assign(logits.begin(), logits.end());
  for (const auto& [token, count] : counts_) {
    double logit = logits[token];
    logit = logit > 0 ? logit / sampling_.repetition_penalty : logit * sampling_.repetition_penalty;
    if (count > 0) logit -= count * sampling_.frequency_penalty + sampling_.presence_penalty;
    adjusted_[token] = static_cast<float>(logit);
  }
  for (const auto& [token, bias] : sampling_.logit_bias) adjusted_[token] += bias;
  return adjusted_;
}

void Sampler::find_candidates(std::span<const float> logits, float largest) {
  // The weights hold logits at first, so that only the tokens that top_k keeps cost an exponential.
  candidates_.resize(logits.size());
  for (size_t i = 0; i < logits.size(); ++i) candidates_[i] = {logits[i], static_cast<int32_t>(i)};
  if (sampling_.top_k > 0 && static_cast<size_t>(sampling_.top_k) < candidates_.size()) {
    std::partial_sort(candidates_.begin(), candidates_.begin() + sampling_.top_k, candidates_.end(),
                      kLikelier);
    candidates_.resize(sampling_.top_k);
  }
  for (Candidate& one : candidates_)
    one.weight = std::exp(static_cast<float>((one.weight - largest) / sampling_.temperature));
}

void Sampler::keep_nucleus() {
  const double total = total_weight();
  // Tokens below this weigh less than 1 - top_p together, so they need not be sorted.
  const double negligible =
      std::min(1.0, (1 - sampling_.top_p) * total / static_cast<double>(candidates_.size()));
  std::erase_if(candidates_, [&](const Candidate& one) { return one.weight < negligible; });
  std::sort(candidates_.begin(), candidates_.end(), kLikelier);
  size_t kept = 1;
  double sum = candidates_[0].weight;
  while (kept < candidates_.size() && sum < sampling_.top_p * total)
    sum += candidates_[kept++].weight;
  candidates_.resize(kept);
}

double Sampler::total_weight() const {
  double total = 0;
  for (const Candidate& one : candidates_) total += one.weight;
  return total;
}

int32_t Sampler::draw() {
  // The standard fixes the engine's numbers, but not what its distributions make of them.
  const double point = std::ldexp(static_cast<double>(random_() >> 11), -53) * total_weight();
  double sum = 0;
  for (const Candidate& one : candidates_) {
    sum += one.weight;
    if (point < sum) return one.token;
  }
  return candidates_.back().token;
}

}  // namespace npuforge::llm
