#include "targets/rockchip/compile/weights.h"

#include <algorithm>

namespace npuforge::rockchip::compile {
namespace {

/// A direct convolution takes the channels of its input in groups of this many.
constexpr size_t kInputGroup = 32;
constexpr size_t kOperandBlock = 8;

}  // namespace

Filter Filter::of(const Convolution& convolution) {
  return {convolution.input.type, convolution.depthwise ? 1 : convolution.output.channels,
          static_cast<int32_t>(convolution.window.taps()), convolution.input.channels,
          convolution.depthwise};
}

/// The order is [group of kernels][group of channels][tap][kernel][channel], and the last group of
/// each kind is simply shorter.
void pack_weights(const Filter& filter, base::ByteView dense, base::ByteSpan packed) {
  const size_t element = bytes_of(filter.type);
  const int32_t group = group_channels(filter.type, filter.depthwise);
  const size_t run_bytes = (filter.depthwise ? group : kInputGroup) * element;
  const size_t real_bytes = filter.channels * element;
  const size_t stored_bytes = filter.stored_channels() * element;
  uint8_t* to = packed.data();
  for (int32_t first_kernel = 0; first_kernel < filter.kernels; first_kernel += group) {
    const size_t end = std::min(first_kernel + group, filter.kernels);
    for (size_t first = 0; first < stored_bytes; first += run_bytes) {
      const size_t stored = std::min(run_bytes, stored_bytes - first);
      const size_t real = std::min(run_bytes, real_bytes - first);
      for (int32_t tap = 0; tap < filter.taps; ++tap) {
        for (size_t kernel = first_kernel; kernel < end; ++kernel, to += stored) {
          std::memcpy(to, &dense[(kernel * filter.taps + tap) * real_bytes + first], real);
          if (real < stored) std::memset(to + real, 0, stored - real);
        }
      }
    }
  }
}

std::vector<uint8_t> pack_weights(const Filter& filter, base::ByteView dense) {
  std::vector<uint8_t> packed(filter.bytes());
  pack_weights(filter, dense, packed);
  return packed;
}

std::vector<uint8_t> pack_operands(const ChannelOperands& operands) {
  const std::array<std::pair<base::ByteView, size_t>, 3> kinds{
      {{operands.addends, 4}, {operands.weight_offsets, 2}, {operands.multipliers, 2}}};
  size_t channels = 0;
  for (const auto& [values, size] : kinds) channels = std::max(channels, values.size() / size);
  channels = base::round_up(channels, group_channels(Precision::kInt8, true));

  std::vector<uint8_t> packed;
  for (size_t first = 0; first < channels; first += kOperandBlock) {
    for (const auto& [values, size] : kinds) {
      if (values.empty()) continue;
      const base::ByteView rest = values.subspan(std::min(first * size, values.size()));
      packed.resize(packed.size() + kOperandBlock * size);
      std::copy_n(rest.begin(), std::min(rest.size(), kOperandBlock * size),
                  packed.end() - static_cast<ptrdiff_t>(kOperandBlock * size));
    }
  }
  return packed;
}

int32_t operand_bytes(const Affine::PerChannel& operands) {
  return (operands.addends ? 4 : 0) + (operands.weight_offsets ? 2 : 0) +
         (operands.multipliers ? 2 : 0);
}

}  // namespace npuforge::rockchip::compile
