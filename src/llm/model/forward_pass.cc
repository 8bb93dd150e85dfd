#include "llm/model/forward_pass.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace npuforge::llm {
namespace {

void require_numbers(const float* values, size_t count) {
  if (!std::all_of(values, values + count, [](float value) { return std::isfinite(value); })) {
    base::reject(
        "the model computed an infinity or a NaN, so its weights may be damaged; "
        "run `npuforge pack check` on it");
  }
}

}  // namespace

ForwardPass::ForwardPass(const Geometry& geometry, const Weights& weights,
                         const kernels::LanguageKernels& kernels, base::ThreadPool& pool,
                         Cache& cache)
    : geometry_(geometry),
      weights_(weights),
      kernels_(kernels),
      pool_(pool),
      cache_(cache),
      hidden_(geometry.hidden),
      attention_(geometry, kernels, pool, cache) {
  const size_t intermediate = geometry.intermediate;
  const size_t all_heads = geometry.heads * geometry.head_size;
  const size_t projected = std::max({attention_.projected_width(), 3 * hidden_, 2 * intermediate});
  const size_t mixed = std::max({all_heads, hidden_, intermediate});
  memory_ = base::PageBuffer(kMostTokens * (2 * hidden_ + projected + mixed) * sizeof(float));
  residual_ = reinterpret_cast<float*>(memory_.data());
  narrow_ = residual_ + kMostTokens * hidden_;
  projected_ = narrow_ + kMostTokens * hidden_;
  mixed_ = projected_ + kMostTokens * projected;
}

template <typename Body>
void ForwardPass::for_tokens(size_t tokens, const Body& body) {
  const size_t tasks = std::min<size_t>(tokens, pool_.threads());
  pool_.parallel_for(tasks, [&](size_t task, int) {
    for (size_t i = tokens * task / tasks; i < tokens * (task + 1) / tasks; ++i) body(i);
  });
}

void ForwardPass::run(std::span<const int32_t> tokens, size_t first_position, bool long_sequence,
                      size_t wanted, float* logits) {
  const Batch batch{first_position, tokens.size()};
  rotation_.compute(geometry_.rope, long_sequence, first_position, batch.tokens);
  local_rotation_.compute(geometry_.local_rope, false, first_position, batch.tokens);
  for_tokens(batch.tokens, [&](size_t i) {
    decode_rows(weights_.embedding, tokens[i], {residual_ + i * hidden_, hidden_});
    normalize(weights_.layers.front().mixer_norm, residual_ + i * hidden_, narrow_ + i * hidden_);
  });

  for (size_t layer = 0; layer < weights_.layers.size(); ++layer) {
    const LayerWeights& weights = weights_.layers[layer];
    const LayerPlan& plan = geometry_.layer_plans[layer];
    weights.mixer_input->multiply(narrow_, batch.tokens, projected_);
    if (plan.is_convolution) {
      convolve(layer, batch);
    } else {
      attention_.run(layer, weights, plan.uses_local_rope ? local_rotation_ : rotation_, batch,
                     projected_, mixed_);
    }

    // After the last mixer, a token matters only to its own logits.
    const bool last = layer + 1 == weights_.layers.size();
    const size_t kept = last ? wanted : batch.tokens;
    if (kept == 0) return;
    const size_t dropped = batch.tokens - kept;
    if (dropped != 0) {
      std::copy(residual_ + dropped * hidden_, residual_ + batch.tokens * hidden_, residual_);
    }
    const size_t width = plan.is_convolution ? hidden_ : geometry_.heads * geometry_.head_size;
    weights.mixer_output->multiply(mixed_ + dropped * width, kept, narrow_);
    end_block(weights.mixer_output_norm, weights.mlp_norm, kept);

    run_mlp(weights, kept);
    end_block(weights.mlp_output_norm,
              last ? weights_.final_norm : weights_.layers[layer + 1].mixer_norm, kept);
  }
  write_logits(wanted, logits);
}

void ForwardPass::normalize(const std::vector<float>& gains, const float* values,
                            float* output) const {
  kernels_.rms_norm(values, gains.data(), hidden_, static_cast<float>(geometry_.norm_epsilon),
                    output);
}

void ForwardPass::convolve(size_t layer, Batch batch) {
  const size_t taps = geometry_.conv_taps;
  const float* weights = weights_.layers[layer].taps.data();
  float* recent = cache_.recent_inputs(layer);
  for (size_t i = 0; i < batch.tokens; ++i) {
    const size_t position = batch.first_position + i;
    const float* input_gate = projected_ + i * 3 * hidden_;
    const float* output_gate = input_gate + hidden_;
    const float* signal = output_gate + hidden_;
    float* newest = recent + position % taps * hidden_;
    for (size_t c = 0; c < hidden_; ++c) newest[c] = input_gate[c] * signal[c];
    cache_.note_input(layer, position);

    float* output = mixed_ + i * hidden_;
    std::fill_n(output, hidden_, 0.F);
    for (size_t tap = 0; tap < taps; ++tap) {
      const float* input = recent + (position + 1 + tap) % taps * hidden_;
      for (size_t c = 0; c < hidden_; ++c) output[c] += weights[c * taps + tap] * input[c];
    }
    for (size_t c = 0; c < hidden_; ++c) output[c] *= output_gate[c];
  }
}

void ForwardPass::run_mlp(const LayerWeights& weights, size_t tokens) {
  const size_t width = geometry_.intermediate;
  const auto gate =
      geometry_.activation == Activation::kSilu ? kernels_.silu_gate : kernels_.gelu_gate;
  weights.gate_and_up->multiply(narrow_, tokens, projected_);
  for_tokens(tokens, [&](size_t i) {
    const float* gates = projected_ + i * 2 * width;
    gate(gates, gates + width, width, mixed_ + i * width);
  });
  weights.down->multiply(mixed_, tokens, narrow_);
}

void ForwardPass::end_block(const std::vector<float>& output_norm,
                            const std::vector<float>& next_norm, size_t tokens) {
  for_tokens(tokens, [&](size_t i) {
    float* result = narrow_ + i * hidden_;
    float* residual = residual_ + i * hidden_;
    if (!output_norm.empty()) normalize(output_norm, result, result);
    kernels_.add(result, hidden_, residual);
    normalize(next_norm, residual, result);
  });
}

void ForwardPass::write_logits(size_t tokens, float* logits) {
  const size_t vocabulary = geometry_.vocabulary;
  require_numbers(narrow_, tokens * hidden_);
  if (weights_.head_rows == vocabulary) {
    weights_.head->multiply(narrow_, tokens, logits);
  } else {
    padded_logits_.resize(tokens * weights_.head_rows);
    weights_.head->multiply(narrow_, tokens, padded_logits_.data());
    for (size_t i = 0; i < tokens; ++i) {
      std::copy_n(&padded_logits_[i * weights_.head_rows], vocabulary, logits + i * vocabulary);
    }
  }
  require_numbers(logits, tokens * vocabulary);
}

}  // namespace npuforge::llm
