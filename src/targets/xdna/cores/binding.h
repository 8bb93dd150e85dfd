// A core binding says what each core of an application does, in terms of host kernels. It takes the
// place of the cores' machine code. Its text form (docs/xdna.md):
//
//   input  in  uint8 720 1280 4
//   output out uint8 720 1280 4
//   core 0 2
//     acquire 49 -1
//     acquire 50 -1
//     load n 0x72c0c
//     call plusn 0x70400,0x71800:5120 0x73000,0x74400:5120 5120 n
//     release 48 1
//     release 51 1
//
// Addresses and lock ids are as the core sees them: its own memory is at 0x70000, and its own locks
// start at 48.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "npuforge/element_type.h"

namespace npuforge::xdna {

struct CoreStep;

/// A negative value waits until the lock holds that much and takes it; another waits for equality.
struct AcquireStep {
  int lock = 0;
  int value = -1;
  bool operator==(const AcquireStep&) const = default;
};

struct ReleaseStep {
  int lock = 0;
  int value = 1;
  bool operator==(const ReleaseStep&) const = default;
};

/// Reads a word of tile memory into a variable of the core, whose name is a C identifier.
struct LoadStep {
  std::string variable;
  uint32_t address = 0;
  bool operator==(const LoadStep&) const = default;
};

/// Pass p of the innermost loop around the call uses addresses[p % size].
struct BufferRing {
  std::vector<uint32_t> addresses;
  uint32_t bytes = 0;
  bool operator==(const BufferRing&) const = default;
};

/// A constant word, or a variable that an earlier step loads.
using CallArgument = std::variant<uint32_t, std::string>;

/// The calls of one core that name the same kernel share its state.
struct CallStep {
  std::string kernel;  ///< as `find_kernel` takes it
  std::vector<BufferRing> buffers;
  std::vector<CallArgument> arguments;
  bool operator==(const CallStep&) const = default;
};

/// An inner loop. Its passes count from 0 each time that it is entered.
struct RepeatStep {
  uint32_t count = 1;
  std::vector<CoreStep> steps;
  bool operator==(const RepeatStep&) const;
};

struct CoreStep : std::variant<AcquireStep, ReleaseStep, LoadStep, CallStep, RepeatStep> {
  using variant::variant;
};

/// A name and a type for a word that the sequence writes, for an application without a side JSON.
/// Those of one core have the same `kernel`.
struct BoundParameter {
  std::string kernel;
  std::string name;
  ElementType type = ElementType::kInt32;
  uint32_t address = 0;
  bool operator==(const BoundParameter&) const = default;
};

struct BoundCore {
  int column = 0;
  int row = 2;
  std::vector<CoreStep> loop;  ///< repeats forever
  std::vector<BoundParameter> parameters;
  bool operator==(const BoundCore&) const = default;
};

/// A host buffer of a call.
struct BoundArgument {
  std::string name;
  bool is_output = false;
  ElementType type = ElementType::kUint8;
  std::vector<int32_t> shape;
  bool operator==(const BoundArgument&) const = default;
};

struct CoreBinding {
  /// In the sequence's order. If there are none, the runner knows only how many bytes each needs.
  std::vector<BoundArgument> arguments;
  std::vector<BoundCore> cores;
  bool operator==(const CoreBinding&) const = default;
};

/// Whether its loop starts with a load, which then precedes the sequence's write.
bool loads_before_waiting(const BoundCore& core);

/// Errors name the line. Kernels, addresses and locks are checked when a simulator takes it.
CoreBinding read_binding(std::string_view text);

/// Names must hold no white space and no '#'.
std::string write_binding(const CoreBinding& binding);

}  // namespace npuforge::xdna
