#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <vector>

#include "npuforge/generation.h"

namespace npuforge::llm {

/// Refuses a value outside its range, by name.
void validate(const Sampling& sampling, size_t vocabulary);

/// Chooses the tokens of one reply.
class Sampler {
 public:
  /// `sampling` must be valid, and `prompt` within the vocabulary.
  Sampler(const Sampling& sampling, std::span<const int32_t> prompt);

  /// Chooses a token, and counts it as part of the reply. Among equals the lower id is likelier.
  int32_t next(std::span<const float> logits);

 private:
  struct Candidate {
    float weight;  ///< its probability over the likeliest token's
    int32_t token;
  };

  std::span<const float> adjust(std::span<const float> logits);
  void find_candidates(std::span<const float> logits, float largest);
  void keep_nucleus();
  double total_weight() const;
  int32_t draw();

  Sampling sampling_;
  std::mt19937_64 random_;
  /// How often the reply holds each token; 0 for one that only the prompt holds.
  std::map<int32_t, int> counts_;
  std::vector<float> adjusted_;
  std::vector<Candidate> candidates_;
};

}  // namespace npuforge::llm
