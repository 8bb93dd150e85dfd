#include "targets/vivante/hw/coefficient_format.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"

namespace npuforge::vivante {

int64_t weights_per_turn(const NnDescriptor& job) {
  constexpr int64_t kBlock = 9;
  return job.depthwise != 0 ? base::round_up(job.weights_per_kernel(), kBlock) : kBlock;
}

std::vector<int> tap_order(int rows, int columns) {
  std::vector<int> taps(rows * columns);
  std::iota(taps.begin(), taps.end(), 0);
  std::ranges::stable_sort(
      taps, {}, [&](int tap) { return std::pair(tap / columns / 2, tap % columns / 3); });
  return taps;
}

std::vector<Channels> deal_channels(const NnDescriptor& job, const Chip& chip) {
  // Round by round, each core takes the next range of channels; the low cores have the remainder.
  // A depthwise job's ranges are single channels, and its highest core takes the first.
  const int64_t cores = std::min<int64_t>(job.output_channels, chip.nn_cores);
  const int64_t range = job.depthwise != 0 ? 1 : job.kernels_per_group;
  std::vector<Channels> dealt(cores);
  for (int64_t next = 0; next < job.output_channels;) {
    for (int64_t turn = 0; turn < cores; ++turn) {
      const int64_t core = job.depthwise != 0 ? cores - 1 - turn : turn;
      const int64_t share = base::ceil_div(job.output_channels - core, cores);
      const int64_t count = std::min(range, share - std::ssize(dealt[core]));
      for (int64_t i = 0; i < count; ++i) dealt[core].push_back(next++);
    }
  }
  return dealt;
}

}  // namespace npuforge::vivante
