// Causal attention over the cache.
#pragma once

#include <vector>

#include "base/thread_pool.h"
#include "kernels/language/language_kernels.h"
#include "llm/model/cache.h"
#include "llm/model/rotation.h"
#include "llm/model/weights.h"

namespace npuforge::llm {

/// Consecutive tokens that pass through the layers together.
struct Batch {
  size_t first_position;
  size_t tokens;
};

class Attention {
 public:
  /// Keeps a reference to each argument.
  Attention(const Geometry& geometry, const kernels::LanguageKernels& kernels,
            base::ThreadPool& pool, Cache& cache);

  /// The floats of one token's queries, keys and values.
  size_t projected_width() const { return (heads_ + 2 * kv_heads_) * head_size_; }

  /// Adds the batch's keys and values to the cache, and writes each token's heads side by side in
  /// `mixed`. It changes `projected`.
  void run(size_t layer, const LayerWeights& weights, const Rotation& rotation, Batch batch,
           float* projected, float* mixed);

 private:
  struct Scratch {
    std::vector<float> queries;
    std::vector<float> scores;
    std::vector<float> sums;
  };

  void prepare_heads(const LayerWeights& weights, const Rotation& rotation, size_t index,
                     float* projected) const;
  void remember(size_t layer, size_t kv_head, size_t position, const float* projected) const;
  void attend(size_t layer, size_t kv_head, Batch tile, const float* projected, float* mixed,
              Scratch& scratch) const;

  const Geometry& geometry_;
  const kernels::LanguageKernels& kernels_;
  base::ThreadPool& pool_;
  Cache& cache_;
  size_t heads_;
  size_t kv_heads_;
  size_t head_size_;
  /// One for each thread.
  std::vector<Scratch> scratch_;
};

}  // namespace npuforge::llm
