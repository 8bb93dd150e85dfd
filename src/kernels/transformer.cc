#include "kernels/transformer.h"

#include <algorithm>
#include <cmath>

namespace npuforge::kernels {
namespace {

double at(const uint8_t* values, size_t index) {
  return base::load<float>(values + index * sizeof(float));
}

void apply_softmax(std::span<double> scores, bool ignore_nan) {
  const double largest = std::ranges::max(scores);
  double sum = 0;
  for (double& score : scores) sum += score = std::exp(score - largest);
  for (double& score : scores) score = ignore_nan && std::isnan(sum) ? 0 : score / sum;
}

}  // namespace

void attend(const Attention& attention, const AttentionOperands& operands, double* scores) {
  const Attention& a = attention;
  for (size_t query = 0; query < a.batches * a.rows * a.heads; ++query) {
    const size_t head = query % a.heads;
    const size_t row = query / a.heads % a.rows;
    const size_t batch = query / a.heads / a.rows;
    const auto key_of = [&](size_t token) { return (batch * a.tokens + token) * a.heads + head; };
    const auto& strides = a.mask_strides;
    const size_t mask_row = batch * strides[0] + head * strides[1] + row * strides[2];
    for (size_t token = 0; token < a.tokens; ++token) {
      double sum = 0;
      for (size_t i = 0; i < a.depth; ++i) {
        sum += at(operands.queries, query * a.depth + i) *
               at(operands.keys, key_of(token) * a.depth + i);
      }
      scores[token] =
          a.scale * sum + (operands.mask ? at(operands.mask, mask_row + token * strides[3]) : 0);
    }
    apply_softmax({scores, a.tokens}, a.ignore_nan);
    for (size_t i = 0; i < a.value_depth; ++i) {
      double sum = 0;
      for (size_t token = 0; token < a.tokens; ++token)
        sum += scores[token] * at(operands.values, key_of(token) * a.value_depth + i);
      base::store(operands.output + (query * a.value_depth + i) * sizeof(float),
                  static_cast<float>(sum));
    }
  }
}

}  // namespace npuforge::kernels
