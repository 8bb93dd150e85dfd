// Products of float32 matrices that keep no packed copy of the right one. Each slice of a panel is
// packed just before the rows of the left one pass it.
#include "kernels/drivers/float_panels.h"
#include "kernels/float_layers.h"
#include "kernels/tap_runs.h"

namespace npuforge::kernels {
namespace {

using Form = GeneralConvolution::Form;

constexpr size_t kFloat = sizeof(float);
constexpr size_t kBlockRows = 768;
constexpr size_t kSliceSteps = 256;

/// The form kMatrices, or a pointwise kDense, whose weights are one transposed matrix.
class UnpackedProduct {
 public:
  UnpackedProduct(const GeneralConvolution& c, Workspace& workspace, InstructionSet set)
      : c_(c),
        loops_(set),
        batches_(c.form == Form::kMatrices ? c.batches : 1),
        extent_{c.batches / batches_ * volume(c, &WindowAxis::output),
                static_cast<size_t>(c.output_channels)},
        depth_(c.input_channels),
        panels_(base::ceil_div(extent_.columns, width())),
        scheduler_(workspace, 1.0 * batches_ * extent_.rows * extent_.columns * depth_),
        blocks_(extent_.rows,
                std::min(kBlockRows, scheduler_.share_size(extent_.rows, batches_ * panels_))),
        slices_(depth_, kSliceSteps, loops_.products.lanes),
        rows_(even_offsets(blocks_.part_size(), depth_ * kFloat)),
        steps_(even_offsets(slices_.part_size(), kFloat)),
        packed_(scheduler_.reserve<float>(slices_.part_size() * width())) {}

  /// `biases` and `addend` are as in an IndexedProduct.
  void run(const uint8_t* left, const uint8_t* right, const uint8_t* biases, const uint8_t* addend,
           uint8_t* output) const {
    scheduler_.run(batches_ * blocks_.parts() * panels_, [&](size_t index, uint8_t* scratch) {
      const size_t column = index % panels_ * width();
      const Range rows = blocks_[index / panels_ % blocks_.parts()];
      const size_t batch = index / panels_ / blocks_.parts();
      const size_t row = batch * extent_.rows + rows.begin;
      const size_t offset = (row * extent_.columns + column) * kFloat;
      IndexedProduct product{.extent = {rows.size(), std::min(width(), extent_.columns - column)},
                             .row_offsets = rows_.data(),
                             .step_offsets = steps_.data(),
                             .biases = biases ? biases + column * kFloat : nullptr,
                             .output = output + offset,
                             .output_stride = extent_.columns * kFloat};
      for (size_t slice = 0; slice < slices_.parts(); ++slice) {
        const Range steps = slices_[slice];
        product.left = left + (row * depth_ + steps.begin) * kFloat;
        product.resumes = slice != 0;
        if (steps.end == depth_) {
          product.addend = addend ? addend + offset : nullptr;
          product.min = c_.min;
          product.max = c_.max;
        }
        pack(right + batch * depth_ * extent_.columns * kFloat, steps, column, product, scratch);
        loops_.products.multiply(product);
      }
    });
  }

 private:
  size_t width() const { return loops_.products.panel_columns; }

  void pack(const uint8_t* matrix, Range steps, size_t column, IndexedProduct& product,
            uint8_t* scratch) const {
    auto* const packed = reinterpret_cast<uint8_t*>(packed_.in(scratch));
    const FloatPanels slice(steps.size(), product.extent.columns, loops_);
    product.steps = steps.size();
    product.right = packed;
    if (c_.form == Form::kMatrices) {
      const size_t stride = extent_.columns * kFloat;
      return slice.pack_rows({matrix + steps.begin * stride + column * kFloat, stride}, packed);
    }
    const size_t stride = depth_ * kFloat;
    slice.pack_columns({matrix + column * stride + steps.begin * kFloat, stride}, packed);
    // The slices of this panel between them fetch the weights of the next.
    if (column + 2 * width() <= extent_.columns)
      product.upcoming = matrix + (column + width()) * stride + steps.begin * width() * kFloat;
  }

  GeneralConvolution c_;
  ProductTables loops_;
  size_t batches_;
  Extent extent_;  ///< of one output
  size_t depth_;
  size_t panels_;
  Scheduler scheduler_;
  Partition blocks_;
  Partition slices_;
  std::vector<uint32_t> rows_;
  std::vector<uint32_t> steps_;
  ScratchArray<float> packed_;
};

class Matrices final : public BinaryKernel {
 public:
  explicit Matrices(UnpackedProduct product) : product_(std::move(product)) {}

  void run(const uint8_t* left, const uint8_t* right, uint8_t* output) const override {
    product_.run(left, right, nullptr, nullptr, output);
  }

 private:
  UnpackedProduct product_;
};

class BorrowingLayer final : public BinaryKernel {
 public:
  BorrowingLayer(UnpackedProduct product, const uint8_t* weights, PackedArray<uint8_t> biases)
      : product_(std::move(product)), weights_(weights), biases_(std::move(biases)) {}

  void run(const uint8_t* input, const uint8_t* addend, uint8_t* output) const override {
    product_.run(input, weights_, biases_.data(), addend, output);
  }

 private:
  UnpackedProduct product_;
  const uint8_t* weights_;
  PackedArray<uint8_t> biases_;
};

}  // namespace

std::unique_ptr<BinaryKernel> make_matrices_kernel(const GeneralConvolution& convolution,
                                                   Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  if (c.form != Form::kMatrices || !is_float32(c) || c.biases != 0 || !product_kernels(set))
    return nullptr;
  return std::make_unique<Matrices>(UnpackedProduct(c, workspace, set));
}

std::unique_ptr<BinaryKernel> make_borrowing_kernel(const GeneralConvolution& convolution,
                                                    const ConstantOperands& constants,
                                                    Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  if (c.form != Form::kDense || !is_float32(c) || !product_kernels(set) ||
      !is_pointwise({c.axes[0], {}}) || !is_pointwise({c.axes[1], c.axes[2]}))
    return nullptr;
  return std::make_unique<BorrowingLayer>(UnpackedProduct(c, workspace, set), constants.weights,
                                          biases_of(c, constants));
}

}  // namespace npuforge::kernels
