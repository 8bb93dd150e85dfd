// Cuts the output of a GeneralConvolution into regions whose pixels all use the same taps.
#pragma once

#include <vector>

#include "kernels/micro/tile_kernels.h"
#include "kernels/tap_runs.h"

namespace npuforge::kernels {

/// Evenly spaced outputs along one axis, whose windows begin at evenly spaced inputs.
struct OutputRun {
  int64_t count;
  int64_t output;
  int64_t output_step;
  int64_t input_step;
  TapRun taps;  ///< of the first output
};

/// One run of each axis.
using Region = std::array<const OutputRun*, 3>;

class TapRegions {
 public:
  explicit TapRegions(const GeneralConvolution& convolution);

  size_t size() const { return runs_[0].size() * runs_[1].size() * runs_[2].size(); }
  Region operator[](size_t index) const;

  /// The most taps that any pixel uses.
  size_t most_taps() const;

  /// Lists what each pixel of a region sums, from its first input pixel on, and returns the count:
  /// at most `most_taps()`. A tap has `steps` steps; with `join`, neighbours make one Stretch.
  size_t list_stretches(const Region& region, size_t pixel_bytes, size_t steps, bool join,
                        Stretch* stretches) const;

 private:
  std::array<WindowAxis, 3> axes_;
  std::array<std::vector<OutputRun>, 3> runs_;
};

/// Visits the pixels of a region, batch after batch.
class RegionWalk {
 public:
  /// Starts at the region's pixel number `first`.
  RegionWalk(const std::array<WindowAxis, 3>& axes, const Region& region, size_t first);

  /// The index of the pixel, and of the first input pixel that it uses.
  size_t output() const { return output_; }
  size_t input() const { return input_; }

  void advance() {
    if (++column_ == region_[2]->count) return move_to(++row_, 0);
    output_ += region_[2]->output_step;
    input_ += region_[2]->input_step;
  }

 private:
  void move_to(size_t row, size_t column);

  const std::array<WindowAxis, 3>& axes_;
  const Region& region_;
  size_t row_;
  int64_t column_ = 0;
  size_t output_ = 0;
  size_t input_ = 0;
};

}  // namespace npuforge::kernels
