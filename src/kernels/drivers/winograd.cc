// Winograd's F(4x4, 3x3). The image is cut into patches of 4x4 outputs. The 6x6 inputs of a patch
// and the taps of a filter each become 36 *points*, and each point is a matrix product of its own:
// patches by input channels, times input channels by output channels.
#include "kernels/drivers/float_panels.h"
#include "kernels/float_layers.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kFloat = sizeof(float);
constexpr size_t kPoints = kPatchSide * kPatchSide;
constexpr size_t kTaps = 9;
/// With fewer channels the transforms cost what the products save.
constexpr int32_t kLeastChannels = 24;
constexpr int32_t kMostChannels = 1024;
/// With fewer, fetching four times the weights does.
constexpr size_t kLeastPatches = 16;
/// The points of a block should stay in the second-level cache, but each block reads all weights.
constexpr size_t kBlockBytes = 192 << 10;
constexpr size_t kLeastBlockPatches = 30;

size_t patches_along(const WindowAxis& axis) {
  return base::ceil_div<size_t>(axis.output, kPatchOutputs);
}

size_t patches_of(const GeneralConvolution& c) {
  return patches_along(c.axes[1]) * patches_along(c.axes[2]) * c.batches * c.axes[0].input;
}

class Winograd final : public BinaryKernel {
 public:
  Winograd(const GeneralConvolution& c, const ConstantOperands& constants, Workspace& workspace,
           InstructionSet set)
      : c_(c),
        loops_(*product_kernels(set)),
        inputs_(c.input_channels),
        outputs_(c.output_channels),
        scheduler_(workspace, 1.0 * kPoints * patches_of(c) * inputs_ * outputs_),
        blocks_(cut_blocks()),
        shares_(outputs_, scheduler_.share_size(outputs_, blocks_.parts()), loops_.panel_columns),
        patch_stride_(padded(inputs_) * kFloat),
        value_stride_(uneven_stride(blocks_.part_size() * patch_stride_)),
        sum_stride_(uneven_stride(blocks_.part_size() * padded(width_from(0)) * kFloat)),
        rows_(even_offsets(blocks_.part_size(), patch_stride_)),
        steps_(even_offsets(inputs_, kFloat)),
        values_(scheduler_.reserve<uint8_t>(kPoints * value_stride_)),
        sums_(scheduler_.reserve<uint8_t>(kPoints * sum_stride_)),
        weights_(kPoints * point_bytes(outputs_)),
        biases_(biases_of(c, constants)),
        zeros_(inputs_ * kFloat) {
    PackedArray<uint8_t> taps(kTaps * point_bytes(width_from(0)));
    const size_t filter = kTaps * inputs_ * kFloat;
    for (size_t first = 0; first < outputs_; first += loops_.panel_columns) {
      FloatPanels(kTaps * inputs_, width_from(first), ProductTables(set))
          .pack_columns({constants.weights + first * filter, filter}, taps.data());
      loops_.transform_filters(taps.data(), point_bytes(width_from(first)),
                               weights_.data() + kPoints * point_bytes(first));
    }
  }

  void run(const uint8_t* input, const uint8_t* addend, uint8_t* output) const override {
    scheduler_.run(blocks_.parts() * shares_.parts(), [&](size_t index, uint8_t* scratch) {
      const Range patches = blocks_[index % blocks_.parts()];
      const Range share = shares_[index / blocks_.parts()];
      transform(input, patches, scratch);
      for (size_t first = share.begin; first < share.end; first += loops_.panel_columns) {
        multiply(patches.size(), first, scratch);
        finish(patches, first, addend, output, scratch);
      }
    });
  }

 private:
  size_t padded(size_t channels) const { return base::round_up(channels, loops_.lanes); }
  size_t width_from(size_t first) const { return std::min(loops_.panel_columns, outputs_ - first); }
  /// Of one point of so many filters.
  size_t point_bytes(size_t filters) const { return inputs_ * padded(filters) * kFloat; }

  /// Threads share out the patches, unless these are one block and there are panels to share.
  Partition cut_blocks() const {
    const size_t patches = patches_of(c_);
    const size_t patch_bytes = kPoints * (inputs_ + width_from(0)) * kFloat;
    size_t blocks =
        base::ceil_div(patches, std::max(kBlockBytes / patch_bytes, kLeastBlockPatches));
    if (blocks > 1 || outputs_ <= loops_.panel_columns)
      blocks = base::round_up(blocks, scheduler_.threads());
    return {patches, base::ceil_div(patches, blocks)};
  }

  /// Calls `body(index in the block, image, row, column)` with each patch's first output.
  void for_each_patch(Range patches, const auto& body) const {
    const size_t down = patches_along(c_.axes[1]);
    for_each_row_part(
        patches, patches_along(c_.axes[2]), [&](size_t y, size_t x, size_t count, size_t done) {
          for (size_t i = 0; i < count; ++i)
            body(done + i, y / down, y % down * kPatchOutputs, (x + i) * kPatchOutputs);
        });
  }

  void transform(const uint8_t* input, Range patches, uint8_t* scratch) const {
    const WindowAxis rows = c_.axes[1];
    const WindowAxis columns = c_.axes[2];
    const uint8_t* const zeros = zeros_.data();
    const size_t pixel = inputs_ * kFloat;
    for_each_patch(patches, [&](size_t index, size_t image, size_t top, size_t left) {
      const uint8_t* pixels[kPoints];
      for (size_t y = 0; y < kPatchSide; ++y) {
        const int64_t row = static_cast<int64_t>(top + y) - rows.pad_before;
        const size_t start = (image * rows.input + row) * columns.input;
#pragma GCC unroll 6
        for (size_t x = 0; x < kPatchSide; ++x) {
          const int64_t column = static_cast<int64_t>(left + x) - columns.pad_before;
          const bool inside = rows.contains(row) && columns.contains(column);
          pixels[y * kPatchSide + x] = inside ? input + (start + column) * pixel : zeros;
        }
      }
      loops_.transform_patch(pixels, inputs_, values_.in(scratch) + index * patch_stride_,
                             value_stride_);
    });
  }

  void multiply(size_t patches, size_t first, uint8_t* scratch) const {
    const size_t width = padded(width_from(first));
    IndexedProduct product{.extent = {patches, width},
                           .steps = inputs_,
                           .left = values_.in(scratch),
                           .row_offsets = rows_.data(),
                           .step_offsets = steps_.data(),
                           .right = weights_.data() + kPoints * point_bytes(first),
                           .output = sums_.in(scratch),
                           .output_stride = width * kFloat};
    const size_t weight_stride = point_bytes(width);
    for (size_t point = 0; point < kPoints; ++point) {
      loops_.multiply(product);
      product.left += value_stride_;
      product.right += weight_stride;
      product.output += sum_stride_;
    }
  }

  void finish(Range patches, size_t first, const uint8_t* addend, uint8_t* output,
              uint8_t* scratch) const {
    const size_t height = c_.axes[1].output;
    const size_t width = c_.axes[2].output;
    PatchSums patch{.channels = width_from(first),
                    .biases = biases_.data() + first * kFloat,
                    .min = c_.min,
                    .max = c_.max,
                    .pixel_stride = outputs_ * kFloat,
                    .row_stride = width * outputs_ * kFloat};
    const size_t sum_bytes = padded(patch.channels) * kFloat;
    for_each_patch(patches, [&](size_t index, size_t image, size_t top, size_t left) {
      const size_t offset =
          (image * height + top) * patch.row_stride + left * patch.pixel_stride + first * kFloat;
      patch.points = {sums_.in(scratch) + index * sum_bytes, sum_stride_};
      patch.extent = {height - top, width - left};
      patch.addend = addend ? addend + offset : nullptr;
      patch.output = output + offset;
      loops_.finish_patch(patch);
    });
  }

  GeneralConvolution c_;
  const ProductKernels& loops_;
  size_t inputs_;  ///< channels
  size_t outputs_;
  Scheduler scheduler_;
  Partition blocks_;  ///< of the patches
  Partition shares_;  ///< of the output channels
  size_t patch_stride_;
  size_t value_stride_;
  size_t sum_stride_;
  std::vector<uint32_t> rows_;
  std::vector<uint32_t> steps_;
  ScratchArray<uint8_t> values_;  ///< [point][patch][input channel]
  ScratchArray<uint8_t> sums_;    ///< [point][patch][channel of one panel]
  base::PageBuffer weights_;      ///< [panel][point][input channel][channel]
  PackedArray<uint8_t> biases_;
  std::vector<uint8_t> zeros_;  ///< a pixel of padding
};

}  // namespace

std::unique_ptr<BinaryKernel> make_winograd_kernel(const GeneralConvolution& convolution,
                                                   const ConstantOperands& constants,
                                                   Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4;
  };
  const auto [fewer, more] = std::minmax(c.input_channels, c.output_channels);
  if (c.form != GeneralConvolution::Form::kDense || !is_float32(c) || !product_kernels(set) ||
      !is_pointwise({c.axes[0], {}}) || !suits(c.axes[1]) || !suits(c.axes[2]) ||
      fewer < kLeastChannels || more > kMostChannels || patches_of(c) < kLeastPatches)
    return nullptr;
  return std::make_unique<Winograd>(c, constants, workspace, set);
}

}  // namespace npuforge::kernels
