#include "llm/pack/sizes.h"

#include <algorithm>

#include "base/error.h"
#include "llm/pack/roles.h"
#include "llm/pack/stored_form.h"

namespace npuforge::llm {
namespace {

constexpr int64_t kMaxSize = int64_t{1} << 24;
constexpr int64_t kMaxHeadSize = 4096;
constexpr int64_t kDefaultContext = 4096;
constexpr const char* kShapes = "tensor shapes";

/// What most of the text tower's weights in `roles` measure, so that one wrong tensor is blamed
/// and not all the others. Measures of 0 do not count.
template <typename Measure>
int64_t commonest(const Survey& survey, std::initializer_list<Role> roles, Measure measure) {
  std::map<int64_t, int> votes;
  for (const auto& [slot, index] : survey.slots) {
    if (slot.tower != Tower::kText || slot.part != Part::kWeight ||
        std::ranges::find(roles, slot.role) == roles.end())
      continue;
    const int64_t value = measure(survey.tensors[index]);
    if (value > 0 && value <= kMaxSize) ++votes[value];
  }
  const auto winner =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return winner == votes.end() ? 0 : winner->first;
}

int64_t length_of(const Survey& survey, std::initializer_list<Role> roles) {
  return commonest(survey, roles, [](const StoredTensor& tensor) {
    return tensor.shape.size() == 1 ? tensor.shape[0] : 0;
  });
}

/// For matrices that take the hidden state.
int64_t outputs_of(const Survey& survey, std::initializer_list<Role> roles) {
  return commonest(survey, roles, [&](const StoredTensor& tensor) {
    return rows_of(survey, tensor, survey.geometry.hidden);
  });
}

int64_t quotient(int64_t total, int64_t part) {
  return part != 0 && total % part == 0 ? total / part : 0;
}

int64_t layers_named(const Survey& survey) {
  int last = kNoIndex;
  for (const auto& [slot, index] : survey.slots) {
    if (slot.tower == Tower::kText && !is_numbered_piece(slot.role))
      last = std::max(last, slot.layer);
  }
  return last + 1;
}

/// Settles sizes and records where each came from.
class Sizes {
 public:
  explicit Sizes(Survey& survey)
      : survey_(survey), runs_(survey.geometry.family != Family::kOther) {}

  /// The value of the first of `keys` that the configuration has; else 0. Families that do not run
  /// here may hold a list or an object there.
  int64_t stated(std::initializer_list<const char*> keys, int64_t limit = kMaxSize) {
    for (const char* key : keys) {
      const Config::Setting* setting = survey_.config.find(key);
      if (setting == nullptr || (!runs_ && !std::holds_alternative<double>(setting->value)))
        continue;
      const int64_t value = *survey_.config.count(key, limit);
      if (value == 0 && runs_) base::reject("{}: {} must not be 0", setting->source, key);
      return record(*keys.begin(), value, setting->source);
    }
    return 0;
  }

  int64_t stated_or(std::initializer_list<const char*> keys, int64_t fallback,
                    const char* source = kShapes, int64_t limit = kMaxSize) {
    const int64_t value = stated(keys, limit);
    return value != 0 ? value : record(*keys.begin(), fallback <= limit ? fallback : 0, source);
  }

  /// The stored size holds, and the configuration's is the fallback.
  int64_t stored_or_stated(std::initializer_list<const char*> keys, int64_t stored) {
    const int64_t value = stated(keys);
    if (stored == 0 || stored == value) return value;
    if (value != 0) survey_.dimensions.pop_back();
    return record(*keys.begin(), stored, kShapes);
  }

  int64_t record(const char* key, int64_t value, const std::string& source) {
    if (value != 0) survey_.dimensions.push_back({key, static_cast<double>(value), source});
    return value;
  }

 private:
  Survey& survey_;
  bool runs_;
};

void find_heads(Survey& survey, Sizes& sizes) {
  Geometry& geometry = survey.geometry;
  geometry.heads = sizes.stated({"num_attention_heads", "n_head", "decoder_attention_heads"});
  const int64_t query_rows = outputs_of(survey, {Role::kQuery});
  // Some families norm all heads at once.
  int64_t normed = length_of(survey, {Role::kQueryNorm});
  if (normed == query_rows && geometry.heads != 1) normed = 0;
  geometry.head_size =
      normed != 0 ? sizes.stated_or({"head_dim"}, normed, kShapes, kMaxHeadSize)
                  : sizes.stated_or({"head_dim"}, quotient(geometry.hidden, geometry.heads),
                                    "hidden_size / num_attention_heads", kMaxHeadSize);
  // Where a gate shares the query's matrix, its rows are twice too many.
  if (geometry.heads == 0 && outputs_of(survey, {Role::kSsmGate}) == 0) {
    geometry.heads =
        sizes.record("num_attention_heads", quotient(query_rows, geometry.head_size), kShapes);
  }
  int64_t key_rows = outputs_of(survey, {Role::kKey, Role::kValue});
  if (key_rows == 0) {
    key_rows = std::max<int64_t>(
                   outputs_of(survey, {Role::kFusedQkv}) - geometry.heads * geometry.head_size, 0) /
               2;
  }
  geometry.kv_heads =
      sizes.stated_or({"num_key_value_heads"}, quotient(key_rows, geometry.head_size));
}

void name_missing_sizes(Survey& survey) {
  const Geometry& geometry = survey.geometry;
  if (geometry.model_type.empty()) survey.missing_keys.emplace_back("model_type");
  if (geometry.family == Family::kOther) return;
  const std::pair<const char*, int64_t> needed[] = {
      {"hidden_size", geometry.hidden},           {"intermediate_size", geometry.intermediate},
      {"num_hidden_layers", geometry.layers},     {"num_attention_heads", geometry.heads},
      {"num_key_value_heads", geometry.kv_heads}, {"head_dim", geometry.head_size},
      {"vocab_size", geometry.vocabulary}};
  for (const auto& [key, value] : needed) {
    if (value == 0) survey.missing_keys.emplace_back(key);
  }
  if (geometry.kv_heads != 0 && geometry.heads % geometry.kv_heads != 0) {
    survey.defects.push_back(
        fmt::format("num_attention_heads, {}, is no multiple of num_key_value_heads, {}",
                    geometry.heads, geometry.kv_heads));
  }
}

/// The published multimodal Gemma 3 checkpoints state only what differs from these.
void complete_nested_gemma3(Survey& survey) {
  if (survey.container != Container::kSafetensors ||
      survey.config.find("text_config.model_type") == nullptr)
    return;
  Config defaults;
  const std::pair<const char*, double> values[] = {{"rms_norm_eps", 1e-6},
                                                   {"rope_theta", 1e6},
                                                   {"rope_local_base_freq", 1e4},
                                                   {"query_pre_attn_scalar", 256},
                                                   {"max_position_embeddings", 131072}};
  for (const auto& [key, value] : values) defaults.set(key, value, "Gemma 3");
  survey.config.complete_from(defaults);
}

}  // namespace

Family family_of(std::string_view model_type) {
  static constexpr std::pair<std::string_view, Family> kFamilies[] = {
      {"llama", Family::kLlama},        {"qwen2", Family::kQwen2},
      {"qwen3", Family::kQwen3},        {"gemma3", Family::kGemma3},
      {"gemma3_text", Family::kGemma3}, {"gemma3_text_only", Family::kGemma3},
      {"phi3", Family::kPhi3},          {"phi4", Family::kPhi3},
      {"lfm2", Family::kLfm2}};
  for (const auto& [name, family] : kFamilies) {
    if (name == model_type) return family;
  }
  return Family::kOther;
}

void find_sizes(Survey& survey) {
  Geometry& geometry = survey.geometry;
  geometry.model_type = survey.config.text("model_type");
  geometry.family = family_of(geometry.model_type);
  if (geometry.family == Family::kOther && !geometry.model_type.empty()) {
    survey.limits.push_back(
        fmt::format("there is no forward pass for model_type {}; there is for llama, qwen2, qwen3, "
                    "gemma3_text, phi3 and lfm2",
                    base::printable(geometry.model_type)));
  }

  if (geometry.family == Family::kGemma3) complete_nested_gemma3(survey);
  Sizes sizes(survey);
  geometry.hidden = sizes.stated_or({"hidden_size", "n_embd", "d_model"},
                                    length_of(survey, {Role::kFinalNorm, Role::kAttentionNorm}));
  geometry.layers = sizes.stated_or({"num_hidden_layers", "n_layer", "decoder_layers"},
                                    layers_named(survey), "tensor names", kMaxLayers);
  int64_t width = outputs_of(survey, {Role::kGate, Role::kUp});
  if (width == 0) width = outputs_of(survey, {Role::kFusedGateUp}) / 2;
  // A pack may pad the width, and LFM2 derives it from the stated one. Families that do not run may
  // have several.
  const bool may_differ =
      geometry.family == Family::kLfm2 ||
      (survey.container == Container::kQ4nx && geometry.family != Family::kOther);
  geometry.intermediate = may_differ ? sizes.stored_or_stated({"intermediate_size"}, width)
                                     : sizes.stated_or({"intermediate_size"}, width);
  find_heads(survey, sizes);

  int64_t words = outputs_of(survey, {Role::kEmbedding});
  if (words == 0) words = outputs_of(survey, {Role::kHead});
  // GGUF files drop the rows that pad a vocabulary.
  geometry.vocabulary = survey.container == Container::kGguf
                            ? sizes.stored_or_stated({"vocab_size"}, words)
                            : sizes.stated_or({"vocab_size"}, words);
  geometry.context = sizes.stated_or({"max_position_embeddings", "n_positions"},
                                     geometry.family == Family::kOther ? 0 : kDefaultContext,
                                     "default", int64_t{1} << 30);
  geometry.conv_taps = commonest(survey, {Role::kConvTaps}, [](const StoredTensor& tensor) {
    return tensor.shape.empty() ? 0 : tensor.shape.back();
  });
  if (geometry.family == Family::kLfm2)
    geometry.conv_taps = sizes.stated_or({"conv_L_cache"}, geometry.conv_taps);
  name_missing_sizes(survey);
}

}  // namespace npuforge::llm
