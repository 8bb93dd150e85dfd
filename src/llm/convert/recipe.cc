#include "llm/convert/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "llm/convert/quantizer.h"
#include "llm/pack/slot_checks.h"

namespace npuforge::llm {
namespace {

using enum Role;

/// FastFlowLM's kernels for Qwen2 take the MLP's width in steps of this.
constexpr int64_t kQwen2WidthStep = 512;

std::string_view module_of(Role role, Family family) {
  const bool is_gemma = family == Family::kGemma3;
  switch (role) {
    case kEmbedding:
      return family == Family::kLfm2 ? "model.token_embd" : "model.embed_tokens";
    case kFinalNorm:
      return "model.norm";
    case kHead:
      return "lm_head";
    case kRopeDivisors:
      return "rope_freqs";
    case kRopeShort:
      return "rope.short";
    case kRopeLong:
      return "rope.long";
    case kAttentionNorm:
      return "input_layernorm";
    case kQuery:
      return "self_attn.q_proj";
    case kKey:
      return "self_attn.k_proj";
    case kValue:
      return "self_attn.v_proj";
    case kAttentionOutput:
      return "self_attn.o_proj";
    case kQueryNorm:
      return "self_attn.q_norm";
    case kKeyNorm:
      return "self_attn.k_norm";
    case kAttentionOutputNorm:
      return "post_attention_layernorm";
    case kMlpNorm:
      return is_gemma ? "pre_feedforward_layernorm" : "post_attention_layernorm";
    case kMlpOutputNorm:
      return "post_feedforward_layernorm";
    case kGate:
      return "mlp.gate_proj";
    case kUp:
      return "mlp.up_proj";
    case kDown:
      return "mlp.down_proj";
    case kConvInput:
      return "shortconv.in_proj";
    case kConvTaps:
      return "shortconv.conv";
    case kConvOutput:
      return "shortconv.out_proj";
    default:
      base::fail("a pack has no name for {}", name_of(role));
  }
}

std::string name_in_pack(const Slot& slot, Family family) {
  return fmt::format("{}{}.{}",
                     slot.layer == kNoIndex ? "" : fmt::format("model.layers.{}.", slot.layer),
                     module_of(slot.role, family), name_of(slot.part));
}

/// A source tensor, and the first of its rows that belong to a slot.
struct Origin {
  const StoredTensor* tensor;
  int64_t first_row = 0;
};

Origin origin_of(const Survey& survey, Slot slot) {
  if (const StoredTensor* own = survey.find(slot)) return {own};
  const Role role = slot.role;
  if (role == kHead) return {survey.find({kEmbedding})};
  const auto rows = [&](Role part) { return extent_of(part, survey.geometry).rows; };
  slot.role = fused_role_of(role);
  const int64_t first = role == kUp      ? rows(kGate)
                        : role == kKey   ? rows(kQuery)
                        : role == kValue ? rows(kQuery) + rows(kKey)
                                         : 0;
  return {survey.find(slot), first};
}

Extent extent_of(const Slot& slot, const Geometry& geometry) {
  const Extent extent = extent_of(slot.role, geometry);
  return {extent.rows, slot.part == Part::kBias || extent.columns == 0 ? 1 : extent.columns};
}

void take_rows(const Survey& survey, const Origin& origin, Recipe& recipe) {
  const StoredTensor& tensor = *origin.tensor;
  const gguf::BlockType* type = gguf::find_block_type(tensor.type);
  const bool is_known =
      type != nullptr && (survey.container == Container::kGguf || plain_storage(tensor));
  if (!is_known || type->decode == nullptr || recipe.extent.columns % type->weights != 0) {
    base::reject(
        "tensor {}: its type, {}, cannot be converted; start from the model in BF16, F16 or Q8_0",
        tensor.name, base::printable(tensor.type));
  }
  const int64_t row_bytes = recipe.extent.columns / type->weights * type->bytes;
  recipe.source_name = tensor.name;
  recipe.source_type = type;
  recipe.source = survey.files[tensor.file].bytes.share(
      tensor.bytes.subspan(origin.first_row * row_bytes, recipe.extent.rows * row_bytes));
}

/// Gemma's checkpoints, unlike its GGUF files and packs, hold each gain less one.
float gain_addend(const Survey& survey) {
  return survey.geometry.family == Family::kGemma3 && survey.container != Container::kGguf ? 1 : 0;
}

/// A projection that follows a norm sees each input scaled by its gain, so errors there count by
/// the gain's square. Half of the weight is spread evenly, since the gain is not all there is.
std::vector<float> importance_of(const Survey& survey, const Slot& slot) {
  Role norm = kAttentionNorm;
  if (slot.role == kHead) norm = kFinalNorm;
  if (slot.role == kGate || slot.role == kUp) norm = kMlpNorm;
  if (slot.role == kAttentionOutput || slot.role == kDown || slot.role == kConvOutput) return {};
  const StoredTensor& gains = *survey.find({norm, slot.layer});
  if (!plain_storage(gains)) return {};
  std::vector<float> squares = values_of(gains);
  float mean = 0;
  for (float& value : squares) {
    value = (value + gain_addend(survey)) * (value + gain_addend(survey));
    mean += value / static_cast<float>(squares.size());
  }
  if (!std::isnormal(mean)) return {};
  for (float& value : squares) value = (value / mean + 1) / 2;
  return squares;
}

void store_plainly(Recipe& recipe, bool is_vector) {
  recipe.padded = recipe.extent;
  recipe.entry.dtype = "BF16";
  recipe.entry.shape = {recipe.extent.rows};
  if (!is_vector) recipe.entry.shape.push_back(recipe.extent.columns);
  recipe.entry.end = 2 * recipe.extent.rows * recipe.extent.columns;
}

void store_in_tiles(Recipe& recipe, Role role, TileFormat format, Geometry geometry) {
  const TileLayout& layout = layout_of(format);
  geometry.vocabulary = base::round_up(geometry.vocabulary, layout.rows);
  geometry.intermediate = base::round_up(
      geometry.intermediate, geometry.family == Family::kQwen2 ? kQwen2WidthStep : layout.rows);
  const Extent extent = extent_of(role, geometry);
  if (extent.rows % layout.rows != 0) {
    base::reject("tensor {}: a pack needs its {} rows to be a multiple of {}", recipe.source_name,
                 extent.rows, layout.rows);
  }
  recipe.format = format;
  recipe.padded = {extent.rows, base::round_up(extent.columns, layout.columns)};
  const int64_t tiles = recipe.padded.rows / layout.rows * (recipe.padded.columns / layout.columns);
  recipe.entry.dtype = "I8";
  recipe.entry.shape = {tiles, layout.bytes};
  recipe.entry.end = tiles * layout.bytes;
}

Recipe recipe_for(const Survey& survey, const Slot& slot, std::optional<TileFormat> format) {
  const Geometry& geometry = survey.geometry;
  Recipe recipe{.entry = {.name = name_in_pack(slot, geometry.family)},
                .extent = extent_of(slot, geometry)};
  take_rows(survey, origin_of(survey, slot), recipe);

  const bool is_interleaved = survey.container == Container::kGguf
                                  ? geometry.family == Family::kLlama
                                  : recipe.source_name.find(".attention.w") != std::string::npos;
  if (is_interleaved && (slot.role == kQuery || slot.role == kKey))
    recipe.interleaved_head = geometry.head_size;
  if (slot.role == kEmbedding) recipe.factor = static_cast<float>(geometry.embedding_scale);
  if (is_norm(slot.role)) recipe.addend = gain_addend(survey);

  if (is_projection(slot.role) && slot.part == Part::kWeight) {
    store_in_tiles(
        recipe, slot.role,
        format.value_or(format_like(*recipe.source_type).value_or(TileFormat::kQ4Offset)),
        geometry);
    recipe.importance = importance_of(survey, slot);
  } else {
    store_plainly(recipe, slot.part == Part::kBias || extent_of(slot.role, geometry).columns == 0);
  }
  return recipe;
}

/// The table of what divides each of the unscaled frequencies of RoPE.
Recipe rope_table(const Survey& survey, Role role, const std::vector<double>& frequencies) {
  const Rope& rope = survey.geometry.rope;
  std::vector<float> divisors;
  for (size_t j = 0; j < frequencies.size(); ++j)
    divisors.push_back(static_cast<float>(rope.unscaled_frequencies[j] / frequencies[j]));
  Recipe recipe{.entry = {.name = name_in_pack({role}, survey.geometry.family)},
                .source_name = "RoPE scaling",
                .source_type = gguf::find_block_type("F32"),
                .source = base::SharedBytes::copy_of(base::bytes_of(divisors)),
                .extent = {std::ssize(divisors), 1}};
  store_plainly(recipe, true);
  return recipe;
}

}  // namespace

std::vector<Recipe> plan_recipes(const Survey& survey, std::optional<TileFormat> format) {
  std::vector<Recipe> recipes;
  for (const Slot& slot : forward_slots(survey))
    recipes.push_back(recipe_for(survey, slot, format));
  const Rope& rope = survey.geometry.rope;
  if (!rope.long_frequencies.empty()) {
    recipes.push_back(rope_table(survey, kRopeShort, rope.frequencies));
    recipes.push_back(rope_table(survey, kRopeLong, rope.long_frequencies));
  } else if (survey.geometry.family != Family::kGemma3 &&
             rope.frequencies != rope.unscaled_frequencies) {
    recipes.push_back(rope_table(survey, kRopeDivisors, rope.frequencies));
  }

  // The order of the reference writer: wider types first, which keeps every tensor aligned.
  std::ranges::sort(recipes, {}, [](const Recipe& recipe) {
    return std::tie(recipe.entry.dtype, recipe.entry.name);
  });
  uint64_t offset = 0;
  for (Recipe& recipe : recipes) {
    recipe.entry.begin = offset;
    offset = recipe.entry.end += offset;
  }
  return recipes;
}

}  // namespace npuforge::llm
