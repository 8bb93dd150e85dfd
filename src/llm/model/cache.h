// What the layers remember of a sequence.
#pragma once

#include <cstddef>
#include <vector>

#include "base/bytes.h"
#include "llm/pack/geometry.h"

namespace npuforge::llm {

/// Grows in pages, each of which serves all layers for 64 positions. An attention layer keeps its
/// keys and values there. A convolution needs only its last few inputs, and leaves a copy of them
/// at the end of each page, so that it can go back to there.
class Cache {
 public:
  static constexpr size_t kPagePositions = 64;

  Cache(const Geometry& geometry, size_t element_bytes);

  void reserve(size_t positions);

  /// The head size, padded for the kernels.
  size_t value_columns() const { return value_columns_; }

  /// [head size][kPagePositions]
  uint8_t* keys(size_t layer, size_t head, size_t page) const {
    return pages_[page].data() + layers_[layer].offset + head * (key_bytes_ + value_bytes_);
  }

  /// [kPagePositions][value_columns()]
  uint8_t* values(size_t layer, size_t head, size_t page) const {
    return keys(layer, head, page) + key_bytes_;
  }

  /// [taps][hidden]: the input of position p is row p mod taps, and zero before the first.
  float* recent_inputs(size_t layer) { return layers_[layer].recent_inputs.data(); }

  /// Call it when `position` is the newest of a layer's recent inputs.
  void note_input(size_t layer, size_t position);

  /// Goes back to at most `length` positions, fewer than it holds, and returns their number.
  size_t rewind(size_t length);

 private:
  struct Layer {
    size_t offset;
    std::vector<float> recent_inputs;
  };

  size_t value_columns_;
  size_t key_bytes_;
  size_t value_bytes_;
  size_t page_bytes_ = 0;
  std::vector<Layer> layers_;
  std::vector<base::PageBuffer> pages_;
};

}  // namespace npuforge::llm
