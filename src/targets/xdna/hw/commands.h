// What is done to the array from outside, whichever file it came from.
//
// An application has a *configuration*, applied once, and a *command list*, which the firmware runs
// on every call. Readers check the files' framing only: whoever executes a command checks that its
// tile, channel and argument exist.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "targets/xdna/hw/array.h"
#include "targets/xdna/hw/descriptor.h"

namespace npuforge::xdna {

struct Write {
  Address address;
  uint32_t value = 0;

  bool operator==(const Write&) const = default;
};

/// Only the bits in `mask` change.
struct MaskedWrite {
  Address address;
  uint32_t value = 0;
  uint32_t mask = 0;

  bool operator==(const MaskedWrite&) const = default;
};

struct BlockWrite {
  Address address;
  std::vector<uint32_t> words;

  bool operator==(const BlockWrite&) const = default;
};

/// Waits until (register & mask) == value.
struct Poll {
  Address address;
  uint32_t value = 0;
  uint32_t mask = 0;

  bool operator==(const Poll&) const = default;
};

/// Writes a shim's descriptor whose address is an offset into one of the call's buffers.
struct WriteHostDescriptor {
  int column = 0;
  int columns = 1;
  int descriptor = 0;
  int argument = 0;  ///< counts the call's buffers from 0
  DescriptorWords words{};

  bool operator==(const WriteHostDescriptor&) const = default;
};

/// Points the shim's descriptor whose `kShimAddressWord` is at `address` into one of the call's
/// buffers.
struct PatchAddress {
  Address address;
  int argument = 0;
  uint64_t offset = 0;  ///< in bytes

  bool operator==(const PatchAddress&) const = default;
};

/// Takes the token of a finished task from that channel of each tile of a rectangle.
struct WaitForToken {
  Tile tile;
  Direction direction = Direction::kS2mm;
  int channel = 0;
  int columns = 1;
  int rows = 1;

  bool operator==(const WaitForToken&) const = default;
};

/// A command that is kept as the words of its file, opcode included.
struct Opaque {
  std::string name;  ///< "no-op", "load PDI", "opcode 0x7"
  /// Padding, a delay or a preemption point: an executor passes over it, and refuses any other.
  bool without_effect = false;
  std::vector<uint32_t> words;

  bool operator==(const Opaque&) const = default;
};

using Operation = std::variant<Write, MaskedWrite, BlockWrite, Poll, WriteHostDescriptor,
                               PatchAddress, WaitForToken, Opaque>;

struct Command {
  Operation operation;
  /// The index of its first word in the sequence, transaction or CDO. Writers ignore it.
  uint32_t word = 0;
};

using CommandList = std::vector<Command>;

/// It has no WriteHostDescriptor, PatchAddress or WaitForToken.
using Configuration = std::vector<Command>;

/// By field name, on one line, or for a block write on one line for each thing that it fills.
std::string to_string(const Operation& operation);

}  // namespace npuforge::xdna
