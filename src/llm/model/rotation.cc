#include "llm/model/rotation.h"

#include <cmath>

namespace npuforge::llm {

void Rotation::compute(const Rope& rope, bool long_sequence, size_t first_position,
                       size_t positions) {
  const std::vector<double>& frequencies = long_sequence ? rope.long_frequencies : rope.frequencies;
  pairs_ = frequencies.size();
  table_.resize(positions * 2 * pairs_);
  for (size_t index = 0; index < positions; ++index) {
    float* row = table_.data() + index * 2 * pairs_;
    for (size_t pair = 0; pair < pairs_; ++pair) {
      const double angle = static_cast<double>(first_position + index) * frequencies[pair];
      row[pair] = static_cast<float>(rope.magnitude * std::cos(angle));
      row[pairs_ + pair] = static_cast<float>(rope.magnitude * std::sin(angle));
    }
  }
}

}  // namespace npuforge::llm
