#include "llm/tokenizer/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <new>
#include <string>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {
namespace {

/// Real patterns back up over a run of like characters a few times at most.
constexpr uint64_t kStepsPerByte = 32;
constexpr uint64_t kStepAllowance = 10'000;
/// For a pattern that is interpreted. The library's default is 20 GB.
constexpr uint32_t kMaxHeapKibibytes = 64 << 10;

std::string describe(int error) {
  PCRE2_UCHAR message[160] = {};
  pcre2_get_error_message(error, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

/// PCRE2's \s also matches U+180E, which Unicode no longer counts as a space.
std::string to_pcre2_dialect(std::string_view pattern) {
  std::string result;
  for (size_t at = 0; at < pattern.size();) {
    const std::string_view item = pattern.substr(at, pattern[at] == '\\' ? 2 : 1);
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    at += item.size();
  }
  return result;
}

template <typename T>
std::unique_ptr<T, void (*)(T*)> own(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

}  // namespace

Splitter::Splitter(std::string_view pattern, bool literal, Behavior behavior, bool invert)
    : behavior_(behavior), invert_(invert) {
  const std::string source = literal ? std::string(pattern) : to_pcre2_dialect(pattern);
  const uint32_t options =
      literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                                   options | PCRE2_UTF, &error, &offset, nullptr);
  if (code == nullptr) {
    base::reject("the pattern {} is unusable: {}", base::printable(pattern), describe(error));
  }
  code_ = own(code, pcre2_code_free);
  // Where machine code cannot be generated, pcre2_match interprets the pattern.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
}

void Splitter::split(std::string_view text,
                     const std::function<void(std::string_view)>& visit) const {
  const auto match = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto context = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_match_limit(
      context.get(), std::min<uint64_t>(kStepsPerByte * text.size() + kStepAllowance, UINT32_MAX));
  pcre2_set_heap_limit(context.get(), kMaxHeapKibibytes);

  size_t word_begin = 0;
  size_t done = 0;
  const auto end_word = [&](size_t end) {
    if (end > word_begin) visit(text.substr(word_begin, end - word_begin));
    word_begin = end;
  };
  const auto take = [&](size_t end, bool is_delimiter) {
    if (behavior_ == Behavior::kRemoved && is_delimiter) word_begin = end;
    if (behavior_ != Behavior::kMergedWithPrevious || is_delimiter) end_word(end);
    done = end;
  };

  for (size_t from = 0; from < text.size();) {
    const int status = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                                   PCRE2_NO_UTF_CHECK, match.get(), context.get());
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) base::reject("the tokenizer's pattern gave up: {}", describe(status));
    const size_t* bounds = pcre2_get_ovector_pointer(match.get());
    // \K, in a group that a lookaround calls, can put a match's start anywhere.
    if (bounds[0] < from || bounds[0] > bounds[1])
      base::reject("the tokenizer's pattern gives matches out of order");
    if (bounds[0] > done) take(bounds[0], invert_);
    take(bounds[1], !invert_);
    from = bounds[1] > from ? bounds[1] : next_character(text, from);
  }
  if (done < text.size()) take(text.size(), invert_);
  end_word(text.size());
}

}  // namespace npuforge::llm
