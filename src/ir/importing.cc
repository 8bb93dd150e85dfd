#include "ir/importing.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "ir/weighted_layer.h"
#include "numeric/values.h"

namespace npuforge::ir {

int32_t bounded(int64_t value) {
  constexpr int64_t kBound = kMaxElements - 1;
  return static_cast<int32_t>(std::clamp(value, -kBound, kBound));
}

int32_t axis_of(const Shape& shape, int64_t index) {
  const int64_t rank = std::ssize(shape);
  if (index < -rank || index >= rank)
    base::reject("the shape {} has no axis {}", to_string(shape), index);
  return static_cast<int32_t>(index < 0 ? index + rank : index);
}

int32_t same_padding(int64_t input, int64_t span, int32_t stride) {
  const int64_t last_start = (base::ceil_div(input, stride) - 1) * stride;
  return std::max(bounded(last_start + span - input), 0);
}

base::SharedBytes stored_as(ElementType type, std::span<const double> values) {
  std::vector<uint8_t> bytes(values.size() * size_of(type));
  numeric::store_values(type, values.data(), values.size(), bytes.data());
  return base::SharedBytes(std::move(bytes));
}

void reject_unsupported(const std::map<std::string, int>& counts, std::string_view page) {
  if (counts.empty()) return;
  std::string list;
  for (const auto& [type, count] : counts)
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", type, count);
  base::reject(
      "unsupported operators: {}; export the model without them ({} lists the supported ones)",
      list, page);
}

std::optional<size_t> folding_cost(const Node& node, const FoldingLimits& limits) {
  // Windows can cost any amount of time.
  if (multiply_adds(node) > limits.multiply_adds ||
      node.is_one_of<Pool2d, AveragePool2d, Attention>())
    return std::nullopt;
  size_t operand_bytes = 0;
  for (size_t i = 0; i < node.op().inputs.size(); ++i) operand_bytes += node.input(i).bytes();
  const size_t result_bytes = node.output().bytes();
  if (result_bytes > limits.growth * operand_bytes + limits.more_bytes) return std::nullopt;
  return node.is_one_of<Slice, Gather>() ? result_bytes : std::max(operand_bytes, result_bytes);
}

}  // namespace npuforge::ir
