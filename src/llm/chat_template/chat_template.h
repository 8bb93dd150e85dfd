// Messages to a prompt, by a model's own Jinja template: see docs/llm-text.md.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "llm/chat_template/budget.h"
#include "llm/tokenizer/tokenizer.h"

namespace npuforge::llm {

/// The arguments of transformers' `apply_chat_template`. They are JSON text because templates may
/// read any key, and print objects in the order of their keys.
struct Conversation {
  /// An array such as [{"role": "user", "content": "Hi"}].
  std::string messages;
  /// An array of tool descriptions, or empty.
  std::string tools;
  /// An object of further variables such as {"enable_thinking": false}, or empty.
  std::string variables;
  bool add_generation_prompt = true;
};

struct Prompt {
  std::string text;
  /// The parts of `text` that came from the conversation and not from the template.
  std::vector<TextRange> quoted;

  /// The tokens to feed. A message that spells a special token stays text, so it cannot end its
  /// turn or open another; with `trust_messages` it becomes that token, as in transformers.
  std::vector<int32_t> encode(const Tokenizer& tokenizer, bool trust_messages = false) const;
};

/// Immutable, cheap to copy, and safe to use on several threads at once.
class ChatTemplate {
 public:
  /// Reads chat_template.jinja, or else `chat_template` of tokenizer_config.json, and the latter's
  /// `bos_token` and its kin. Nothing if the folder has no template.
  static std::optional<ChatTemplate> load(const std::string& folder);

  /// Refuses, as bad input, a conversation that is malformed, that the template itself refuses, or
  /// that takes it past a limit. The message names the template's line.
  Prompt render(const Conversation& conversation, size_t most_steps = jinja::kMaxSteps) const;

 private:
  struct Parts;

  std::shared_ptr<const Parts> parts_;
};

}  // namespace npuforge::llm
