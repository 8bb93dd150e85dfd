// What a command object holds: a header, the mask of compute units, and the entry point's arguments
// at the offsets that its xclbin gives.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "targets/xdna/vendor/overlay.h"

namespace npuforge::xdna {

struct CommandPacket {
  uint32_t header = 0;
  uint32_t units = 1;
  /// As many as one message to the firmware carries.
  std::array<uint8_t, 19 * kWordBytes> arguments{};
};

/// An Error if the entry point cannot take this kind of sequence, or so many buffers.
CommandPacket make_packet(const Overlay& overlay, std::span<const uint32_t> sequence,
                          uint64_t sequence_address, std::span<const uint64_t> buffer_addresses);

/// What went wrong, by the header that the kernel has left in a packet; empty if nothing did.
std::string_view failure_in(uint32_t header);

}  // namespace npuforge::xdna
