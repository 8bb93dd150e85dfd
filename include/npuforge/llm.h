// Runs a language-model pack on this machine's processor or an RK3588's NPU. Link npuforge::llm.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/error.h"
#include "npuforge/generation.h"
#include "npuforge/session.h"

namespace npuforge {

struct LanguageModelOptions {
  /// 0 is one for each processor, up to 8.
  int threads = 0;
  /// The most tokens of a prompt and its reply. 0 is all that the model was trained for.
  size_t context = 0;
  /// Computes in plain float32, which is far slower.
  bool precise = false;
  /// False leaves the tokenizer and the chat template unread, for work on token ids alone.
  bool read_tokenizer = true;
  /// "cpu", or "rk3588", whose NPU then does all products with the weights, in FP16.
  std::string target = "cpu";
  DeviceChoice device = DeviceChoice::kAuto;
};

struct ChatMessage {
  std::string role;  ///< "system", "user" or "assistant"
  std::string content;
};

/// A conversation with all that a chat template can read, as the JSON text of the arguments of
/// transformers' `apply_chat_template`.
struct JsonChat {
  std::string messages;   ///< an array
  std::string tools;      ///< an array, or empty
  std::string variables;  ///< an object such as {"enable_thinking": false}, or empty
};

/// A pack's weights, tokenizer and chat template, and the cache of one sequence. One thread at a
/// time may call the members that are not const; any thread may call the others meanwhile.
class LanguageModel {
 public:
  explicit LanguageModel(const std::string& folder, const LanguageModelOptions& options = {});
  LanguageModel(LanguageModel&&) noexcept;
  LanguageModel& operator=(LanguageModel&&) noexcept;
  ~LanguageModel();

  size_t vocabulary() const;
  size_t context() const;
  int threads() const;
  /// Such as "avx2", or "precise".
  std::string_view kernel_set() const;
  std::string_view target() const;
  /// "sim" or "board"; "cpu" for a target without an NPU.
  std::string_view device() const;
  bool has_tokenizer() const;
  bool has_chat_template() const;

  /// A text to be continued, with the first token that the model expects.
  std::vector<int32_t> encode(std::string_view text) const;
  /// A conversation, through the model's template, up to where the assistant answers. A message
  /// that spells a special token stays text.
  std::vector<int32_t> encode_chat(std::span<const ChatMessage> messages) const;
  std::vector<int32_t> encode_chat(const JsonChat& chat) const;
  std::string decode(std::span<const int32_t> tokens) const;

  /// Throws the Error with which `generate` would refuse these, if any.
  void validate(std::span<const int32_t> prompt, const GenerateOptions& options) const;

  /// Continues `prompt`. The start that it shares with the last prompt and reply is not computed
  /// again, which changes nothing but the time.
  Reply generate(std::span<const int32_t> prompt, const GenerateOptions& options = {});

  /// One row of `vocabulary()` values for each token: the logits of the token after it.
  std::vector<float> logits(std::span<const int32_t> tokens);

  /// Empties the cache.
  void forget();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// One test of a pack's contents.
struct PackCheck {
  std::string name;
  std::string verdict;   ///< "passed", "failed" or "skipped"
  std::string finding;   ///< what was measured and its limit, or why nothing was
  std::string rests_on;  ///< why that is evidence, and what it cannot show
};

/// Reads every weight, and compares the fast path with the precise one. A pack that cannot run is
/// an Error.
std::vector<PackCheck> check_pack(const std::string& folder, int threads = 0);

}  // namespace npuforge
