// A buffer descriptor (BD) tells a DMA channel to acquire a lock, move words, release a lock and go
// on to the next one. Each kind of tile lays it out in its own way.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "targets/xdna/hw/array.h"

namespace npuforge::xdna {

/// Values are what they mean, not what is stored. A default one packs to zeros. A member that a
/// kind of tile lacks keeps its default.
///
/// Word k of the transfer lies at address + iteration_current * iteration_step + the sum of
/// digit[j] * step[j], the digits being those of k in the mixed radix of `wrap`.
struct Descriptor {
  /// In words, as the tile's DMA sees memory. For a shim: the host's byte address over four.
  int64_t address = 0;
  int64_t length = 0;  ///< in words

  /// In words. A memory tile has four dimensions and the others three.
  std::array<int64_t, 4> step{1, 1, 1, 1};
  /// 0 never wraps, and neither does a tile's last dimension.
  std::array<int64_t, 4> wrap{};
  std::array<int64_t, 3> pad_before{};
  std::array<int64_t, 3> pad_after{};

  /// `iteration_current` advances, modulo `iteration_wrap`, each time the descriptor is loaded.
  int64_t iteration_step = 1;
  int64_t iteration_wrap = 1;
  int64_t iteration_current = 0;

  /// Lock ids are as the tile's DMA sees them. A negative value waits for that many and takes them;
  /// any other waits for equality.
  int64_t acquire_enable = 0;
  int64_t acquire_id = 0;
  int64_t acquire_value = 0;
  int64_t release_id = 0;
  int64_t release_value = 0;  ///< 0: no release

  int64_t valid = 0;
  int64_t use_next = 0;
  int64_t next = 0;

  int64_t packet = 0;
  int64_t packet_id = 0;
  int64_t packet_type = 0;
  int64_t out_of_order_id = 0;
  int64_t suppress_tlast = 0;
  int64_t compress = 0;

  /// Of a shim: how it uses the host's bus. They do not change what is moved.
  int64_t burst = 0;
  int64_t cache = 0;
  int64_t qos = 0;
  int64_t smid = 0;
  int64_t secure = 0;

  bool operator==(const Descriptor&) const = default;
};

/// A compute tile uses the first `TileLayout::descriptor_words`.
using DescriptorWords = std::array<uint32_t, 8>;

/// The word of a shim's descriptor that holds the low half of the byte address.
constexpr int kShimAddressWord = 1;

/// An Error that names the member if one does not fit, or if this kind of tile lacks it.
DescriptorWords pack(TileKind kind, const Descriptor& descriptor);

/// Missing words count as zeros.
Descriptor unpack_descriptor(TileKind kind, std::span<const uint32_t> words);

/// The most that each member can hold in this kind of tile.
const Descriptor& descriptor_limits(TileKind kind);

/// "length=640 address=0x600 valid=1": the fields that are not at their defaults, for `words` that
/// start at word `first` of a descriptor.
std::string describe_descriptor(TileKind kind, std::span<const uint32_t> words, int first = 0);

}  // namespace npuforge::xdna
