#include "kernels/blocked_layout.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "kernels/block_transfer.h"
#include "numeric/float16.h"

namespace npuforge::kernels {
namespace {

/// One row of one channel, on one side of a copy. In bytes.
struct Line {
  size_t offset;
  size_t step;
};

template <size_t kBytes>
void copy_elements(const uint8_t* from, size_t from_step, uint8_t* to, size_t to_step,
                   size_t count) {
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, kBytes);
}

void copy_line(const uint8_t* from, Line source, uint8_t* to, Line target, size_t count,
               size_t bytes) {
  const auto copy = bytes == 1   ? copy_elements<1>
                    : bytes == 2 ? copy_elements<2>
                    : bytes == 4 ? copy_elements<4>
                                 : copy_elements<8>;
  copy(from + source.offset, source.step, to + target.offset, target.step, count);
}

/// Calls `visit(dense line, blocked line)`, row by row so that both sides stay in cache.
template <typename Visit>
void for_each_line(const BlockedLayout& layout, DenseOrder order, size_t bytes,
                   size_t blocked_bytes, Visit visit) {
  const size_t channels = layout.channels;
  const size_t rows = layout.rows;
  const size_t columns = layout.columns;
  const size_t block = layout.block_channels;
  for (size_t image = 0; image < static_cast<size_t>(layout.images); ++image) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t channel = 0; channel < channels; ++channel) {
        const Line dense =
            order == DenseOrder::kChannelsLast
                ? Line{((image * rows + row) * columns * channels + channel) * bytes,
                       channels * bytes}
                : Line{((image * channels + channel) * rows + row) * columns * bytes, bytes};
        visit(dense, Line{image * layout.image_bytes + channel / block * layout.block_bytes +
                              row * layout.row_bytes + channel % block * blocked_bytes,
                          block * blocked_bytes});
      }
    }
  }
}

}  // namespace

bool BlockedLayout::is_valid(size_t element_bytes) const {
  return std::min({images, channels, rows, columns, block_channels}) > 0 &&
         int64_t{columns} * block_channels <= row_bytes / static_cast<int64_t>(element_bytes) &&
         int64_t{rows} * row_bytes <= block_bytes &&
         base::ceil_div<int64_t>(channels, block_channels) * block_bytes <= image_bytes;
}

void to_blocks(const BlockedLayout& layout, DenseOrder order, size_t element_bytes,
               const uint8_t* dense, uint8_t* blocked) {
  for_each_line(layout, order, element_bytes, element_bytes, [&](Line plain, Line packed) {
    copy_line(dense, plain, blocked, packed, layout.columns, element_bytes);
  });
}

void from_blocks(const BlockedLayout& layout, DenseOrder order, size_t element_bytes,
                 const uint8_t* blocked, uint8_t* dense) {
  for_each_line(layout, order, element_bytes, element_bytes, [&](Line plain, Line packed) {
    copy_line(blocked, packed, dense, plain, layout.columns, element_bytes);
  });
}

void transfer_blocks(const BlockTransfer& transfer, const uint8_t* input, uint8_t* output) {
  const BlockedLayout& layout = transfer.layout;
  if (transfer.to_blocks) std::fill_n(output, layout.bytes(), transfer.padding);
  if (!transfer.converts()) {
    return (transfer.to_blocks ? to_blocks : from_blocks)(layout, transfer.order,
                                                          transfer.dense_bytes, input, output);
  }
  for_each_line(
      layout, transfer.order, sizeof(float), sizeof(uint16_t), [&](Line plain, Line packed) {
        for (int32_t i = 0; i < layout.columns; ++i) {
          const size_t dense = plain.offset + i * plain.step;
          const size_t blocked = packed.offset + i * packed.step;
          if (transfer.to_blocks) {
            base::store(output + blocked, numeric::to_float16(base::load<float>(input + dense)));
          } else {
            base::store(output + dense,
                        numeric::from_float16(base::load<uint16_t>(input + blocked)));
          }
        }
      });
}

}  // namespace npuforge::kernels
