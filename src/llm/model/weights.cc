#include "llm/model/weights.h"

namespace npuforge::llm {
namespace {

LayerWeights load_layer(const Pack& pack, int layer, MatrixEngine& engine) {
  const auto values = [&](Role role, Part part = Part::kWeight) {
    const Slot slot{role, layer, part};
    return pack.has(slot) ? pack.values(slot) : std::vector<float>();
  };
  const auto product = [&](std::initializer_list<Role> roles, size_t sensitive = 0) {
    std::vector<Matrix> parts;
    for (const Role role : roles) parts.push_back(pack.matrix({role, layer}));
    return engine.prepare(parts, sensitive);
  };

  const Geometry& geometry = pack.geometry();
  LayerWeights weights;
  weights.mixer_norm = values(Role::kAttentionNorm);
  if (geometry.layer_plans[layer].is_convolution) {
    weights.mixer_input = product({Role::kConvInput});
    weights.taps = values(Role::kConvTaps);
    weights.mixer_output = product({Role::kConvOutput});
  } else {
    weights.mixer_input = product({Role::kQuery, Role::kKey, Role::kValue}, 2);
    size_t first_row = 0;
    for (const Role role : {Role::kQuery, Role::kKey, Role::kValue}) {
      if (const std::vector<float> bias = values(role, Part::kBias); !bias.empty()) {
        weights.mixer_bias.resize(first_row);
        weights.mixer_bias.insert(weights.mixer_bias.end(), bias.begin(), bias.end());
      }
      first_row += (role == Role::kQuery ? geometry.heads : geometry.kv_heads) * geometry.head_size;
    }
    weights.query_norm = values(Role::kQueryNorm);
    weights.key_norm = values(Role::kKeyNorm);
    weights.mixer_output = product({Role::kAttentionOutput});
  }
  weights.mixer_output_norm = values(Role::kAttentionOutputNorm);
  weights.mlp_norm = values(Role::kMlpNorm);
  weights.gate_and_up = product({Role::kGate, Role::kUp});
  weights.down = product({Role::kDown});
  weights.mlp_output_norm = values(Role::kMlpOutputNorm);
  return weights;
}

}  // namespace

Weights::Weights(const Pack& pack, MatrixEngine& engine)
    : embedding(pack.matrix({Role::kEmbedding})), final_norm(pack.values({Role::kFinalNorm})) {
  for (int layer = 0; layer < pack.geometry().layers; ++layer) {
    layers.push_back(load_layer(pack, layer, engine));
  }
  const Matrix matrix = pack.matrix({Role::kHead});
  head = engine.prepare({&matrix, 1}, 0);
  head_rows = matrix.rows;
}

}  // namespace npuforge::llm
