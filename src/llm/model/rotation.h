#pragma once

#include <cstddef>
#include <vector>

#include "llm/pack/geometry.h"

namespace npuforge::llm {

/// The cosines and sines of RoPE for a run of positions, which all layers and heads share.
class Rotation {
 public:
  void compute(const Rope& rope, bool long_sequence, size_t first_position, size_t positions);

  size_t pairs() const { return pairs_; }
  /// `index` counts from the first position.
  const float* cosines(size_t index) const { return table_.data() + index * 2 * pairs_; }
  const float* sines(size_t index) const { return cosines(index) + pairs_; }

 private:
  size_t pairs_ = 0;
  std::vector<float> table_;
};

}  // namespace npuforge::llm
