// Where a tensor belongs in a model, whatever a file calls it.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace npuforge::llm {

enum class Tower : uint8_t { kText, kDraft, kVision, kAudio };

// Each role with the name that reports give it.
#define NPUFORGE_ROLES(ROLE)                        \
  ROLE(kEmbedding, "embed")                         \
  ROLE(kEmbeddingNorm, "embed_norm")                \
  ROLE(kPositionEmbedding, "position_embed")        \
  ROLE(kFinalNorm, "final_norm")                    \
  ROLE(kHead, "lm_head")                            \
  ROLE(kRopeDivisors, "rope_freqs")                 \
  ROLE(kRopeShort, "rope_short")                    \
  ROLE(kRopeLong, "rope_long")                      \
  ROLE(kRopeFrequencies, "rope_inv_freq")           \
  ROLE(kAttentionNorm, "attn_norm")                 \
  ROLE(kQuery, "q_proj")                            \
  ROLE(kKey, "k_proj")                              \
  ROLE(kValue, "v_proj")                            \
  ROLE(kFusedQkv, "qkv_proj")                       \
  ROLE(kAttentionOutput, "o_proj")                  \
  ROLE(kQueryNorm, "q_norm")                        \
  ROLE(kKeyNorm, "k_norm")                          \
  ROLE(kSinks, "attn_sinks")                        \
  ROLE(kAttentionMask, "attn_mask")                 \
  ROLE(kMaskedScore, "attn_masked_score")           \
  ROLE(kAttentionOutputNorm, "post_attn_norm")      \
  ROLE(kQueryDown, "q_a_proj")                      \
  ROLE(kQueryDownNorm, "q_a_norm")                  \
  ROLE(kQueryUp, "q_b_proj")                        \
  ROLE(kKeyValueDown, "kv_a_proj")                  \
  ROLE(kKeyValueDownNorm, "kv_a_norm")              \
  ROLE(kKeyValueUp, "kv_b_proj")                    \
  ROLE(kKeyUp, "k_b_proj")                          \
  ROLE(kValueUp, "v_b_proj")                        \
  ROLE(kCrossNorm, "cross_attn_norm")               \
  ROLE(kCrossQuery, "cross_q_proj")                 \
  ROLE(kCrossKey, "cross_k_proj")                   \
  ROLE(kCrossValue, "cross_v_proj")                 \
  ROLE(kCrossOutput, "cross_o_proj")                \
  ROLE(kMlpNorm, "ffn_norm")                        \
  ROLE(kGate, "gate_proj")                          \
  ROLE(kUp, "up_proj")                              \
  ROLE(kDown, "down_proj")                          \
  ROLE(kFusedGateUp, "gate_up_proj")                \
  ROLE(kMlpOutputNorm, "post_ffn_norm")             \
  ROLE(kRouter, "router")                           \
  ROLE(kRouterCorrection, "router_correction")      \
  ROLE(kExpertGate, "expert_gate")                  \
  ROLE(kExpertUp, "expert_up")                      \
  ROLE(kExpertDown, "expert_down")                  \
  ROLE(kExpertGateUp, "expert_gate_up")             \
  ROLE(kExpertGateUpDown, "expert_gate_up_down")    \
  ROLE(kSharedGate, "shared_gate")                  \
  ROLE(kSharedUp, "shared_up")                      \
  ROLE(kSharedDown, "shared_down")                  \
  ROLE(kSharedGateUp, "shared_gate_up")             \
  ROLE(kSharedRouter, "shared_router")              \
  ROLE(kConvInput, "shortconv_in")                  \
  ROLE(kConvTaps, "shortconv_conv")                 \
  ROLE(kConvOutput, "shortconv_out")                \
  ROLE(kSsmInput, "ssm_in")                         \
  ROLE(kSsmInputAndGate, "ssm_in_gate")             \
  ROLE(kSsmGate, "ssm_gate")                        \
  ROLE(kSsmAlpha, "ssm_alpha")                      \
  ROLE(kSsmBeta, "ssm_beta")                        \
  ROLE(kSsmBetaAlpha, "ssm_beta_alpha")             \
  ROLE(kSsmDecay, "ssm_a")                          \
  ROLE(kSsmStep, "ssm_dt")                          \
  ROLE(kSsmConv, "ssm_conv1d")                      \
  ROLE(kSsmSelection, "ssm_x")                      \
  ROLE(kSsmSkip, "ssm_d")                           \
  ROLE(kSsmNorm, "ssm_norm")                        \
  ROLE(kSsmOutput, "ssm_out")                       \
  ROLE(kPerLayerEmbedding, "per_layer_embed")       \
  ROLE(kPerLayerContext, "per_layer_model_proj")    \
  ROLE(kPerLayerContextNorm, "per_layer_proj_norm") \
  ROLE(kPerLayerGate, "per_layer_gate")             \
  ROLE(kPerLayerProjection, "per_layer_proj")       \
  ROLE(kPerLayerNorm, "per_layer_norm")             \
  ROLE(kLayerScale, "layer_scale")                  \
  ROLE(kAltupProjection, "altup_proj")              \
  ROLE(kAltupUnembedding, "altup_unembed_proj")     \
  ROLE(kAltupScale, "altup_correct_scale")          \
  ROLE(kAltupCorrection, "altup_correct_coef")      \
  ROLE(kAltupPrediction, "altup_predict_coef")      \
  ROLE(kAltupRouter, "altup_router")                \
  ROLE(kAltupRouterNorm, "altup_router_norm")       \
  ROLE(kLaurelLeft, "laurel_left")                  \
  ROLE(kLaurelRight, "laurel_right")                \
  ROLE(kLaurelNorm, "laurel_norm")                  \
  ROLE(kDraftProjection, "draft_proj")              \
  ROLE(kDraftEmbeddingNorm, "draft_embed_norm")     \
  ROLE(kDraftHiddenNorm, "draft_hidden_norm")       \
  ROLE(kPatchEmbedding, "patch_embed")              \
  ROLE(kClassEmbedding, "class_embed")              \
  ROLE(kAttentionScale, "attn_scale")               \
  ROLE(kMlpScale, "ffn_scale")                      \
  ROLE(kProjector, "projector")                     \
  ROLE(kProjectorNorm, "projector_norm")            \
  ROLE(kDeepstackNorm, "deepstack_norm")            \
  ROLE(kDeepstackUp, "deepstack_up")                \
  ROLE(kDeepstackDown, "deepstack_down")            \
  ROLE(kPoolProbe, "pool_probe")                    \
  ROLE(kPoolQkv, "pool_qkv")                        \
  ROLE(kPoolOutput, "pool_out")                     \
  ROLE(kPoolNorm, "pool_norm")                      \
  ROLE(kPoolUp, "pool_up")                          \
  ROLE(kPoolDown, "pool_down")                      \
  ROLE(kInputConv, "input_conv")                    \
  ROLE(kInputConvNorm, "input_conv_norm")           \
  ROLE(kInputProjection, "input_proj")              \
  ROLE(kOutputProjection, "output_proj")            \
  ROLE(kRelativeKey, "relative_k_proj")             \
  ROLE(kConvInputNorm, "shortconv_in_norm")         \
  ROLE(kConvNorm, "shortconv_norm")                 \
  ROLE(kSecondMlpNorm, "ffn2_norm")                 \
  ROLE(kSecondUp, "ffn2_up")                        \
  ROLE(kSecondDown, "ffn2_down")                    \
  ROLE(kSecondMlpOutputNorm, "post_ffn2_norm")      \
  ROLE(kLayerOutputNorm, "layer_out_norm")

/// kAttentionNorm and kMlpNorm come before their block; kAttentionOutputNorm and kMlpOutputNorm act
/// on its result, ahead of the residual sum.
enum class Role : uint8_t {
#define NPUFORGE_ROLE(enumerator, name) enumerator,
  NPUFORGE_ROLES(NPUFORGE_ROLE)
#undef NPUFORGE_ROLE
};

enum class Part : uint8_t {
  kWeight,
  kBias,
  kScale,        ///< of a weight that is stored as plain integers
  kPrefillCopy,  ///< the weight again, in another arrangement
  kBf16Copy,     ///< the weight again, unquantised
  kInputMin,     ///< this and the next three: the bounds that a clipped layer applies
  kInputMax,
  kOutputMin,
  kOutputMax,
};

inline constexpr int kNoIndex = -1;

/// A model has at most one tensor in each slot.
struct Slot {
  Role role = Role::kEmbedding;
  int layer = kNoIndex;  ///< also numbers the repeated pieces outside layers, such as a projector's
  Part part = Part::kWeight;
  int expert = kNoIndex;  ///< none where one tensor holds all experts
  Tower tower = Tower::kText;

  auto operator<=>(const Slot&) const = default;
};

std::string_view name_of(Tower tower);
std::string_view name_of(Role role);
std::string_view name_of(Part part);

/// "layer 3 q_proj bias", "vision layer 0 attn_norm"
std::string describe(const Slot& slot);

}  // namespace npuforge::llm
