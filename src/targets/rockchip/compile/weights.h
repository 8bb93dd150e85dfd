// Weights and per-channel operands in the order in which the chip fetches them.
#pragma once

#include <span>
#include <vector>

#include "base/bytes.h"
#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

struct Filter {
  Precision type = Precision::kInt8;  ///< or kFloat16
  int32_t kernels = 1;                ///< 1 if it is depthwise
  int32_t taps = 1;
  int32_t channels = 1;
  bool depthwise = false;

  static Filter of(const Convolution& convolution);

  int32_t stored_channels() const { return base::round_up(channels, atom_channels(type)); }
  int64_t kernel_bytes() const { return int64_t{taps} * stored_channels() * bytes_of(type); }
  int64_t bytes() const { return kernels * kernel_bytes(); }
};

/// From [kernel][tap][channel], in elements of the filter's type. `packed` has `filter.bytes()`.
void pack_weights(const Filter& filter, base::ByteView dense, base::ByteSpan packed);
std::vector<uint8_t> pack_weights(const Filter& filter, base::ByteView dense);

/// Each is empty, or has a value for every channel.
struct ChannelOperands {
  base::ByteView addends;         ///< int32 or float32
  base::ByteView weight_offsets;  ///< int16
  base::ByteView multipliers;     ///< int16 or float16
};

/// With zeros for the padding channels of any work.
std::vector<uint8_t> pack_operands(const ChannelOperands& operands);

/// What those of one channel take, on average.
int32_t operand_bytes(const Affine::PerChannel& operands);

}  // namespace npuforge::rockchip::compile
