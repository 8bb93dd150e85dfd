// The one forward pass. Families differ only in their Geometry and in the slots that they fill.
#pragma once

#include <span>
#include <vector>

#include "llm/model/attention.h"

namespace npuforge::llm {

class ForwardPass {
 public:
  static constexpr size_t kMostTokens = 128;

  /// Keeps a reference to each argument.
  ForwardPass(const Geometry& geometry, const Weights& weights,
              const kernels::LanguageKernels& kernels, base::ThreadPool& pool, Cache& cache);

  /// Takes at most kMostTokens through the layers, and writes the logits of the last `wanted`. The
  /// cache must hold all positions before the first, and have room for these.
  void run(std::span<const int32_t> tokens, size_t first_position, bool long_sequence,
           size_t wanted, float* logits);

 private:
  template <typename Body>
  void for_tokens(size_t tokens, const Body& body);

  void normalize(const std::vector<float>& gains, const float* values, float* output) const;
  void convolve(size_t layer, Batch batch);
  void run_mlp(const LayerWeights& weights, size_t tokens);
  /// Adds a block's result to the residual stream, and normalises that for the next block.
  void end_block(const std::vector<float>& output_norm, const std::vector<float>& next_norm,
                 size_t tokens);
  void write_logits(size_t tokens, float* logits);

  const Geometry& geometry_;
  const Weights& weights_;
  const kernels::LanguageKernels& kernels_;
  base::ThreadPool& pool_;
  Cache& cache_;
  size_t hidden_;
  Attention attention_;
  Rotation rotation_;
  Rotation local_rotation_;

  // Each has a row for each token.
  base::PageBuffer memory_;
  float* residual_;
  /// A block's input, then its result.
  float* narrow_;
  /// What a block's first product gives, and what its second takes.
  float* projected_;
  float* mixed_;
  std::vector<float> padded_logits_;
};

}  // namespace npuforge::llm
