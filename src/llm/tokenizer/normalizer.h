// What is done to text before it is split into words.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace npuforge::llm {

struct Normalizer {
  enum class Kind { kNfc, kPrepend, kReplace };

  Kind kind = Kind::kNfc;
  std::string pattern;  // what kReplace looks for; never empty
  std::string content;  // what kPrepend and kReplace write
};

std::string normalize(std::span<const Normalizer> steps, std::string_view text);

}  // namespace npuforge::llm
