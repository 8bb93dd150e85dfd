// A Q4NX pack that is ready to run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "llm/pack/geometry.h"
#include "llm/pack/matrix.h"
#include "llm/pack/slot.h"

namespace npuforge::llm {

struct Survey;

/// Opening checks every tensor's slot, type and shape against the geometry, so a forward pass need
/// check nothing. Copies are cheap and share the mapped file, which all views point into.
///
/// Always there: kEmbedding (plain), kFinalNorm and kHead; in each layer kAttentionNorm, kMlpNorm,
/// kGate, kUp and kDown; and either kQuery, kKey, kValue and kAttentionOutput, or kConvInput,
/// kConvTaps ([hidden][taps]) and kConvOutput. By family: kQueryNorm and kKeyNorm,
/// kAttentionOutputNorm and kMlpOutputNorm. Only kQuery, kKey and kValue can have a bias. All
/// projections are in tiles. The tables of RoPE are already part of the geometry.
class Pack {
 public:
  /// `path` is the folder, or the .q4nx file in it. Refuses a pack that cannot run, with the cause.
  explicit Pack(const std::string& path);

  /// Where the tokenizer's files are, if there are any.
  const std::string& folder() const;
  const Geometry& geometry() const;
  /// The whole of the mapped model file.
  const base::SharedBytes& file() const;

  bool has(const Slot& slot) const;
  /// What the file calls the tensor.
  const std::string& name(const Slot& slot) const;

  /// A projection, the head or the embedding. It reads the tensor's minima to tell q4_0 from q4_1,
  /// so keep the result.
  Matrix matrix(const Slot& slot) const;
  /// A plain tensor, such as a norm's gains or a bias, in row-major order.
  std::vector<float> values(const Slot& slot) const;

 private:
  std::shared_ptr<const Survey> survey_;
};

}  // namespace npuforge::llm
