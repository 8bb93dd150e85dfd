// The sizes and constants of a model, gathered from its configuration and its tensors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npuforge::llm {

/// The forward passes that there are. SmolLM2 is kLlama, Qwen2.5 kQwen2 and Phi-4 kPhi3.
enum class Family : uint8_t { kOther, kLlama, kQwen2, kQwen3, kGemma3, kPhi3, kLfm2 };

enum class Activation : uint8_t { kSilu, kTanhGelu };

/// Rotary position embedding, with every kind of scaling already applied. Element j of a head turns
/// with element j + frequencies.size(), by position * frequencies[j] radians; the elements from
/// twice that size on stay.
struct Rope {
  std::vector<double> frequencies;
  /// If there are any, they replace `frequencies` in sequences of more than `long_after` tokens.
  std::vector<double> long_frequencies;
  int64_t long_after = 0;
  double magnitude = 1;                      ///< multiplies the cosine and the sine
  std::vector<double> unscaled_frequencies;  ///< what a pack's tables of divisors refer to
};

struct LayerPlan {
  bool is_convolution = false;  ///< a short convolution stands in attention's place
  int64_t window = 0;           ///< a query sees this many keys, its own included; 0: all
  bool uses_local_rope = false;
};

/// A size of 0 is unknown, which a Pack's never are.
struct Geometry {
  std::string model_type;
  Family family = Family::kOther;

  int64_t hidden = 0;
  int64_t intermediate = 0;  ///< as stored, which may be padded with zeros
  int64_t layers = 0;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  int64_t vocabulary = 0;  ///< a head in tiles has this many rows, rounded up to whole tiles
  int64_t context = 0;     ///< the most positions that the model was made for
  int64_t conv_taps = 0;   ///< of short convolutions, if there are any

  // The rest is known for the families that run.
  double norm_epsilon = 0;
  double score_scale = 0;  ///< multiplies each product of a query and a key
  Activation activation = Activation::kSilu;
  bool tied_head = false;  ///< the configuration says that the head is a copy of the embedding
  /// What a pack's embedding, and not its head, has already been multiplied by.
  double embedding_scale = 1;
  Rope rope;
  Rope local_rope;
  std::vector<LayerPlan> layer_plans;
};

}  // namespace npuforge::llm
