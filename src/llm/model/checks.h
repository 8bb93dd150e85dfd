// Tests of a pack's contents that need nothing but the pack.
#pragma once

#include <string>
#include <vector>

namespace npuforge::llm {

class Pack;

enum class Verdict { kPassed, kFailed, kSkipped };

struct Check {
  /// Such as "head_matches_embedding". Scripts may depend on it.
  std::string name;
  Verdict verdict = Verdict::kSkipped;
  /// What was measured and the limit that it was held to, or why nothing was.
  std::string finding;
  /// Why that is evidence, and what it cannot show.
  std::string rests_on;
};

/// Reads every weight and runs the model on both paths. Refuses a pack that cannot run.
std::vector<Check> check_pack(const Pack& pack, int threads);

}  // namespace npuforge::llm
