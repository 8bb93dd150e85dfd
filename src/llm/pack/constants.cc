#include "llm/pack/constants.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "llm/pack/stored_form.h"

namespace npuforge::llm {
namespace {

using Keys = std::vector<std::string>;

/// The first of `keys` that the configuration has.
std::optional<double> positive(const Survey& survey, const Keys& keys) {
  for (const std::string& key : keys) {
    const std::optional<double> value = survey.config.number(key);
    if (!value) continue;
    if (!(*value > 0 && std::isfinite(*value))) {
      base::reject("{}: {} is {}, and must be positive", survey.config.find(key)->source, key,
                   *value);
    }
    return value;
  }
  return std::nullopt;
}

/// The same, recorded under `name` as found or as missing. A missing value is 1, which is harmless
/// to compute with.
double required(Survey& survey, const std::string& name, const Keys& keys) {
  for (const std::string& key : keys) {
    if (const std::optional<double> value = positive(survey, {key})) {
      survey.dimensions.push_back({name, *value, survey.config.find(key)->source});
      return *value;
    }
  }
  survey.missing_keys.push_back(name);
  return 1;
}

/// Where the settings of the RoPE of global layers may be, in transformers 5 and before.
Keys rope_keys(const std::string& name) {
  return {"rope_parameters.full_attention." + name, "rope_parameters." + name,
          "rope_scaling." + name, name};
}

double required_of_rope(Survey& survey, const std::string& name) {
  return required(survey, name, rope_keys(name));
}

std::string rope_type(const Config& config) {
  for (const char* name : {"rope_type", "type"}) {
    Keys keys = rope_keys(name);
    keys.pop_back();
    for (const std::string& key : keys) {
      if (config.find(key) != nullptr) return config.text(key);
    }
  }
  return "default";
}

std::vector<double> rope_factors(const Config& config, const std::string& name) {
  for (const std::string& key : rope_keys(name)) {
    if (config.find(key) != nullptr) return config.numbers(key);
  }
  return {};
}

std::vector<double> frequencies_of(double theta, int64_t rotated) {
  std::vector<double> frequencies;
  for (int64_t j = 0; j < rotated; j += 2) {
    frequencies.push_back(std::pow(theta, -static_cast<double>(j) / static_cast<double>(rotated)));
  }
  return frequencies;
}

void divide(std::vector<double>& frequencies, const std::vector<double>& divisors,
            std::string_view name) {
  const bool are_positive =
      std::ranges::all_of(divisors, [](double divisor) { return divisor > 0; });
  if (divisors.size() != frequencies.size() || !are_positive) {
    base::reject("{} must hold {} positive numbers", name, frequencies.size());
  }
  for (size_t j = 0; j < divisors.size(); ++j) frequencies[j] /= divisors[j];
}

/// Long waves are slowed by the factor, short ones stay, and those between are blended.
void scale_like_llama3(Survey& survey, Rope& rope) {
  const double factor = required_of_rope(survey, "factor");
  const double low = required_of_rope(survey, "low_freq_factor");
  const double high = required_of_rope(survey, "high_freq_factor");
  const double trained = required_of_rope(survey, "original_max_position_embeddings");
  for (double& frequency : rope.frequencies) {
    const double turns = trained * frequency / (2 * std::numbers::pi);
    const double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
    frequency *= kept + (1 - kept) / factor;
  }
}

void scale_like_longrope(Survey& survey, Rope& rope) {
  const double trained = required_of_rope(survey, "original_max_position_embeddings");
  const double reach = positive(survey, rope_keys("factor"))
                           .value_or(static_cast<double>(survey.geometry.context) / trained);
  const double usual =
      reach > 1 && trained > 1 ? std::sqrt(1 + std::log(reach) / std::log(trained)) : 1;
  rope.magnitude = positive(survey, rope_keys("attention_factor")).value_or(usual);
  rope.long_after = static_cast<int64_t>(std::min(trained, 0x1p40));
  rope.long_frequencies = rope.frequencies;
  const auto scale = [&](std::vector<double>& frequencies, const std::string& name, Role table) {
    const std::vector<double> factors = rope_factors(survey.config, name);
    if (factors.empty() && survey.find({table}) == nullptr) survey.missing_keys.push_back(name);
    if (!factors.empty() && !frequencies.empty())
      divide(frequencies, factors, "config.json: " + name);
  };
  scale(rope.frequencies, "short_factor", Role::kRopeShort);
  scale(rope.long_frequencies, "long_factor", Role::kRopeLong);
}

/// The share of a head that RoPE turns, going by the table of factors if there is one.
double share_in_table(const Survey& survey) {
  const StoredTensor* table = survey.find({Role::kRopeShort});
  if (table == nullptr || table->shape.size() != 1 || survey.geometry.head_size == 0) return 1;
  return 2 * static_cast<double>(table->shape[0]) / static_cast<double>(survey.geometry.head_size);
}

void find_rope(Survey& survey) {
  Geometry& geometry = survey.geometry;
  const double share =
      positive(survey, rope_keys("partial_rotary_factor")).value_or(share_in_table(survey));
  // A share that was computed from two sizes may fall just short of the whole number.
  const auto rotated =
      static_cast<int64_t>(std::min(share, 2.0) * static_cast<double>(geometry.head_size) + 1e-6);
  if (geometry.head_size != 0 &&
      (rotated > geometry.head_size || rotated == 0 || rotated % 2 != 0)) {
    survey.defects.push_back(fmt::format(
        "RoPE cannot turn {} of a head's {} elements; check head_dim and partial_rotary_factor",
        rotated, geometry.head_size));
  }
  Rope& rope = geometry.rope;
  rope.frequencies = frequencies_of(required_of_rope(survey, "rope_theta"), rotated);
  rope.unscaled_frequencies = rope.frequencies;
  if (geometry.family == Family::kGemma3) {
    const std::string name = "rope_local_base_freq";
    geometry.local_rope.frequencies = frequencies_of(
        required(survey, name, {"rope_parameters.sliding_attention.rope_theta", name}), rotated);
  }

  const std::string type = rope_type(survey.config);
  if (type == "llama3") {
    scale_like_llama3(survey, rope);
  } else if (type == "linear") {
    const double factor = required_of_rope(survey, "factor");
    for (double& frequency : rope.frequencies) frequency /= factor;
  } else if (type == "longrope" || type == "su" ||
             (type == "default" && survey.find({Role::kRopeShort}) != nullptr)) {
    scale_like_longrope(survey, rope);
  } else if (type != "default" && type != "dynamic") {
    // Dynamic scaling begins only beyond the context.
    survey.limits.push_back(
        fmt::format("RoPE scaling of type {} is not supported", base::printable(type)));
  }
}

bool has_layer_role(const Survey& survey, int layer, std::initializer_list<Role> roles) {
  return std::ranges::any_of(roles, [&](Role role) {
    return survey.find({role, layer}) != nullptr;
  });
}

void find_layer_plans(Survey& survey) {
  constexpr int64_t kUsualGemmaPattern = 6;
  Geometry& geometry = survey.geometry;
  const Config& config = survey.config;
  const bool is_gemma = geometry.family == Family::kGemma3;
  const std::vector<std::string> types = config.texts("layer_types");
  if (!types.empty() && std::ssize(types) != geometry.layers) {
    survey.defects.push_back(
        fmt::format("layer_types has {} entries for {} layers", types.size(), geometry.layers));
  }
  const int64_t window = config.count("sliding_window").value_or(0);
  if (is_gemma) required(survey, "sliding_window", {"sliding_window"});
  const int64_t pattern =
      !is_gemma
          ? 0
          : config.count("sliding_window_pattern")
                .value_or(config.count("_sliding_window_pattern").value_or(kUsualGemmaPattern));

  const auto slides_by_rule = [&](int layer) {
    if (is_gemma) return pattern == 0 || (layer + 1) % pattern != 0;
    if (geometry.family == Family::kPhi3) return window < geometry.context;
    return config.flag("use_sliding_window").value_or(false) &&
           layer >= config.count("max_window_layers").value_or(0);
  };
  for (int layer = 0; layer < geometry.layers; ++layer) {
    const bool is_listed = layer < std::ssize(types);
    const bool slides = is_listed ? types[layer] == "sliding_attention" : slides_by_rule(layer);
    const bool convolves =
        is_listed
            ? types[layer] == "conv"
            : has_layer_role(survey, layer, {Role::kConvInput, Role::kConvTaps, Role::kConvOutput});
    geometry.layer_plans.push_back({.is_convolution = convolves && geometry.family == Family::kLfm2,
                                    .window = slides ? window : 0,
                                    .uses_local_rope = slides && is_gemma});
  }
  if (geometry.conv_taps == 0 &&
      std::ranges::any_of(geometry.layer_plans, &LayerPlan::is_convolution))
    survey.missing_keys.emplace_back("conv_L_cache");
}

void find_activation(Survey& survey) {
  const bool is_gemma = survey.geometry.family == Family::kGemma3;
  const std::string name = survey.config.text(is_gemma ? "hidden_activation" : "hidden_act");
  if (name == "gelu_pytorch_tanh" || name == "gelu_new" || (name.empty() && is_gemma)) {
    survey.geometry.activation = Activation::kTanhGelu;
  } else if (!name.empty() && name != "silu" && name != "swish") {
    survey.limits.push_back(
        fmt::format("the activation {} is not supported", base::printable(name)));
  }
}

}  // namespace

void find_constants(Survey& survey) {
  Geometry& geometry = survey.geometry;
  if (geometry.family == Family::kOther) return;
  const bool is_gemma = geometry.family == Family::kGemma3;
  geometry.norm_epsilon =
      required(survey, geometry.family == Family::kLfm2 ? "norm_eps" : "rms_norm_eps",
               {"rms_norm_eps", "norm_eps"});
  const double divisor = is_gemma
                             ? required(survey, "query_pre_attn_scalar", {"query_pre_attn_scalar"})
                             : static_cast<double>(geometry.head_size);
  geometry.score_scale = 1 / std::sqrt(divisor);
  if (is_gemma) geometry.embedding_scale = std::sqrt(static_cast<double>(geometry.hidden));
  geometry.tied_head = survey.config.flag("tie_word_embeddings")
                           .value_or(is_gemma || geometry.family == Family::kLfm2);
  find_activation(survey);
  find_rope(survey);
  find_layer_plans(survey);
  for (const char* key : {"final_logit_softcapping", "attn_logit_softcapping"}) {
    if (survey.config.number(key).value_or(0) != 0)
      survey.limits.push_back(fmt::format("{} is not supported", key));
  }
}

void apply_rope_tables(Survey& survey) {
  Rope& rope = survey.geometry.rope;
  const auto apply = [&](std::vector<double>& frequencies, Role role) {
    const StoredTensor* table = survey.find({role});
    if (table == nullptr || frequencies.empty()) return;
    const std::vector<float> divisors = values_of(*table);
    divide(frequencies, {divisors.begin(), divisors.end()}, table->name);
  };
  if (rope_type(survey.config) == "default") apply(rope.frequencies, Role::kRopeDivisors);
  if (rope.long_frequencies.empty()) return;
  if (rope_factors(survey.config, "short_factor").empty())
    apply(rope.frequencies, Role::kRopeShort);
  if (rope_factors(survey.config, "long_factor").empty())
    apply(rope.long_frequencies, Role::kRopeLong);
}

}  // namespace npuforge::llm
