// The micro-kernel reads past the end of its sums, so each block is copied first.
#include "kernels/drivers/requantizer.h"
#include "kernels/drivers/support.h"
#include "kernels/rescaling.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kBlockElements = 4096;

class RescalingKernel final : public Kernel {
 public:
  RescalingKernel(const Rescaling& rescaling, Workspace& workspace, const MicroKernels& micro)
      : channels_(rescaling.channels),
        across_(channels_, kBlockElements, kLanes),
        down_(rescaling.rows, kBlockElements / across_.part_size()),
        requantize_(rescaling.epilogue, ScaleAxis::kColumn, micro),
        scheduler_(workspace, Requantizer::kWork * rescaling.rows * channels_),
        sums_(scheduler_.reserve<int32_t>(down_.part_size() * across_.part_size())) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    scheduler_.run(down_.parts() * across_.parts(), [&](size_t block, uint8_t* scratch) {
      const Range rows = down_[block / across_.parts()];
      const Range columns = across_[block % across_.parts()];
      const size_t first = rows.begin * channels_ + columns.begin;
      // A block is either whole rows or a part of one, and so has no gaps.
      std::memcpy(sums_.in(scratch), input + first * sizeof(int32_t),
                  rows.size() * columns.size() * sizeof(int32_t));
      requantize_({.extent = {rows.size(), columns.size()},
                   .sums = sums_.in(scratch),
                   .sums_stride = columns.size(),
                   .output = output + first,
                   .output_stride = channels_,
                   .first_channel = columns.begin});
    });
  }

 private:
  size_t channels_;
  Partition across_;
  Partition down_;
  Requantizer requantize_;
  Scheduler scheduler_;
  ScratchArray<int32_t> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Rescaling& rescaling, Workspace& workspace,
                                    InstructionSet set) {
  return std::make_unique<RescalingKernel>(rescaling, workspace, micro_kernels(set));
}

}  // namespace npuforge::kernels
