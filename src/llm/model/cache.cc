#include "llm/model/cache.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "kernels/language/language_kernels.h"

namespace npuforge::llm {

Cache::Cache(const Geometry& geometry, size_t element_bytes)
    : value_columns_(base::round_up<size_t>(geometry.head_size, kernels::kCacheColumnMultiple)),
      key_bytes_(geometry.head_size * kPagePositions * element_bytes),
      value_bytes_(kPagePositions * value_columns_ * element_bytes) {
  for (const LayerPlan& plan : geometry.layer_plans) {
    const size_t inputs = plan.is_convolution ? geometry.conv_taps * geometry.hidden : 0;
    layers_.push_back({page_bytes_, std::vector<float>(inputs)});
    page_bytes_ += plan.is_convolution ? inputs * sizeof(float)
                                       : geometry.kv_heads * (key_bytes_ + value_bytes_);
  }
}

void Cache::reserve(size_t positions) {
  while (pages_.size() * kPagePositions < positions) pages_.emplace_back(page_bytes_);
}

void Cache::note_input(size_t layer, size_t position) {
  if ((position + 1) % kPagePositions != 0) return;
  const base::ByteView inputs = base::bytes_of(layers_[layer].recent_inputs);
  std::ranges::copy(inputs, pages_[position / kPagePositions].data() + layers_[layer].offset);
}

size_t Cache::rewind(size_t length) {
  const size_t whole_pages = length / kPagePositions;
  for (auto& [offset, inputs] : layers_) {
    if (inputs.empty()) continue;
    length = whole_pages * kPagePositions;
    if (whole_pages == 0) {
      std::ranges::fill(inputs, 0.F);
    } else {
      std::memcpy(inputs.data(), pages_[whole_pages - 1].data() + offset,
                  inputs.size() * sizeof(float));
    }
  }
  return length;
}

}  // namespace npuforge::llm
