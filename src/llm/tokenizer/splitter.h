// Cuts text into the words that no token may span.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

namespace npuforge::llm {

class Splitter {
 public:
  /// What becomes of a delimiter.
  enum class Behavior { kIsolated, kRemoved, kMergedWithPrevious };

  /// Delimiters are the matches of `pattern`, or with `invert` what lies between them. The pattern
  /// is in Oniguruma's dialect, as in tokenizer.json, unless it is `literal`.
  Splitter(std::string_view pattern, bool literal, Behavior behavior, bool invert);

  /// Visits the words, none empty, of `text`, which must be UTF-8.
  void split(std::string_view text, const std::function<void(std::string_view)>& visit) const;

 private:
  std::shared_ptr<void> code_;
  Behavior behavior_;
  bool invert_;
};

}  // namespace npuforge::llm
