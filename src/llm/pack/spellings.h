// What Hugging Face, GGUF, Meta and FastFlowLM call each role.
//
// A row lists whole names, apart from the prefixes of tower and layer and the suffix of the part.
// `#` stands for a number: an expert's inside a layer, and the piece's own elsewhere. A name that
// ends in `!` also stands without a suffix, for the row's part.
#pragma once

#include <string_view>

#include "llm/pack/slot.h"

namespace npuforge::llm::spellings {

using enum Role;

struct Row {
  Role role;
  std::string_view names;
  Part bare_part = Part::kWeight;
};

/// Outside the layers of the text and draft towers.
inline constexpr Row kLanguageModel[] = {
    {kEmbedding,
     "embed_tokens token_embd tok_embeddings wte embed_in word_embeddings embeddings embedding"},
    {kEmbeddingNorm, "word_embeddings_layernorm token_embd_norm"},
    {kPositionEmbedding, "wpe position_embd embed_positions"},
    {kFinalNorm,
     "norm output_norm ln_f norm_f final_layernorm final_layer_norm layer_norm embedding_norm"},
    {kHead, "lm_head output embed_out proj_out"},
    {kRopeDivisors, "rope_freqs"},
    {kRopeShort, "rope.short rope_factors_short"},
    {kRopeLong, "rope.long rope_factors_long"},
    {kRopeFrequencies, "rope.freqs! rotary_emb.inv_freq!"},
    {kPerLayerEmbedding, "per_layer_token_embd embed_tokens_per_layer"},
    {kPerLayerContext, "per_layer_model_proj per_layer_model_projection"},
    {kPerLayerContextNorm, "per_layer_proj_norm per_layer_projection_norm"},
    {kAltupProjection, "altup_projections.# altup_proj"},
    {kAltupUnembedding, "altup_unembed_projections.# altup_unembd_proj"},
    {kInputProjection, "project_in"},
    {kOutputProjection, "project_out"},
};

/// The draft tower's own, inside its layer or outside.
inline constexpr Row kDraft[] = {
    {kDraftProjection, "fc eh_proj nextn.eh_proj"},
    {kDraftEmbeddingNorm, "pre_fc_norm_embedding enorm nextn.enorm"},
    {kDraftHiddenNorm, "pre_fc_norm_hidden hnorm nextn.hnorm"},
    {kEmbedding, "embed_tokens nextn.embed_tokens"},
    {kFinalNorm, "shared_head.norm nextn.shared_head_norm"},
    {kHead, "shared_head.head nextn.shared_head_head"},
};

/// Inside a layer of any tower.
inline constexpr Row kLayer[] = {
    {kAttentionNorm,
     "input_layernorm attn_norm attention_norm ln_1 ln_attn operator_norm norm "
     "self_attn_layer_norm"},
    {kQuery, "self_attn.q_proj attn_q attention.wq attn.q_proj"},
    {kKey, "self_attn.k_proj attn_k attention.wk attn.k_proj"},
    {kValue, "self_attn.v_proj attn_v attention.wv attn.v_proj"},
    {kFusedQkv,
     "self_attn.qkv_proj attn_qkv attn.c_attn self_attention.query_key_value "
     "attention.query_key_value attn.Wqkv mixer.Wqkv self_attn.W_pack"},
    {kAttentionOutput,
     "self_attn.o_proj attn_output attention.wo self_attn.out_proj self_attn.dense "
     "self_attention.dense attention.dense attn.c_proj attn.out_proj"},
    {kQueryNorm, "self_attn.q_norm self_attn.q_layernorm attn_q_norm"},
    {kKeyNorm, "self_attn.k_norm self_attn.k_layernorm attn_k_norm"},
    {kSinks, "self_attn.sinks! attn_sinks!"},
    {kAttentionMask, "attn.bias! attention.bias!"},
    {kMaskedScore, "attn.masked_bias! attention.masked_bias!"},
    {kRopeFrequencies, "self_attn.rotary_emb.inv_freq! attention.rotary_emb.inv_freq!"},
    {kAttentionOutputNorm, "post_self_attn_layernorm"},
    {kQueryDown, "self_attn.q_a_proj attn_q_a"},
    {kQueryDownNorm, "self_attn.q_a_layernorm attn_q_a_norm"},
    {kQueryUp, "self_attn.q_b_proj attn_q_b"},
    {kKeyValueDown, "self_attn.kv_a_proj_with_mqa attn_kv_a_mqa"},
    {kKeyValueDownNorm, "self_attn.kv_a_layernorm attn_kv_a_norm"},
    {kKeyValueUp, "self_attn.kv_b_proj attn_kv_b"},
    {kKeyUp, "attn_k_b"},
    {kValueUp, "attn_v_b"},
    {kCrossNorm, "encoder_attn_layer_norm"},
    {kCrossQuery, "encoder_attn.q_proj"},
    {kCrossKey, "encoder_attn.k_proj"},
    {kCrossValue, "encoder_attn.v_proj"},
    {kCrossOutput, "encoder_attn.out_proj"},

    {kMlpNorm,
     "post_attention_layernorm post_attention_norm pre_feedforward_layernorm ffn_norm ln_2 "
     "ln_mlp pre_ff_layernorm final_layer_norm"},
    {kGate, "mlp.gate_proj ffn_gate feed_forward.w1 feed_forward.gate_proj"},
    {kUp,
     "mlp.up_proj ffn_up feed_forward.w3 feed_forward.up_proj fc1 mlp.fc1 mlp.c_fc mlp.fc_in "
     "mlp.dense_h_to_4h"},
    {kDown,
     "mlp.down_proj ffn_down feed_forward.w2 feed_forward.down_proj fc2 mlp.fc2 mlp.c_proj "
     "mlp.fc_out mlp.dense_4h_to_h"},
    {kFusedGateUp, "mlp.gate_up_proj"},
    {kMlpOutputNorm, "post_feedforward_layernorm post_mlp_layernorm post_ffw_norm"},

    {kRouter,
     "moe_router mlp.router mlp.gate ffn_gate_inp block_sparse_moe.gate "
     "block_sparse_moe.router.layer feed_forward.gate feed_forward.router"},
    {kRouterCorrection, "mlp.gate.e_score_correction_bias! feed_forward.expert_bias! exp_probs_b",
     Part::kBias},
    {kExpertGate,
     "mlp.gate_exps_proj ffn_gate_exps ffn_gate.# mlp.experts.#.gate_proj "
     "block_sparse_moe.experts.#.w1 feed_forward.experts.#.w1"},
    {kExpertUp,
     "mlp.up_exps_proj ffn_up_exps ffn_up.# mlp.experts.#.up_proj "
     "block_sparse_moe.experts.#.w3 feed_forward.experts.#.w3"},
    {kExpertDown,
     "mlp.down_exps_proj ffn_down_exps ffn_down.# mlp.experts.#.down_proj "
     "block_sparse_moe.experts.#.w2 feed_forward.experts.#.w2 mlp.experts.down_proj! "
     "mlp.experts.down_proj_blocks! feed_forward.experts.down_proj! "
     "block_sparse_moe.output_linear"},
    {kExpertGateUp,
     "mlp.experts.gate_up_proj! mlp.experts.gate_up_proj_blocks! ffn_gate_up_exps "
     "feed_forward.experts.gate_up_proj! block_sparse_moe.input_linear"},
    {kExpertGateUpDown, "ffn_gate_up_down_exps"},
    {kExpertGate, "mlp.experts.gate_proj_bias!", Part::kBias},
    {kExpertUp, "mlp.experts.up_proj_bias!", Part::kBias},
    {kExpertDown, "mlp.experts.down_proj_bias!", Part::kBias},
    {kExpertGateUp, "mlp.experts.gate_up_proj_bias!", Part::kBias},
    {kExpertDown, "mlp.experts.down_proj_scales!", Part::kScale},
    {kExpertGateUp, "mlp.experts.gate_up_proj_scales!", Part::kScale},
    {kSharedGate,
     "mlp.share_gate_exps_proj ffn_gate_shexp mlp.shared_expert.gate_proj "
     "mlp.shared_experts.gate_proj feed_forward.shared_expert.gate_proj"},
    {kSharedUp,
     "mlp.share_up_exps_proj ffn_up_shexp mlp.shared_expert.up_proj "
     "mlp.shared_experts.up_proj feed_forward.shared_expert.up_proj"},
    {kSharedDown,
     "mlp.share_down_exps_proj ffn_down_shexp mlp.shared_expert.down_proj "
     "mlp.shared_experts.down_proj feed_forward.shared_expert.down_proj shared_mlp.output_linear"},
    {kSharedGateUp, "shared_mlp.input_linear"},
    {kSharedRouter, "shared_expert_gate mlp.shared_expert_gate ffn_gate_inp_shexp"},

    {kConvInput, "shortconv.in_proj conv.in_proj"},
    {kConvTaps, "shortconv.conv conv.conv"},
    {kConvOutput, "shortconv.out_proj conv.out_proj"},

    {kSsmInput, "linear_attn.qkv_proj linear_attn.in_proj_qkv ssm_in mixer.in_proj mamba.in_proj"},
    {kSsmInputAndGate, "linear_attn.in_proj_qkvz"},
    {kSsmGate, "self_attn.gate_proj linear_attn.in_proj_z attn_gate"},
    {kSsmAlpha, "linear_attn.ssm_alpha_proj linear_attn.in_proj_a ssm_alpha"},
    {kSsmBeta, "linear_attn.ssm_beta_proj linear_attn.in_proj_b ssm_beta"},
    {kSsmBetaAlpha, "linear_attn.in_proj_ba ssm_ba"},
    {kSsmDecay, "linear_attn.ssm_a! linear_attn.A_log! ssm_a! mixer.A_log! mamba.A_log!"},
    {kSsmStep, "linear_attn.ssm_dt ssm_dt mixer.dt_proj mamba.dt_proj"},
    {kSsmStep, "linear_attn.dt_bias! mixer.dt_bias! mamba.dt_bias!", Part::kBias},
    {kSsmConv, "linear_attn.ssm_conv1d linear_attn.conv1d ssm_conv1d mixer.conv1d mamba.conv1d"},
    {kSsmSelection, "ssm_x mixer.x_proj mamba.x_proj"},
    {kSsmSkip, "ssm_d! mixer.D! mamba.D!"},
    {kSsmNorm, "linear_attn.ssm_norm linear_attn.norm ssm_norm mixer.norm mamba.norm"},
    {kSsmOutput,
     "linear_attn.ssm_out_proj linear_attn.out_proj ssm_out mixer.out_proj mamba.out_proj"},

    {kPerLayerGate, "inp_gate per_layer_input_gate"},
    {kPerLayerProjection, "per_layer_projection proj"},
    {kPerLayerNorm, "post_layernorm post_per_layer_input_norm post_norm"},
    {kLayerScale, "layer_output_scale layer_scalar!"},
    {kAltupScale, "altup.correct_output_scale! altup_correct_scale"},
    {kAltupCorrection, "altup.correction_coefs altup_correct_coef"},
    {kAltupPrediction, "altup.prediction_coefs altup_predict_coef"},
    {kAltupRouter, "altup.modality_router altup_router"},
    {kAltupRouterNorm, "altup.router_norm altup_router_norm"},
    {kLaurelLeft, "laurel.linear_left laurel_l"},
    {kLaurelRight, "laurel.linear_right laurel_r"},
    {kLaurelNorm, "laurel.post_laurel_norm laurel_post_norm"},
};

/// Inside a layer of a vision or an audio tower, beside kLayer.
inline constexpr Row kEncoderLayer[] = {
    {kAttentionNorm, "norm1 rmsnorm1 layer_norm1 ln1 norm_pre_attn attn_pre_norm"},
    {kQuery, "attn_q_proj vision_attn.q_proj vision_attn.q"},
    {kKey, "attn_k_proj vision_attn.k_proj vision_attn.k"},
    {kValue, "attn_v_proj vision_attn.v_proj vision_attn.v"},
    {kFusedQkv, "attn.qkv"},
    {kAttentionOutput,
     "attn.proj attn.o_proj attn_out attn_out_proj vision_attn.out_proj self_attn.post"},
    {kQueryNorm, "vision_attn.q_norm"},
    {kKeyNorm, "vision_attn.k_norm"},
    {kAttentionOutputNorm, "norm_post_attn attn_post_norm post_attn_norm"},
    {kAttentionScale, "ls1! self_attn.per_dim_scale! per_dim_scale pre_dim_scale"},
    {kRelativeKey, "self_attn.relative_k_proj attn_k_rel attn_k_proj.rel_weight!"},
    {kMlpNorm, "norm2 rmsnorm2 layer_norm2 ln2 feed_forward1.pre_layer_norm"},
    {kGate, "ffn.gate_proj ffn.gate"},
    {kUp, "mlp.linear_fc1 ffn.up_proj ffn.up feed_forward1.ffw_layer_1"},
    {kDown, "mlp.linear_fc2 ffn.down_proj ffn.down feed_forward1.ffw_layer_2"},
    {kMlpOutputNorm, "feed_forward1.post_layer_norm ffn_post_norm"},
    {kMlpScale, "ls2!"},
    {kSecondMlpNorm, "feed_forward2.pre_layer_norm ffn_norm_1"},
    {kSecondUp, "feed_forward2.ffw_layer_1 ffn_up_1 ffn.up_proj_1"},
    {kSecondDown, "feed_forward2.ffw_layer_2 ffn_down_1 ffn.down_proj_1"},
    {kSecondMlpOutputNorm, "feed_forward2.post_layer_norm ffn_post_norm_1"},
    {kConvInputNorm, "lconv1d.pre_layer_norm conv_norm"},
    {kConvInput, "lconv1d.linear_start conv_pw1 conv_pw_1"},
    {kConvTaps, "lconv1d.depthwise_conv1d conv_dw"},
    {kConvNorm, "lconv1d.conv_norm norm_conv"},
    {kConvOutput, "lconv1d.linear_end conv_pw2 conv_pw_2"},
    {kLayerOutputNorm, "norm_out"},
};

/// Outside the layers of a vision or an audio tower.
inline constexpr Row kEncoder[] = {
    {kPatchEmbedding,
     "patch_embed.proj patch_embed.proj.weight.#! embeddings.patch_embedding "
     "patch_embedder.input_proj patch_embd patch_embd.weight.#!"},
    {kClassEmbedding, "embeddings.class_embedding! class_embd!"},
    {kPositionEmbedding,
     "pos_embed embeddings.position_embedding embed_positions position_embd "
     "patch_embedder.position_embedding_table!"},
    {kEmbeddingNorm, "pre_layrnorm pre_layernorm pre_ln ln_pre"},
    {kFinalNorm, "post_layernorm layer_norm post_ln ln_post"},
    {kInputConv, "conv# conv1d.# subsample_conv_projection.layer#.conv subsample.conv_layer#"},
    {kInputConvNorm,
     "conv1d.#.norm subsample_conv_projection.layer#.norm subsample.conv_layer#.norm"},
    {kInputProjection,
     "subsample_conv_projection.input_proj_linear input_projection encode_input_projection"},
    {kOutputProjection, "output_proj pre_encode.out pre_encoder"},
    {kProjector, "merger.mlp.# merger.linear_fc# embedding_projection"},
    {kProjectorNorm, "merger.ln_q merger.norm"},
    {kDeepstackNorm, "deepstack_merger_list.#.norm deepstack.#.norm"},
    {kDeepstackUp, "deepstack_merger_list.#.linear_fc1 deepstack.#.fc1"},
    {kDeepstackDown, "deepstack_merger_list.#.linear_fc2 deepstack.#.fc2"},
    {kPoolProbe, "head.probe!"},
    {kPoolQkv, "head.attention.in_proj_weight!"},
    {kPoolQkv, "head.attention.in_proj_bias!", Part::kBias},
    {kPoolOutput, "head.attention.out_proj"},
    {kPoolNorm, "head.layernorm"},
    {kPoolUp, "head.mlp.fc1"},
    {kPoolDown, "head.mlp.fc2"},
};

/// Behind the prefix of a projector, which leads from such a tower to the text.
inline constexpr Row kProjection[] = {
    {kProjector,
     "# mlp.# fc linear linear_# mm_input_projection_weight! input_projection "
     "embedding_projection"},
    {kProjectorNorm, "mm_soft_emb_norm soft_emb_norm layer_norm norm input_norm"},
};

}  // namespace npuforge::llm::spellings
