// What lies at each offset of a tile, and the fields of the registers that are not descriptors.
#pragma once

#include <cstdint>
#include <string>

#include "targets/xdna/hw/array.h"
#include "targets/xdna/hw/field.h"

namespace npuforge::xdna {

namespace field {

inline constexpr Field kLockValue{"value", 5, 0};

inline constexpr Field kCoreEnable{"enable", 0, 0};
inline constexpr Field kCoreReset{"reset", 1, 1};

// A channel's control register.
inline constexpr Field kChannelReset{"reset", 1, 1};  ///< in a shim it pauses the channel
inline constexpr Field kChannelOutOfOrder{"out_of_order", 3, 3};
inline constexpr Field kChannelCompress{"compress", 4, 4};
inline constexpr Field kControllerId{"controller_id", 15, 8};
inline constexpr Field kFinishOnTlast{"finish_on_tlast", 17, 16};

// A channel's task queue. A write starts the task.
constexpr Field first_descriptor(TileKind kind) {
  return {"first_bd", static_cast<uint8_t>(kind == TileKind::kMemory ? 5 : 3), 0};
}
inline constexpr Field kRepeats{"repeats", 23, 16, Field::Coding::kMinusOne};
inline constexpr Field kIssueToken{"token", 31, 31};

// A port of a stream switch.
inline constexpr Field kPortEnable{"enable", 31, 31};
inline constexpr Field kPortPacketMode{"packet", 30, 30};
inline constexpr Field kMasterDropHeader{"drop_header", 7, 7};
inline constexpr Field kMasterSlave{"slave", 4, 0};      ///< in circuit mode
inline constexpr Field kMasterSelects{"selects", 6, 3};  ///< in packet mode, a bit for each
inline constexpr Field kMasterArbiter{"arbiter", 2, 0};  ///< in packet mode

// One of a slave's four slots.
inline constexpr Field kSlotId{"id", 28, 24};
inline constexpr Field kSlotMask{"mask", 20, 16};
inline constexpr Field kSlotEnable{"enable", 8, 8};
inline constexpr Field kSlotSelect{"select", 5, 4};
inline constexpr Field kSlotArbiter{"arbiter", 2, 0};

}  // namespace field

enum class Region : uint8_t {
  kData,
  kProgram,
  kCoreControl,
  kLock,
  kDescriptor,
  kChannelControl,
  kChannelQueue,
  kChannelStatus,
  kMaster,
  kSlave,
  kSlot,
  kMultiplexer,  ///< of a shim: see `shim_multiplexer`
  kEvents,       ///< events, errors, timers, counters and trace, none of which moves data
  kUnknown,
};

struct Location {
  Region region = Region::kUnknown;
  /// Which lock, descriptor, channel or port; in a memory, which word.
  int index = 0;
  /// Which word of a descriptor, or which slot of a slave.
  int word = 0;
  Direction direction = Direction::kS2mm;  ///< of a channel
};

/// An offset that is no multiple of four is unknown.
Location locate(TileKind kind, uint32_t offset);

/// "(0,2) bd[3].word1", "(0,0) mm2s[0].queue", "(0,1) master[north0]", "(0,3) data[0x1d00]".
std::string to_string(const Address& address);

/// What `value` means at `address`, field by field, for the bits in `mask`: "first_bd=1 repeats=4".
/// Bits that belong to no field are shown too. Empty where there are no fields.
std::string describe_value(const Address& address, uint32_t value, uint32_t mask = ~uint32_t{0});

}  // namespace npuforge::xdna
