// The slots of the one forward pass, filled from a pack's roles.
#pragma once

#include <memory>
#include <vector>

#include "llm/model/matrix_product.h"
#include "llm/pack/pack.h"

namespace npuforge::llm {

/// What a family lacks is empty, and its step is left out. The mixer is what lets tokens see each
/// other: attention, or a short convolution.
struct LayerWeights {
  std::vector<float> mixer_norm;
  /// Queries, keys and values; or a convolution's input gate, output gate and signal.
  std::unique_ptr<MatrixProduct> mixer_input;
  std::vector<float> mixer_bias;
  std::vector<float> query_norm;
  std::vector<float> key_norm;
  /// [hidden][taps]
  std::vector<float> taps;
  std::unique_ptr<MatrixProduct> mixer_output;
  std::vector<float> mixer_output_norm;

  std::vector<float> mlp_norm;
  std::unique_ptr<MatrixProduct> gate_and_up;
  std::unique_ptr<MatrixProduct> down;
  std::vector<float> mlp_output_norm;
};

struct Weights {
  Weights(const Pack& pack, MatrixEngine& engine);

  Matrix embedding;
  std::vector<LayerWeights> layers;
  std::vector<float> final_norm;
  std::unique_ptr<MatrixProduct> head;
  /// The vocabulary, and any rows that fill the head's last tiles.
  size_t head_rows = 0;
};

}  // namespace npuforge::llm
