// The jobs of a weighted layer: one for each run of planes that share a factor.
#pragma once

#include "ir/weighted_layer.h"
#include "targets/vivante/compile/job_builder.h"

namespace npuforge::vivante {

/// A number for each channel of a tensor, by which its readers would like its planes sorted. Empty
/// if any order will do. A reader that gets another order pays a job for it.
using Ranks = std::vector<int32_t>;

/// What a weighted layer would like of its input, given what is asked of its output.
Ranks ranks_of_input(const ir::Node& node, const ir::WeightedLayer& layer, const Ranks& of_output,
                     const Chip& chip);

/// The result is sorted by `ranks`.
Planes add_layer_jobs(const ir::Node& node, const ir::WeightedLayer& layer, Planes input,
                      const Ranks& ranks, JobBuilder& builder);

}  // namespace npuforge::vivante
