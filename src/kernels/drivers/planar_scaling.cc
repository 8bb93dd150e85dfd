// Filters of a single weight move planes and change their scale, as the last job of a layer with
// per-channel weights does. Each vector of bytes then goes from input to output in registers.
#include "kernels/drivers/drivers.h"
#include "kernels/drivers/float_scaling.h"

namespace npuforge::kernels {
namespace {

/// In multiply-adds.
constexpr double kWorkPerByte = 6;
/// A block has about so many bytes, or one plane.
constexpr size_t kBlockBytes = 16 << 10;

/// The tap that lies on each output's own place, if there is one.
std::optional<int32_t> centre_of(const WindowAxis& axis) {
  if (axis.stride != 1 || axis.dilation != 1 || axis.input != axis.output || axis.pad_before < 0 ||
      axis.pad_before >= axis.taps) {
    return std::nullopt;
  }
  return axis.pad_before;
}

/// Nothing if the filter has a second weight, or one beside the tap `centre`.
std::optional<ScaledPlane> plane_of(const PlanarConvolution& convolution,
                                    const PlanarFilter& filter, size_t centre) {
  ScaledPlane plane{.output_offset = filter.output_offset};
  const size_t taps = convolution.window.taps();
  for (size_t i = 0; i < filter.weights.size(); ++i) {
    if (filter.weights[i] == 0) continue;
    if (plane.weight != 0 || i % taps != centre) return std::nullopt;
    plane.input_offset = filter.planes[i / taps] * convolution.input_plane_stride;
    plane.weight = filter.weights[i];
  }
  const int64_t bias = filter.bias - int64_t{convolution.input.zero_point} * plane.weight;
  // Sums that wrap have no range.
  if (std::abs(bias) > INT32_MAX / 2) return std::nullopt;
  plane.bias = static_cast<int32_t>(bias);
  return plane;
}

SumRange range_of(const ScaledPlane& plane) {
  const int32_t last = plane.bias + UINT8_MAX * plane.weight;
  return {std::min(plane.bias, last), std::max(plane.bias, last)};
}

class PlanarScalingKernel final : public Kernel {
 public:
  PlanarScalingKernel(const PlanarConvolution& convolution, std::vector<ScaledPlane> planes,
                      FloatScaling scaling, Workspace& workspace, const LineKernels& lines)
      : planes_(std::move(planes)),
        scaling_(std::move(scaling)),
        job_{.planes = planes_.data(),
             .bytes = static_cast<size_t>(convolution.window.output_pixels()),
             .scales = scaling_.scales(),
             .clamp = byte_clamp(convolution.epilogue)},
        blocks_(planes_.size(), kBlockBytes / job_.bytes),
        scheduler_(workspace, kWorkPerByte * job_.bytes * planes_.size()),
        loop_(lines.scale_planes) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    scheduler_.run(blocks_.parts(), [&](size_t block, uint8_t* /*scratch*/) {
      loop_(job_, blocks_[block].begin, blocks_[block].end, input, output);
    });
  }

 private:
  std::vector<ScaledPlane> planes_;
  FloatScaling scaling_;
  ScaledPlanes job_;
  Partition blocks_;
  Scheduler scheduler_;
  decltype(LineKernels::scale_planes) loop_;
};

}  // namespace

std::unique_ptr<Kernel> make_scaling_kernel(const PlanarConvolution& convolution,
                                            Workspace& workspace, InstructionSet set) {
  const auto& [rows, columns] = convolution.window;
  const LineKernels* lines = line_kernels(set);
  const auto row = centre_of(rows);
  const auto column = centre_of(columns);
  if (!lines || !row || !column || convolution.filters.empty() ||
      convolution.input.type != ElementType::kUint8 ||
      !has_no_gaps(rows.input, columns.input, convolution.input_row_stride) ||
      !has_no_gaps(rows.output, columns.output, convolution.output_row_stride)) {
    return nullptr;
  }
  std::vector<ScaledPlane> planes;
  std::vector<SumRange> ranges;
  for (const PlanarFilter& filter : convolution.filters) {
    const auto plane = plane_of(convolution, filter, int64_t{*row} * columns.taps + *column);
    if (!plane) return nullptr;
    ranges.push_back(range_of(planes.emplace_back(*plane)));
  }
  auto scaling = FloatScaling::of(convolution.epilogue, ranges, ranges.size());
  if (!scaling) return nullptr;
  return std::make_unique<PlanarScalingKernel>(convolution, std::move(planes), std::move(*scaling),
                                               workspace, *lines);
}

}  // namespace npuforge::kernels
