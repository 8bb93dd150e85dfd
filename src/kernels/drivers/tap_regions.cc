#include "kernels/drivers/tap_regions.h"

namespace npuforge::kernels {
namespace {

std::vector<OutputRun> output_runs(const GeneralConvolution& convolution, size_t axis_index) {
  const WindowAxis& axis = convolution.axes[axis_index];
  // The outputs of a transposed convolution that share their taps lie a stride apart.
  const bool transposed = convolution.form == GeneralConvolution::Form::kTransposed;
  const int64_t output_step = transposed ? axis.stride : 1;
  const int64_t input_step = transposed ? 1 : axis.stride;
  std::vector<OutputRun> runs;
  for (int64_t phase = 0; phase < std::min<int64_t>(output_step, axis.output); ++phase) {
    for (int64_t output = phase; output < axis.output; output += output_step) {
      const TapRun taps = taps_inside(convolution, axis_index, static_cast<int32_t>(output));
      if (output != phase && taps.count == runs.back().taps.count &&
          taps.tap == runs.back().taps.tap) {
        ++runs.back().count;
      } else {
        runs.push_back({1, output, output_step, taps.count == 0 ? 0 : input_step, taps});
      }
    }
  }
  return runs;
}

}  // namespace

TapRegions::TapRegions(const GeneralConvolution& convolution) : axes_(convolution.axes) {
  for (size_t axis = 0; axis < runs_.size(); ++axis) runs_[axis] = output_runs(convolution, axis);
}

Region TapRegions::operator[](size_t index) const {
  const size_t row = index / runs_[2].size();
  return {&runs_[0][row / runs_[1].size()], &runs_[1][row % runs_[1].size()],
          &runs_[2][index % runs_[2].size()]};
}

size_t TapRegions::most_taps() const {
  size_t product = 1;
  for (const std::vector<OutputRun>& runs : runs_) {
    int64_t most = 0;
    for (const OutputRun& run : runs) most = std::max(most, run.taps.count);
    product *= most;
  }
  return product;
}

size_t TapRegions::list_stretches(const Region& region, size_t pixel_bytes, size_t steps, bool join,
                                  Stretch* stretches) const {
  const TapRun& z = region[0]->taps;
  const TapRun& y = region[1]->taps;
  const TapRun& x = region[2]->taps;
  const bool joined = join && x.tap_step == 1 && x.input_step == 1;
  const int64_t taps_each = joined ? x.count : 1;
  size_t count = 0;
  for (int64_t i = 0; i < z.count; ++i) {
    for (int64_t j = 0; j < y.count; ++j) {
      const int64_t row = i * z.input_step * axes_[1].input + j * y.input_step;
      const int64_t tap_row = (z.tap + i * z.tap_step) * axes_[1].taps + y.tap + j * y.tap_step;
      for (int64_t k = 0; k < x.count; k += taps_each) {
        const int64_t pixel = row * axes_[2].input + k * x.input_step;
        const size_t tap = tap_row * axes_[2].taps + x.tap + k * x.tap_step;
        stretches[count++] = {pixel * static_cast<ptrdiff_t>(pixel_bytes),
                              tap * steps * kPanelBytes, taps_each * steps};
      }
    }
  }
  return count;
}

RegionWalk::RegionWalk(const std::array<WindowAxis, 3>& axes, const Region& region, size_t first)
    : axes_(axes), region_(region), row_(first / region[2]->count) {
  move_to(row_, first % region[2]->count);
}

void RegionWalk::move_to(size_t row, size_t column) {
  const size_t plane = row / region_[1]->count;
  const std::array<size_t, 3> place{plane % region_[0]->count, row % region_[1]->count, column};
  column_ = static_cast<int64_t>(column);
  input_ = output_ = plane / region_[0]->count;
  for (size_t axis = 0; axis < place.size(); ++axis) {
    const OutputRun& run = *region_[axis];
    output_ = output_ * axes_[axis].output + run.output + place[axis] * run.output_step;
    input_ = input_ * axes_[axis].input + run.taps.input + place[axis] * run.input_step;
  }
}

}  // namespace npuforge::kernels
