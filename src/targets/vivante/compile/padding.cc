#include "targets/vivante/compile/padding.h"

#include <algorithm>

namespace npuforge::vivante {

PaddingPlan plan_padding(const ir::Node& node, const Chip& chip) {
  const ir::Pad& amounts = *node.as<ir::Pad>();
  // The three axes of the tensor that serve as the job's planes, rows and columns.
  const auto job = [&](size_t planes, size_t rows, size_t columns) -> std::optional<TpJob> {
    if (std::max(amounts.before[planes], amounts.after[planes]) > kMaxBorderPlanes) return {};
    const auto pick = [&](const std::vector<int32_t>& sizes) {
      return ImageSize{sizes[rows], sizes[columns], sizes[planes]};
    };
    return pad(pick(node.input().shape), pick(amounts.before), pick(amounts.after),
               unsigned_zero_point(node.output()), chip);
  };
  return {.interleaved = job(1, 2, 3), .planar = job(3, 1, 2)};
}

}  // namespace npuforge::vivante
