// What the RK3588's NPU is given to run.
//
// A *command* writes one register. A *task* is a run of commands in device memory, closed by a
// trailer that links to the next task and starts the units. A *job* lists tasks for up to three
// cores; encoded, it is the command stream of a DeviceJob, whichever Device takes it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/bytes.h"

namespace npuforge::rockchip {

constexpr std::string_view kTarget = "rk3588";
constexpr int kCores = 3;

struct Command {
  static constexpr size_t kBytes = 8;
  /// Where `value` starts inside the 64-bit word.
  static constexpr size_t kValueOffset = 2;

  uint16_t offset = 0;  ///< of the register
  uint32_t value = 0;
  uint16_t target = 0;  ///< which unit, or what to do

  static Command decode(uint64_t word) {
    return {static_cast<uint16_t>(word), static_cast<uint32_t>(word >> 16),
            static_cast<uint16_t>(word >> 48)};
  }
  uint64_t encode() const { return uint64_t{target} << 48 | uint64_t{value} << 16 | offset; }
};

/// The link to the next task or a zero word, that task's length, a marker, and the start word.
constexpr size_t kTrailerCommands = 4;

/// A task as .rknn files and the vendor's kernel driver record it.
struct Task {
  uint32_t flags = 0;
  /// Never falls along one core's list. Its low half is the operator that the task serves, and
  /// our compiler counts its works in the high half.
  uint32_t node = 0;
  uint32_t enable_mask = 0;
  uint32_t interrupt_mask = 0;
  uint32_t interrupt_clear = 0;
  uint32_t interrupt_status = 0;
  uint32_t commands = 0;  ///< without the trailer
  uint32_t commands_offset = 0;
  uint64_t address = 0;  ///< of its first command

  static constexpr int kSourceBits = 16;
  uint32_t source() const { return node & ((1U << kSourceBits) - 1); }
  uint64_t bytes() const { return (uint64_t{commands} + kTrailerCommands) * Command::kBytes; }
};
static_assert(sizeof(Task) == 40);

struct Job {
  /// The cores to use, one for each list that has tasks. 0 leaves a single list to any core.
  uint32_t core_mask = 0;
  /// Lists run side by side, and all finish a node before any starts the next.
  std::array<std::vector<Task>, kCores> lists;

  /// How many it needs: up to the last list that has tasks.
  int cores() const;

  /// An Error for a damaged stream.
  static Job decode(base::ByteView stream);
  std::vector<uint8_t> encode() const;
  /// Where `encode` puts a task's address, for a relocation.
  size_t address_offset(size_t list, size_t index) const;

  struct Turn {
    size_t list;
    Task task;
  };
  /// An order in which one executor can run all the lists: node by node, phase by phase, list by
  /// list. A *phase* is a run of tasks that start the same units. Inside a node, one may read what
  /// all cores wrote in the one before; switching lists more often would mix up the register banks.
  std::vector<Turn> serial_order() const;
};

/// The lowest `count` cores of a mask, or all of them if it has fewer.
uint32_t first_cores(uint32_t core_mask, int count);

}  // namespace npuforge::rockchip
