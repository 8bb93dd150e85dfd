#include "llm/pack/roles.h"

#include <algorithm>
#include <charconv>

#include "llm/pack/sizes.h"
#include "llm/pack/spellings.h"

namespace npuforge::llm {
namespace {

using Rows = std::span<const spellings::Row>;

struct TowerPrefix {
  std::string_view text;
  Tower tower;
  bool is_projector = false;
};

constexpr TowerPrefix kTowers[] = {
    {"mtp.", Tower::kDraft},
    {"visual.", Tower::kVision},
    {"vision.", Tower::kVision},
    {"vision_tower.", Tower::kVision},
    {"vision_model.", Tower::kVision},
    {"vpm.", Tower::kVision},
    {"v.", Tower::kVision},
    {"audio.", Tower::kAudio},
    {"audio_tower.", Tower::kAudio},
    {"a.", Tower::kAudio},
    {"embed_audio.", Tower::kAudio, true},
    {"mm.a.", Tower::kAudio, true},
    {"embed_vision.", Tower::kVision, true},
    {"multi_modal_projector.", Tower::kVision, true},
    {"mm.", Tower::kVision, true},
};

/// Modules that only hold others.
constexpr std::string_view kWrappers[] = {"model.",    "language_model.", "text_model.",
                                          "llm.",      "transformer.",    "gpt_neox.",
                                          "backbone.", "decoder."};
constexpr std::string_view kEncoderWrappers[] = {"vision_model.", "encoder."};
constexpr std::string_view kLayerPrefixes[] = {"layers.", "layer.", "blk.", "blocks.", "h."};
constexpr std::string_view kEncoderLayerPrefixes[] = {"layers.", "layer.", "blk.", "blocks.", ""};

/// A suffix comes before any that it ends in.
constexpr std::pair<std::string_view, Part> kParts[] = {{".bf16.weight", Part::kBf16Copy},
                                                        {".weight", Part::kWeight},
                                                        {".bias", Part::kBias},
                                                        {".weight.scale", Part::kScale},
                                                        {".weight_scale", Part::kScale},
                                                        {".weight_scale_inv", Part::kScale},
                                                        {".weight_prefill", Part::kPrefillCopy},
                                                        {".input_min", Part::kInputMin},
                                                        {".input_max", Part::kInputMax},
                                                        {".output_min", Part::kOutputMin},
                                                        {".output_max", Part::kOutputMax},
                                                        {"_input_min", Part::kInputMin},
                                                        {"_input_max", Part::kInputMax},
                                                        {"_output_min", Part::kOutputMin},
                                                        {"_output_max", Part::kOutputMax}};

bool take_prefix(std::string_view& name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return true;
}

void take_all(std::string_view& name, std::span<const std::string_view> prefixes) {
  while (std::ranges::any_of(prefixes, [&](std::string_view p) { return take_prefix(name, p); })) {
  }
}

bool take_number(std::string_view& name, int& number) {
  uint16_t value = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), value);
  if (error != std::errc()) return false;
  name.remove_prefix(end - name.data());
  number = value;
  return true;
}

int take_layer(std::string_view& name, std::span<const std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    std::string_view rest = name;
    int layer = kNoIndex;
    if (take_prefix(rest, prefix) && take_number(rest, layer) && take_prefix(rest, ".") &&
        layer < kMaxLayers) {
      name = rest;
      return layer;
    }
  }
  return kNoIndex;
}

bool matches(std::string_view pattern, std::string_view name, int& number) {
  const size_t hash = pattern.find('#');
  if (hash == std::string_view::npos) return pattern == name;
  return take_prefix(name, pattern.substr(0, hash)) && take_number(name, number) &&
         name == pattern.substr(hash + 1);
}

struct Match {
  Role role;
  Part part;
  int number;
  std::string_view pattern;
};

std::optional<Match> find(Rows rows, std::string_view name, bool in_encoder_layer = false) {
  std::string_view stem = name;
  std::optional<Part> part;
  for (const auto& [suffix, meaning] : kParts) {
    if (!part && take_suffix(stem, suffix)) part = meaning;
  }
  // A clipped layer keeps its weight one module further down than its bounds.
  if (in_encoder_layer) take_suffix(stem, ".linear");

  for (const spellings::Row& row : rows) {
    for (std::string_view rest = row.names; !rest.empty();) {
      std::string_view pattern = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(pattern.size() + 1, rest.size()));
      const bool stands_bare = take_suffix(pattern, "!");
      int number = kNoIndex;
      if (stands_bare && matches(pattern, name, number))
        return Match{row.role, row.bare_part, number, pattern};
      const bool takes_suffix = !stands_bare || row.bare_part == Part::kWeight;
      if (part && takes_suffix && matches(pattern, stem, number))
        return Match{row.role, *part, number, pattern};
    }
  }
  return std::nullopt;
}

Role role_in_dialect(const Match& match, const Dialect& dialect) {
  if (match.pattern.starts_with("post_attention_") && dialect.norms_attention_output)
    return Role::kAttentionOutputNorm;
  if (match.pattern == "attn_qkv" && dialect.qkv_feeds_ssm) return Role::kSsmInput;
  if (match.pattern == "ffn_up" && dialect.up_holds_gate) return Role::kFusedGateUp;
  if (match.pattern == "token_embd_norm" && dialect.embedding_norm_is_last) return Role::kFinalNorm;
  return match.role;
}

std::optional<Slot> slot_in_encoder(std::string_view name, const Dialect& dialect, Tower tower) {
  take_all(name, kEncoderWrappers);
  const int layer = take_layer(name, kEncoderLayerPrefixes);
  std::optional<Match> match =
      find(layer == kNoIndex ? Rows(spellings::kEncoder) : Rows(spellings::kEncoderLayer), name,
           layer != kNoIndex);
  if (!match && layer != kNoIndex) match = find(spellings::kLayer, name, true);
  if (!match) return std::nullopt;
  Role role = role_in_dialect(*match, {.norms_attention_output = dialect.norms_attention_output});
  if (tower == Tower::kAudio && dialect.has_two_mlps && match->pattern == "ln2")
    role = Role::kLayerOutputNorm;
  if (layer == kNoIndex) return Slot{role, match->number, match->part, kNoIndex, tower};
  return Slot{role, layer, match->part, match->number, tower};
}

std::optional<Slot> slot_in_language_model(std::string_view name, const Dialect& dialect,
                                           Tower tower) {
  int number = kNoIndex;
  if (matches("per_layer_model_proj.weight_layer#", name, number) && number < kMaxLayers) {
    return Slot{.role = Role::kPerLayerContext, .layer = number, .tower = tower};
  }
  int layer = take_layer(name, kLayerPrefixes);
  if (tower == Tower::kText && layer >= dialect.first_draft_layer) {
    tower = Tower::kDraft;
    layer -= dialect.first_draft_layer;
  }
  std::optional<Match> match =
      find(layer == kNoIndex ? Rows(spellings::kLanguageModel) : Rows(spellings::kLayer), name);
  if (!match && tower == Tower::kDraft) match = find(spellings::kDraft, name);
  if (!match) return std::nullopt;
  const Role role = role_in_dialect(*match, dialect);
  if (layer == kNoIndex) return Slot{role, match->number, match->part, kNoIndex, tower};
  return Slot{role, layer, match->part, match->number, tower};
}

}  // namespace

Dialect dialect_of(std::string_view model_type, std::span<const std::string_view> names) {
  const auto has = [&](std::string_view piece) {
    return std::ranges::any_of(
        names, [&](std::string_view name) { return name.find(piece) != std::string_view::npos; });
  };
  const auto is_one_of = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(
        prefixes, [&](std::string_view prefix) { return model_type.starts_with(prefix); });
  };
  const bool is_known = family_of(model_type) != Family::kOther;
  return {
      .norms_attention_output =
          is_one_of({"gemma2", "gemma3", "gemma4", "olmo2"}) ||
          (!is_known && (has("_feedforward_layernorm.") || has(".post_ffw_norm."))),
      .qkv_feeds_ssm = has(".ssm_out.") && !has(".ssm_in."),
      .up_holds_gate = is_one_of({"phi3", "phi4", "glm4", "chatglm"}) && !has(".ffn_gate."),
      .embedding_norm_is_last = is_one_of({"lfm2"}) || has(".shortconv."),
      .has_two_mlps = has(".ffn_norm_1."),
      .only_hears = is_one_of({"whisper"}) || has("encoder.conv1.") ||
                    (has("audio_tower.") && !has("vision")),
  };
}

std::optional<Slot> slot_of(std::string_view name, const Dialect& dialect, Tower tower) {
  take_all(name, kWrappers);
  if (dialect.only_hears && take_prefix(name, "encoder.")) tower = Tower::kAudio;
  for (const TowerPrefix& prefix : kTowers) {
    if (!take_prefix(name, prefix.text)) continue;
    tower = prefix.tower;
    if (!prefix.is_projector) break;
    const std::optional<Match> match = find(spellings::kProjection, name);
    if (!match) return std::nullopt;
    return Slot{match->role, match->number, match->part, kNoIndex,
                dialect.only_hears ? Tower::kAudio : tower};
  }
  const bool is_encoder = tower == Tower::kVision || tower == Tower::kAudio;
  return is_encoder ? slot_in_encoder(name, dialect, tower)
                    : slot_in_language_model(name, dialect, tower);
}

bool is_numbered_piece(Role role) {
  using enum Role;
  constexpr Role kPieces[] = {kAltupProjection, kAltupUnembedding, kPatchEmbedding,
                              kProjector,       kDeepstackNorm,    kDeepstackUp,
                              kDeepstackDown,   kInputConv,        kInputConvNorm};
  return std::ranges::find(kPieces, role) != std::end(kPieces);
}

}  // namespace npuforge::llm
