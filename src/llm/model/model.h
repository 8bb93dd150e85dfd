// A language model that is ready to run: tokens go in, logits come out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace npuforge::base {
class ThreadPool;
}

namespace npuforge::llm {

class MatrixEngine;
class Pack;

struct ModelOptions {
  /// 0 is one for each processor.
  int threads = 0;
  /// The most tokens that the model holds. 0 is all that it was trained for, and more than that is
  /// refused. The cache takes memory only as it fills.
  size_t context = 0;
  /// Plain float32 throughout, in place of 8-bit activations and a 16-bit cache.
  bool precise = false;
  /// Computes the products with the weights, and outlives the model. Null is the processor.
  MatrixEngine* matrix_engine = nullptr;
  /// Takes the place of `threads`, for an engine that has threads already. It outlives the model.
  base::ThreadPool* pool = nullptr;
};

/// The weights of a pack and the state of one sequence. One thread may use it at a time.
///
/// The logits of a position depend only on the tokens up to it: not on the number of threads, nor
/// on how the tokens were divided among calls, nor on what was rewound before. The exception is a
/// model with other RoPE frequencies for long sequences, such as Phi-4: the call that crosses that
/// length computes the whole sequence again, unless `rewind` was told that it would be crossed.
class Model {
 public:
  /// Refuses a pack that cannot run. `pack` need not outlive the model.
  Model(const Pack& pack, const ModelOptions& options);
  ~Model();

  size_t vocabulary() const;
  size_t context() const;
  int threads() const;
  /// "avx512-vnni", "avx2", "portable" or "precise".
  std::string_view kernel_set() const;

  /// All that has been fed and not rewound.
  std::span<const int32_t> tokens() const;

  /// Refuses no tokens, one outside the vocabulary, and more than fit after `held` others. It reads
  /// nothing that feeding changes.
  void validate(std::span<const int32_t> tokens, size_t held = 0) const;

  /// Appends `tokens` and returns the logits that follow the last one, valid until the next call.
  /// What `validate` refuses leaves the model as it was.
  std::span<const float> feed(std::span<const int32_t> tokens);

  /// The same, but fills `logits` with one row of `vocabulary()` values for each token.
  void feed(std::span<const int32_t> tokens, std::span<float> logits);

  /// Keeps at most the first `length` tokens, and returns how many it kept. That is fewer than
  /// asked when a layer's state cannot be recovered there; the caller then feeds the rest again.
  /// `planned` is the length that the next calls of `feed` will reach together, if it is known.
  size_t rewind(size_t length, size_t planned = 0);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace npuforge::llm
