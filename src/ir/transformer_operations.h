// Whole stages of transformers. All their tensors are float32.
#pragma once

#include <cstdint>
#include <string_view>

namespace npuforge::ir {

/// (value - mean) / sqrt(variance + epsilon) * gain + bias, with the mean and the variance of each
/// row of the last dimension. Inputs: values, then gains and biases, each as long as a row.
struct LayerNormalize {
  static constexpr std::string_view kName = "LAYER_NORMALIZATION";
  float epsilon = 1e-5F;
  bool centered = true;  ///< otherwise the mean counts as zero: a root-mean-square normalisation

  void attributes(auto& visit) {
    visit("epsilon", epsilon);
    visit("centered", centered);
  }
};

/// softmax(scale * queries * keys^T + mask) * values, for each head. The heads lie side by side in
/// a token's row, as the projections before and after it have them.
///
/// Inputs: queries [batch, rows, heads * depth], keys [batch, tokens, heads * depth], values
/// [batch, tokens, heads * value depth], and optionally a mask of four dimensions that broadcasts
/// to [batch, heads, rows, tokens]. Output: [batch, rows, heads * value depth].
struct Attention {
  static constexpr std::string_view kName = "ATTENTION";
  int32_t heads = 1;
  float scale = 1;
  /// Weights that the softmax leaves as NaN, as those of a row that is masked throughout with minus
  /// infinity, count as zero.
  bool ignore_nan = false;

  void attributes(auto& visit) {
    visit("heads", heads);
    visit("scale", scale);
    visit("ignore_nan", ignore_nan);
  }
};

}  // namespace npuforge::ir
