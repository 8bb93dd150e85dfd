#include "llm/generation/generation.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "llm/generation/sampler.h"
#include "llm/generation/stop_filter.h"

namespace npuforge {

std::string_view name_of(Reply::Ending ending) {
  constexpr std::string_view kNames[] = {"end_token", "stop_string", "token_limit", "context_full",
                                         "cancelled"};
  return kNames[static_cast<size_t>(ending)];
}

namespace llm {
namespace {

using Clock = std::chrono::steady_clock;
using Ending = Reply::Ending;

/// Large enough to cost no speed, and small enough for a long prompt to be cancelled soon.
constexpr size_t kTokensBetweenCancellations = 256;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Generation {
 public:
  Generation(Model& model, const std::optional<Tokenizer>& tokenizer,
             std::span<const int32_t> prompt, const GenerateOptions& options)
      : model_(model),
        prompt_(prompt),
        options_(options),
        sampler_(options.sampling, prompt),
        stops_(options.stop) {
    if (!tokenizer) return;
    decoder_.emplace(*tokenizer);
    if (!options.ignore_end) end_tokens_ = tokenizer->end_tokens();
  }

  Reply run() && {
    const std::optional<Ending> no_room = reached_limit();
    reply_.ending = no_room ? *no_room : prefill_and_decode();
    if (decoder_) emit(stops_.push(decoder_->finish()));
    emit(stops_.finish());
    return std::move(reply_);
  }

 private:
  Ending prefill_and_decode() {
    Clock::time_point start = Clock::now();
    const std::span<const float> logits = prefill();
    reply_.prefill_seconds = seconds_since(start);
    if (logits.empty()) return Ending::kCancelled;
    start = Clock::now();
    const Ending ending = decode(logits);
    reply_.decode_seconds = seconds_since(start);
    return ending;
  }

  /// The logits after the prompt, or none if it was cancelled.
  std::span<const float> prefill() {
    // The cache holds no logits, so the last token is always fed again.
    const std::span<const int32_t> reusable = prompt_.first(prompt_.size() - 1);
    const size_t shared = std::ranges::mismatch(reusable, model_.tokens()).in1 - reusable.begin();
    reply_.reused_tokens = model_.rewind(shared, prompt_.size());
    std::span<const float> logits;
    for (std::span<const int32_t> rest = prompt_.subspan(reply_.reused_tokens); !rest.empty();) {
      if (is_cancelled()) return {};
      const size_t batch = std::min(rest.size(), kTokensBetweenCancellations);
      logits = model_.feed(rest.first(batch));
      rest = rest.subspan(batch);
    }
    return logits;
  }

  Ending decode(std::span<const float> logits) {
    while (true) {
      const int32_t token = reply_.tokens.emplace_back(sampler_.next(logits));
      if (std::ranges::binary_search(end_tokens_, token)) return Ending::kEndToken;
      if (decoder_) emit(stops_.push(decoder_->push(token)));
      if (stops_.has_stopped()) return Ending::kStopString;
      if (const std::optional<Ending> limit = reached_limit()) return *limit;
      if (is_cancelled()) return Ending::kCancelled;
      logits = model_.feed({&token, 1});
    }
  }

  std::optional<Ending> reached_limit() const {
    if (reply_.tokens.size() == options_.new_tokens) return Ending::kTokenLimit;
    if (prompt_.size() + reply_.tokens.size() == model_.context()) return Ending::kContextFull;
    return std::nullopt;
  }

  bool is_cancelled() const { return options_.is_cancelled && options_.is_cancelled(); }

  void emit(const std::string& text) {
    reply_.text += text;
    if (options_.on_text && !text.empty()) options_.on_text(text);
  }

  Model& model_;
  std::span<const int32_t> prompt_;
  const GenerateOptions& options_;
  Sampler sampler_;
  StopFilter stops_;
  std::optional<StreamDecoder> decoder_;
  std::span<const int32_t> end_tokens_;
  Reply reply_;
};

}  // namespace

void validate(const Model& model, const std::optional<Tokenizer>& tokenizer,
              std::span<const int32_t> prompt, const GenerateOptions& options) {
  model.validate(prompt);
  validate(options.sampling, model.vocabulary());
  validate_stop_strings(options.stop);
  if (!tokenizer && !options.stop.empty()) base::reject("stop strings need a tokenizer.json");
}

Reply generate(Model& model, const std::optional<Tokenizer>& tokenizer,
               std::span<const int32_t> prompt, const GenerateOptions& options) {
  validate(model, tokenizer, prompt, options);
  return Generation(model, tokenizer, prompt, options).run();
}

}  // namespace llm
}  // namespace npuforge
