// What a language model is asked for, and what it answers: see docs/llm.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuforge {

/// How the next token is chosen. The members act in the order in which they stand; the defaults
/// take the likeliest token.
struct Sampling {
  /// Shrinks, by this factor, the logit of each token that the prompt or the reply holds.
  double repetition_penalty = 1;
  /// Comes off a token's logit for each time that the reply holds it.
  double frequency_penalty = 0;
  /// Comes off once if the reply holds it at all.
  double presence_penalty = 0;
  /// Is added to the logits of these tokens.
  std::map<int32_t, float> logit_bias;
  /// 0 takes the likeliest token, and the members below do nothing.
  double temperature = 0;
  /// Keeps so many of the likeliest tokens; 0 keeps all.
  int top_k = 0;
  /// Keeps the fewest tokens whose probabilities add up to this.
  double top_p = 1;
  /// Drops tokens less likely than this share of the likeliest.
  double min_p = 0;
  /// The same seed, prompt and options give the same reply. A negative one draws a new seed.
  int64_t seed = 0;
};

struct GenerateOptions {
  Sampling sampling;
  /// Without it, only the model and the context end the reply.
  std::optional<size_t> new_tokens;
  /// The reply ends before the first of these to be completed.
  std::vector<std::string> stop;
  /// Goes on past the model's end tokens.
  bool ignore_end = false;
  /// Gets the reply as it grows, in pieces of whole UTF-8 that add up to `Reply::text`.
  std::function<void(std::string_view)> on_text;
  /// Is asked before each token, and each batch of the prompt.
  std::function<bool()> is_cancelled;
};

struct Reply {
  enum class Ending { kEndToken, kStopString, kTokenLimit, kContextFull, kCancelled };

  /// Without special tokens and the stop string. Empty if the pack has no tokenizer.
  std::string text;
  /// All that were chosen, with the end token or those of the stop string.
  std::vector<int32_t> tokens;
  Ending ending = Ending::kTokenLimit;
  /// How many tokens of the prompt the cache already held.
  size_t reused_tokens = 0;
  /// Until the logits of the first token.
  double prefill_seconds = 0;
  /// From then on, which covers one pass of the model for each token but the first.
  double decode_seconds = 0;
};

/// "end_token", "stop_string", "token_limit", "context_full" or "cancelled".
std::string_view name_of(Reply::Ending ending);

}  // namespace npuforge
