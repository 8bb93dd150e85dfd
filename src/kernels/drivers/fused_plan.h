// How an NHWC layer meets the micro-kernels of fused_kernels.h, whatever its element type.
//
// The output is cut into blocks of whole rows, or of a part of one row. What is staged for a block
// is the padded input under it. A depthwise layer whose lanes hold several values stages, for each
// row of the output, lanes that each cover several rows of taps.
//
// Where there are too few channels to fill a vector, some neighbouring pixels are *folded* into
// one with as many times the channels.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "kernels/drivers/support.h"
#include "kernels/general_convolution.h"
#include "kernels/micro/fused_kernels.h"

namespace npuforge::kernels {

struct LayerShape {
  size_t batches;
  Window window;
  size_t input_channels;
  size_t output_channels;
  bool depthwise;
  size_t value_bytes = 1;  ///< of the input: 1, 2 for words or 4 for floats

  /// Empty for a window that has depth.
  static std::optional<LayerShape> of(const GeneralConvolution& c);
};

class FusedPlan {
 public:
  /// Where a block's bytes or sums go, in folded pixels and channels.
  struct Part {
    size_t first_pixel;
    FusedBlock block;  ///< without its output
  };

  /// False for a depth multiplier, and if the windows are spread too thinly to be worth staging.
  static bool suits(const LayerShape& shape);

  /// `decoding` is that of input bytes. Each step is taken `passes` times.
  FusedPlan(const LayerShape& shape, Decoding decoding, size_t passes, const FusedKernels& kernels,
            Workspace& workspace);

  const FusedLoops& loops() const { return loops_; }
  Scheduler& scheduler() { return scheduler_; }
  size_t channels() const { return fold_ * shape_.output_channels; }
  size_t steps() const { return step_offsets_.size(); }
  size_t most_block_pixels() const { return pixel_offsets_.size(); }
  /// What the input's value zero is staged as.
  int32_t staged_zero() const { return decoding_.offset - (loops_.signed_bytes ? 128 : 0); }

  /// Calls `body(channel, first, indices)` for each folded channel. In a pass, the values of its
  /// lanes meet the weights at `first` plus each index, in the layout of Convolution, or at an
  /// index of -1 none.
  void for_each_filter(
      const std::function<void(size_t, size_t, std::span<const int32_t>)>& body) const;

  /// Where a channel's lane of the first step is among the packed weights, and each next one.
  struct Column {
    size_t offset;
    size_t stride;
  };
  Column column(size_t channel) const;
  size_t packed_bytes() const;

  /// With the steps and pixels filled in.
  FusedLayer layer() const;

  /// Calls `body(part, scratch)` for each block once it is staged.
  void run(const uint8_t* input, const auto& body) const {
    const size_t blocks = shape_.batches * rows_.parts() * columns_.parts();
    scheduler_.run(blocks * shares_.parts(), [&](size_t index, uint8_t* scratch) {
      body(stage(input, index, scratch), scratch);
    });
  }

  void multiply(const FusedLayer& layer, const FusedBlock& block) const {
    (shape_.depthwise ? loops_.depthwise : loops_.dense)(layer, block);
  }

 private:
  bool interleaves() const { return shape_.depthwise && loops_.values_per_lane > 1; }
  bool is_float_dense() const { return !shape_.depthwise && shape_.value_bytes == sizeof(float); }
  size_t choose_fold() const;
  void cut_blocks();
  /// A row of a dense layer's taps is read as this many runs of so many values.
  Extent runs() const;
  void list_steps(size_t passes);
  std::vector<int32_t> weight_indices(size_t folded_pixel) const;
  Part stage(const uint8_t* input, size_t index, uint8_t* scratch) const;
  void stage_rows(const uint8_t* image, Range rows, Range columns, uint8_t* staged) const;

  LayerShape shape_;
  const FusedKernels& kernels_;
  const FusedLoops& loops_;
  Decoding decoding_;
  size_t fold_;
  size_t tap_groups_;   ///< staged rows for each row of the output, if it interleaves
  size_t pixel_bytes_;  ///< as staged
  size_t row_bytes_ = 0;
  bool in_place_ = false;  ///< the input is already what staging would make of it
  Scheduler scheduler_;
  Partition rows_{1, 1};
  Partition columns_{1, 1};
  Partition shares_{1, 1};  ///< of the channels
  std::vector<uint32_t> step_offsets_;
  std::vector<uint32_t> pixel_offsets_;
  std::vector<uint8_t> zero_row_;  ///< of input bytes, for rows of padding that are interleaved
  ScratchArray<uint8_t> staged_;
};

}  // namespace npuforge::kernels
