// Weights with a scale for each output channel, on chips with one multiplier for each job.
//
// Rounding a kernel to another channel's scale leaves an error in every weight, and a few hundred
// of those add up to many steps. So a kernel keeps its weights, and joins a job whose factor is a
// little smaller than its own. Its plane then comes out in coarser steps, and one more job, with a
// single weight for each plane, multiplies them all back up. A ratio r costs r / 2 steps, so one
// job serves scales that are up to 2.8 times apart. Only a kernel that is too weak for it to matter
// is rounded to a larger factor, and one whose result never changes becomes a bare bias.
#pragma once

#include <span>
#include <vector>

#include "targets/vivante/compile/nn_job.h"

namespace npuforge::vivante {

/// How far a layer with several scales may be from the reference, whatever its input.
constexpr int kMaxGroupedError = 2;

struct ChannelGroups {
  std::vector<float> factors;  ///< of each group's job
  std::vector<int32_t> group_of;
  /// The weight of each channel in the last job, of which `unit` stands for 1. Empty if the groups
  /// need no such job.
  std::vector<uint8_t> gains;
  int unit = 1;

  size_t jobs() const { return factors.size() + (gains.empty() ? 0 : 1); }
};

bool has_channel_scales(const ir::Node& layer);

/// From sums to output steps, for each channel of such a layer.
std::vector<double> channel_factors(const ir::Node& layer);

/// The fewest groups that keep to kMaxGroupedError, and of those the most exact. Rewrites the
/// kernels and biases that their groups need otherwise.
ChannelGroups group_channels(std::span<const double> factors, const NnJob& job, KernelBank& bank);

}  // namespace npuforge::vivante
