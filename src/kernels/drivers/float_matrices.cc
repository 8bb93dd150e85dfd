// Products of float32 matrices that are both operands of the run. A panel of the right one is
// packed just before the rows of the left one pass it.
#include "kernels/drivers/float_panels.h"
#include "kernels/float_layers.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kFloat = sizeof(float);
/// Enough to repay the packing.
constexpr size_t kBlockRows = 768;

class FloatMatrices final : public BinaryKernel {
 public:
  FloatMatrices(const GeneralConvolution& c, Workspace& workspace, InstructionSet set)
      : multiply_(product_kernels(set)->multiply),
        batches_(c.batches),
        extent_{static_cast<size_t>(c.axes[2].output), static_cast<size_t>(c.output_channels)},
        width_(std::min(product_kernels(set)->panel_columns, extent_.columns)),
        panels_(base::ceil_div(extent_.columns, width_)),
        steps_(even_offsets(c.input_channels, kFloat)),
        whole_(steps_.size(), width_, set),
        last_(steps_.size(), extent_.columns - (panels_ - 1) * width_, set),
        scheduler_(workspace, 1.0 * batches_ * extent_.rows * extent_.columns * steps_.size()),
        blocks_(extent_.rows,
                std::min(kBlockRows, scheduler_.share_size(extent_.rows, batches_ * panels_))),
        rows_(even_offsets(blocks_.part_size(), steps_.size() * kFloat)),
        packed_(scheduler_.reserve<uint8_t>(whole_.bytes())) {}

  void run(const uint8_t* left, const uint8_t* right, uint8_t* output) const override {
    scheduler_.run(batches_ * blocks_.parts() * panels_, [&](size_t index, uint8_t* scratch) {
      const size_t column = index % panels_ * width_;
      const size_t columns = std::min(width_, extent_.columns - column);
      const Range rows = blocks_[index / panels_ % blocks_.parts()];
      const size_t batch = index / panels_ / blocks_.parts();
      const size_t row = batch * extent_.rows + rows.begin;
      const size_t stride = extent_.columns * kFloat;
      (columns == width_ ? whole_ : last_)
          .pack_rows({right + batch * steps_.size() * stride + column * kFloat, stride},
                     packed_.in(scratch));
      multiply_({.extent = {rows.size(), columns},
                 .steps = steps_.size(),
                 .left = left + row * steps_.size() * kFloat,
                 .row_offsets = rows_.data(),
                 .step_offsets = steps_.data(),
                 .right = packed_.in(scratch),
                 .output = output + row * stride + column * kFloat,
                 .output_stride = stride});
    });
  }

 private:
  decltype(ProductKernels::multiply) multiply_;
  size_t batches_;
  Extent extent_;  ///< of one output
  size_t width_;   ///< of a panel
  size_t panels_;
  std::vector<uint32_t> steps_;
  FloatPanels whole_;
  FloatPanels last_;
  Scheduler scheduler_;
  Partition blocks_;
  std::vector<uint32_t> rows_;
  ScratchArray<uint8_t> packed_;
};

}  // namespace

std::unique_ptr<BinaryKernel> make_matrices_kernel(const GeneralConvolution& convolution,
                                                   Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  if (c.form != GeneralConvolution::Form::kMatrices || !is_float32(c) || c.biases != 0 ||
      c.min != -INFINITY || c.max != INFINITY || !product_kernels(set) ||
      static_cast<size_t>(c.input_channels) > kLongestFloatRow)
    return nullptr;
  return std::make_unique<FloatMatrices>(c, workspace, set);
}

}  // namespace npuforge::kernels
