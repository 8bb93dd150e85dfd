// PAD as a TP job. It works in either layout, but can add only a few planes to the outermost
// dimension: the rows of an interleaved image, the channels of a planar one.
#pragma once

#include <optional>

#include "targets/vivante/compile/tp_jobs.h"

namespace npuforge::vivante {

/// Each is empty where its layout does not serve. The jobs may be past the chip's limits.
struct PaddingPlan {
  std::optional<TpJob> interleaved;
  std::optional<TpJob> planar;
};

/// For a PAD of a single image.
PaddingPlan plan_padding(const ir::Node& node, const Chip& chip);

}  // namespace npuforge::vivante
