#include "llm/pack/gguf_config.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace npuforge::llm {
namespace {

constexpr const char* kSource = "GGUF metadata";

/// The first of each pair follows the architecture's name.
constexpr std::pair<std::string_view, const char*> kModelKeys[] = {
    {"embedding_length", "hidden_size"},
    {"feed_forward_length", "intermediate_size"},
    {"block_count", "num_hidden_layers"},
    {"context_length", "max_position_embeddings"},
    {"attention.head_count", "num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.key_length", "head_dim"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.layer_norm_epsilon", "layer_norm_epsilon"},
    {"attention.sliding_window", "sliding_window"},
    {"rope.freq_base", "rope_theta"},
    {"rope.freq_base_swa", "rope_local_base_freq"},
    {"rope.scaling.factor", "rope_scaling.factor"},
    {"rope.scaling.attn_factor", "rope_scaling.attention_factor"},
    {"rope.scaling.original_context_length", "original_max_position_embeddings"},
    {"shortconv.l_cache", "conv_L_cache"},
    {"final_logit_softcapping", "final_logit_softcapping"},
    {"nextn_predict_layers", "num_nextn_predict_layers"},
};

/// GGUF holds 1e-5 as a float; the shortest decimal that names this float is what was meant.
double as_written(double value) {
  const auto narrow = static_cast<float>(value);
  if (narrow != value) return value;
  const std::string text = fmt::format("{}", narrow);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// The constants of Gemma 3 that its GGUF files leave to the reader.
void complete_gemma3(Config& config) {
  constexpr int kLayersOf27B = 62;
  Config implied;
  implied.set("rope_local_base_freq", 10'000.0, "Gemma 3");
  const auto hidden = config.number("hidden_size");
  const auto heads = config.number("num_attention_heads");
  if (hidden && heads) {
    const double share = *hidden / *heads;
    const bool is_27b = config.number("num_hidden_layers") == kLayersOf27B;
    implied.set("query_pre_attn_scalar", is_27b ? share : config.number("head_dim").value_or(share),
                "Gemma 3");
  }
  config.complete_from(implied);
}

}  // namespace

Config config_of(const gguf::Contents& contents) {
  Config config;
  const std::string architecture(contents.string("general.architecture").value_or(""));
  if (architecture.empty()) return config;
  config.set("model_type", architecture == "gemma3" ? "gemma3_text" : architecture, kSource);

  for (const auto& [own_key, key] : kModelKeys) {
    // Hybrid models list a value for each layer, with 0 where it does not apply.
    const std::vector<double> values =
        contents.numbers(fmt::format("{}.{}", architecture, own_key));
    if (values.empty()) continue;
    const double value = std::ranges::max(values);
    if (value != 0) config.set(key, as_written(value), kSource);
  }
  for (const std::string_view token : {"bos", "eos"}) {
    const auto id = contents.number(fmt::format("tokenizer.ggml.{}_token_id", token));
    if (id) config.set(fmt::format("{}_token_id", token), *id, kSource);
  }
  auto scaling = contents.string(architecture + ".rope.scaling.type");
  if (!scaling && config.number("rope_scaling.factor").value_or(1) != 1) scaling = "linear";
  if (scaling && scaling != "none")
    config.set("rope_scaling.rope_type", std::string(*scaling), kSource);
  const auto pattern = contents.number(architecture + ".attention.sliding_window_pattern");
  if (pattern) config.set("sliding_window_pattern", *pattern, kSource);

  const auto layers = config.number("num_hidden_layers");
  const auto draft_layers = config.number("num_nextn_predict_layers");
  if (layers && draft_layers) config.set("num_hidden_layers", *layers - *draft_layers, kSource);

  const auto rotated = contents.number(architecture + ".rope.dimension_count");
  const auto hidden = config.number("hidden_size");
  const auto heads = config.number("num_attention_heads");
  if (rotated && hidden && heads) {
    const double share = *rotated / config.number("head_dim").value_or(*hidden / *heads);
    if (share < 1) config.set("partial_rotary_factor", share, kSource);
  }
  if (architecture == "gemma3") complete_gemma3(config);
  return config;
}

}  // namespace npuforge::llm
