#include "llm/pack/slot_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "llm/pack/roles.h"

namespace npuforge::llm {
namespace {

using enum Role;

bool is_one_of(Role role, std::initializer_list<Role> roles) {
  return std::ranges::find(roles, role) != roles.end();
}

bool is_rope_table(Role role) { return is_one_of(role, {kRopeDivisors, kRopeShort, kRopeLong}); }

bool is_vector(const Slot& slot) {
  return slot.part == Part::kBias || is_rope_table(slot.role) || is_norm(slot.role);
}

/// What holds in any family: the side of a tensor that meets the hidden state.
Extent common_extent_of(Role role, const Geometry& geometry) {
  if (is_one_of(role, {kQuery, kKey, kValue, kFusedQkv, kGate, kUp, kFusedGateUp, kSharedGate,
                       kSharedUp, kSsmInput, kSsmGate, kEmbedding, kHead})) {
    return {0, geometry.hidden};
  }
  if (is_one_of(role, {kAttentionOutput, kDown, kSharedDown, kSsmOutput, kFinalNorm, kAttentionNorm,
                       kMlpNorm, kAttentionOutputNorm, kMlpOutputNorm})) {
    return {geometry.hidden, 0};
  }
  return {};
}

bool has_right_shape(const Survey& survey, const StoredTensor& tensor, Extent extent) {
  if (is_vector(*tensor.slot)) return extent.rows == 0 || tensor.shape == std::vector{extent.rows};
  if ((extent.rows == 0 && extent.columns == 0) || holds(survey, tensor, extent)) return true;
  if (survey.geometry.family != Family::kOther) return false;
  // Other families also transpose matrices, arrange tiles in bands, or embed in another width.
  return tensor.shape.size() > 3 || survey.find({kInputProjection}) != nullptr ||
         (!is_tiled(survey, tensor) && holds(survey, tensor, {extent.columns, extent.rows}));
}

void check_shapes(Survey& survey) {
  const Geometry& geometry = survey.geometry;
  const bool runs = geometry.family != Family::kOther;
  for (const auto& [slot, index] : survey.slots) {
    const StoredTensor& tensor = survey.tensors[index];
    if (slot.tower != Tower::kText) continue;
    if (slot.layer >= geometry.layers && !is_numbered_piece(slot.role)) {
      survey.wrong_shapes.push_back(fmt::format("{} lies beyond the {} layers of num_hidden_layers",
                                                tensor.name, geometry.layers));
      continue;
    }
    if (!tensor.is_present() || (slot.part != Part::kWeight && !(runs && slot.part == Part::kBias)))
      continue;
    const Extent extent =
        runs ? extent_of(slot.role, geometry) : common_extent_of(slot.role, geometry);
    if (has_right_shape(survey, tensor, extent)) continue;
    const auto size = [](int64_t value) { return value == 0 ? "any" : std::to_string(value); };
    survey.wrong_shapes.push_back(fmt::format(
        "{} is [{}], which does not hold {}", tensor.name, fmt::join(tensor.shape, ", "),
        is_vector(slot)
            ? size(extent.rows) + " values"
            : fmt::format("{} rows of {} weights", size(extent.rows), size(extent.columns))));
  }
}

/// A product writes a result for each row of its tiles, whether the geometry has that row or not.
bool has_spare_rows(const Survey& survey, const StoredTensor& tensor) {
  const Extent extent = extent_of(tensor.slot->role, survey.geometry);
  const std::optional<TileFormat> format = tile_format(tensor, extent.columns);
  return format && extent.rows % layout_of(*format).rows != 0;
}

void check_forward_slots(Survey& survey) {
  const bool is_pack = survey.container == Container::kQ4nx;
  std::set<Slot> used;
  for (const Slot& slot : forward_slots(survey)) {
    Slot whole = slot;
    whole.role = fused_role_of(slot.role);
    const StoredTensor* tensor = survey.find(slot);
    if (tensor == nullptr) tensor = survey.find(whole);
    if (tensor != nullptr) {
      used.insert(is_pack ? slot : *tensor->slot);
    } else if (slot.role != kHead || is_pack ||
               (survey.container != Container::kGguf &&
                !survey.config.flag("tie_word_embeddings").value_or(true))) {
      survey.empty_slots.push_back(describe(slot));
    }
  }

  std::vector<std::string> limits;
  for (const auto& [slot, index] : survey.slots) {
    const StoredTensor& tensor = survey.tensors[index];
    if (slot.tower != Tower::kText || slot.role == kRopeFrequencies ||
        slot.layer >= survey.geometry.layers)
      continue;
    const bool wants_tiles = is_projection(slot.role) && slot.part == Part::kWeight;
    const bool is_table = is_rope_table(slot.role) && slot.part == Part::kWeight;
    if (!used.contains(slot) && !is_table) {
      limits.push_back(fmt::format("the forward pass of {} has no place for {}",
                                   survey.geometry.model_type, tensor.name));
    } else if ((is_pack || (is_table && tensor.is_present())) &&
               (wants_tiles ? !is_tiled(survey, tensor) : !plain_storage(tensor))) {
      limits.push_back(fmt::format("{} is {}, where the forward pass takes {}", tensor.name,
                                   base::printable(tensor.type),
                                   wants_tiles ? "tiles" : "BF16, F16 or F32"));
    } else if (is_pack && wants_tiles && slot.role != kHead && has_spare_rows(survey, tensor)) {
      limits.push_back(fmt::format(
          "the {} rows of {} do not fill its tiles, which the forward pass allows only in the head",
          extent_of(slot.role, survey.geometry).rows, tensor.name));
    }
  }
  if (limits.size() > 1)
    limits[0] += fmt::format(", and {} more tensors do not fit it", limits.size() - 1);
  if (!limits.empty()) survey.limits.push_back(limits[0]);
}

/// Without a forward pass to go by, the layers of a tower are compared with each other. One that
/// has only a part of what several others have, and is alone in that, lacks the rest.
void check_layers_against_peers(Survey& survey, Tower tower, int64_t stated_layers) {
  // Layer by layer, the slots with their layer left out.
  std::vector<std::vector<Slot>> layers(stated_layers);
  for (const auto& [slot, index] : survey.slots) {
    if (slot.tower != tower || slot.layer == kNoIndex || is_numbered_piece(slot.role)) continue;
    if (slot.layer >= std::ssize(layers)) layers.resize(slot.layer + 1);
    layers[slot.layer].push_back({slot.role, kNoIndex, slot.part, slot.expert, tower});
  }
  std::map<std::vector<Slot>, int> kinds;
  for (const std::vector<Slot>& slots : layers) ++kinds[slots];

  for (int layer = 0; layer < std::ssize(layers); ++layer) {
    const std::vector<Slot>& own = layers[layer];
    if (own.empty()) {
      survey.empty_slots.push_back(fmt::format("all of {} layer {}", name_of(tower), layer));
      continue;
    }
    if (kinds[own] > 1) continue;
    const std::vector<Slot>* nearest = nullptr;
    for (const auto& [kind, count] : kinds) {
      if (count > 1 && (nearest == nullptr || kind.size() < nearest->size()) &&
          std::ranges::includes(kind, own))
        nearest = &kind;
    }
    if (nearest == nullptr) continue;
    // Thousands of layers could each lack thousands of slots.
    if (survey.empty_slots.size() > survey.tensors.size()) {
      survey.empty_slots.push_back(fmt::format(
          "{} slots of {} layer {}", nearest->size() - own.size(), name_of(tower), layer));
      continue;
    }
    for (Slot slot : *nearest) {
      if (std::ranges::binary_search(own, slot)) continue;
      slot.layer = layer;
      survey.empty_slots.push_back(describe(slot));
    }
  }
}

}  // namespace

Role fused_role_of(Role role) {
  if (is_one_of(role, {kQuery, kKey, kValue})) return kFusedQkv;
  return is_one_of(role, {kGate, kUp}) ? kFusedGateUp : role;
}

bool is_norm(Role role) {
  return is_one_of(role, {kFinalNorm, kAttentionNorm, kMlpNorm, kAttentionOutputNorm,
                          kMlpOutputNorm, kQueryNorm, kKeyNorm});
}

bool is_projection(Role role) {
  return is_one_of(role, {kHead, kQuery, kKey, kValue, kAttentionOutput, kGate, kUp, kDown,
                          kConvInput, kConvOutput});
}

std::vector<Slot> forward_slots(const Survey& survey) {
  const Family family = survey.geometry.family;
  const bool has_biases =
      family == Family::kQwen2 || std::ranges::any_of(survey.slots, [](const auto& entry) {
        const Slot& slot = entry.first;
        return slot.tower == Tower::kText && slot.part == Part::kBias &&
               is_one_of(slot.role, {kQuery, kKey, kValue, kFusedQkv});
      });
  std::vector<Slot> slots = {{kEmbedding}, {kFinalNorm}, {kHead}};
  int layer = 0;
  const auto add = [&](std::initializer_list<Role> roles, Part part = Part::kWeight) {
    for (const Role role : roles) slots.push_back({role, layer, part});
  };
  for (const LayerPlan& plan : survey.geometry.layer_plans) {
    add({kAttentionNorm, kMlpNorm, kGate, kUp, kDown});
    if (family == Family::kGemma3) add({kAttentionOutputNorm, kMlpOutputNorm});
    if (plan.is_convolution) {
      add({kConvInput, kConvTaps, kConvOutput});
    } else {
      add({kQuery, kKey, kValue, kAttentionOutput});
      if (has_biases) add({kQuery, kKey, kValue}, Part::kBias);
      if (family == Family::kQwen3 || family == Family::kGemma3 || family == Family::kLfm2)
        add({kQueryNorm, kKeyNorm});
    }
    ++layer;
  }
  return slots;
}

Extent extent_of(Role role, const Geometry& geometry) {
  const int64_t hidden = geometry.hidden;
  const int64_t queries = geometry.heads * geometry.head_size;
  const int64_t keys = geometry.kv_heads * geometry.head_size;
  switch (role) {
    case kEmbedding:
    case kHead:
      return {geometry.vocabulary, hidden};
    case kRopeDivisors:
    case kRopeShort:
    case kRopeLong:
      return {std::ssize(geometry.rope.frequencies)};
    case kQuery:
      return {queries, hidden};
    case kKey:
    case kValue:
      return {keys, hidden};
    case kFusedQkv:
      return {queries + 2 * keys, hidden};
    case kAttentionOutput:
      return {hidden, queries};
    case kQueryNorm:
    case kKeyNorm:
      return {geometry.head_size};
    case kGate:
    case kUp:
      return {geometry.intermediate, hidden};
    case kFusedGateUp:
      return {2 * geometry.intermediate, hidden};
    case kDown:
      return {hidden, geometry.intermediate};
    case kConvInput:
      return {3 * hidden, hidden};
    case kConvTaps:
      return {hidden, geometry.conv_taps};
    case kConvOutput:
      return {hidden, hidden};
    default:
      return common_extent_of(role, geometry);
  }
}

void check_slots(Survey& survey, bool has_text) {
  if (survey.geometry.family != Family::kOther) {
    check_forward_slots(survey);
  } else if (has_text) {
    if (survey.find({kEmbedding}) == nullptr && survey.find({kHead}) == nullptr)
      survey.empty_slots.push_back(describe({kEmbedding}));
    if (survey.find({kFinalNorm}) == nullptr && survey.find({kOutputProjection}) == nullptr)
      survey.empty_slots.push_back(describe({kFinalNorm}));
    check_layers_against_peers(survey, Tower::kText, survey.geometry.layers);
  }
  for (const Tower tower : {Tower::kDraft, Tower::kVision, Tower::kAudio})
    check_layers_against_peers(survey, tower, 0);
  check_shapes(survey);
}

}  // namespace npuforge::llm
