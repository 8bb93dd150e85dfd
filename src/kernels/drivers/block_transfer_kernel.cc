// Moves a *piece* at a time: one block of channels of a few neighbouring pixels. The dense side of
// a piece is still in the cache when the next block needs it.
#include "kernels/block_transfer.h"
#include "kernels/tiled_convolution.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kPiecePixels = 64;
/// What moving a value costs, in multiply-adds.
constexpr double kValueWork = 8;

/// Elements as [row][column]. The steps count bytes.
template <typename Byte>
struct Grid {
  Byte* data;
  size_t row_step;
  size_t column_step;
};

template <size_t kBytes>
void copy_elements(Grid<const uint8_t> from, Extent extent, Grid<uint8_t> to) {
  for (size_t column = 0; column < extent.columns; ++column) {
    const uint8_t* source = from.data + column * from.column_step;
    uint8_t* target = to.data + column * to.column_step;
#pragma GCC unroll 8
    for (size_t row = 0; row < extent.rows; ++row)
      std::memcpy(target + row * to.row_step, source + row * from.row_step, kBytes);
  }
}

void copy(Grid<const uint8_t> from, Extent extent, size_t bytes, Grid<uint8_t> to) {
  if (from.column_step == bytes && to.column_step == bytes) {
    return copy_rows({from.data, from.row_step}, {extent.rows, extent.columns * bytes}, to.data,
                     to.row_step);
  }
  (bytes == 1   ? copy_elements<1>
   : bytes == 2 ? copy_elements<2>
   : bytes == 4 ? copy_elements<4>
                : copy_elements<8>)(from, extent, to);
}

class BlockTransferKernel final : public Kernel {
 public:
  BlockTransferKernel(const BlockTransfer& transfer, Workspace& workspace, InstructionSet set)
      : floats_(float_kernels(set)),
        transfer_(flattened(transfer)),
        block_(layout().block_channels),
        pixel_bytes_(block_ * transfer.blocked_bytes),
        pieces_(layout().columns,
                std::max<size_t>(kPiecePixels * kLanes / std::max(block_, kLanes), 1)),
        scheduler_(workspace, kValueWork * layout().elements()),
        staging_(
            scheduler_.reserve<float>(transfer.converts() ? pieces_.part_size() * block_ : 0)) {
    const bool last = transfer.order == DenseOrder::kChannelsLast;
    pixel_step_ = transfer.dense_bytes * (last ? layout().channels : 1);
    channel_step_ = transfer.dense_bytes * (last ? 1 : layout().rows * layout().columns);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    const auto used_bytes = static_cast<int64_t>(layout().elements() * transfer_.blocked_bytes);
    if (transfer_.to_blocks && used_bytes != layout().bytes())
      std::memset(output, transfer_.padding, layout().bytes());
    const size_t rows = layout().rows;
    const size_t channels = layout().channels;
    const size_t image_bytes = rows * layout().columns * channels * transfer_.dense_bytes;
    scheduler_.run(layout().images * rows * pieces_.parts(), [&](size_t index, uint8_t* scratch) {
      const Range pixels = pieces_[index % pieces_.parts()];
      const size_t row = index / pieces_.parts() % rows;
      const size_t image = index / pieces_.parts() / rows;
      size_t dense = image * image_bytes + (row * layout().columns + pixels.begin) * pixel_step_;
      size_t blocked =
          image * layout().image_bytes + row * layout().row_bytes + pixels.begin * pixel_bytes_;
      for (size_t first = 0; first < channels; first += block_) {
        const Extent extent{pixels.size(), std::min(block_, channels - first)};
        if (transfer_.to_blocks) {
          pack({input + dense, pixel_step_, channel_step_}, extent, output + blocked, scratch);
        } else {
          unpack(input + blocked, extent, {output + dense, pixel_step_, channel_step_}, scratch);
        }
        dense += block_ * channel_step_;
        blocked += layout().block_bytes;
      }
    });
  }

 private:
  const BlockedLayout& layout() const { return transfer_.layout; }

  /// Rows without gaps are one long row.
  static BlockTransfer flattened(BlockTransfer transfer) {
    BlockedLayout& layout = transfer.layout;
    const auto bytes = static_cast<int32_t>(transfer.blocked_bytes);
    if (layout.row_bytes == layout.columns * layout.block_channels * bytes) {
      layout.columns *= layout.rows;
      layout.row_bytes *= layout.rows;
      layout.rows = 1;
    }
    return transfer;
  }

  bool has_float_rows(const uint8_t* dense) const {
    return channel_step_ == sizeof(float) && std::bit_cast<uintptr_t>(dense) % alignof(float) == 0;
  }

  void pack(Grid<const uint8_t> dense, Extent extent, uint8_t* blocked, uint8_t* scratch) const {
    const size_t bytes = transfer_.dense_bytes;
    if (!transfer_.converts()) return copy(dense, extent, bytes, {blocked, pixel_bytes_, bytes});
    if (block_ == kLanes && extent.columns == kLanes && has_float_rows(dense.data)) {
      return floats_.narrow_to_halves(reinterpret_cast<const float*>(dense.data),
                                      pixel_step_ / bytes, extent.rows, blocked);
    }
    float* values = staging_.in(scratch);
    const size_t count = extent.rows * block_;
    if (extent.columns != block_) std::fill_n(values, count, 0);
    copy(dense, extent, bytes, {reinterpret_cast<uint8_t*>(values), block_ * bytes, bytes});
    const size_t whole = count / kLanes * kLanes;
    floats_.narrow_to_halves(values, kLanes, whole / kLanes, blocked);
    if (whole == count) return;
    uint8_t rest[2 * kLanes];
    floats_.narrow_to_halves(values + whole, kLanes, 1, rest);
    std::memcpy(blocked + 2 * whole, rest, 2 * (count - whole));
  }

  void unpack(const uint8_t* blocked, Extent extent, Grid<uint8_t> dense, uint8_t* scratch) const {
    const size_t bytes = transfer_.dense_bytes;
    if (!transfer_.converts()) return copy({blocked, pixel_bytes_, bytes}, extent, bytes, dense);
    if (has_float_rows(dense.data)) {
      return floats_.widen_halves({blocked, pixel_bytes_}, extent,
                                  reinterpret_cast<float*>(dense.data), pixel_step_ / bytes);
    }
    float* values = staging_.in(scratch);
    floats_.widen_halves({blocked, 0}, {1, extent.rows * block_}, values, 0);
    copy({reinterpret_cast<uint8_t*>(values), block_ * bytes, bytes}, extent, bytes, dense);
  }

  const FloatKernels& floats_;
  BlockTransfer transfer_;
  size_t block_;        ///< channels
  size_t pixel_bytes_;  ///< in a block
  /// In the dense tensor.
  size_t pixel_step_;
  size_t channel_step_;
  Partition pieces_;
  Scheduler scheduler_;
  ScratchArray<float> staging_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const BlockTransfer& transfer, Workspace& workspace,
                                    InstructionSet set) {
  return std::make_unique<BlockTransferKernel>(transfer, workspace, set);
}

}  // namespace npuforge::kernels
