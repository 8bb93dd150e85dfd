#include "targets/xdna/driver/command_packet.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "targets/xdna/hw/field.h"
#include "targets/xdna/vendor/sequence.h"

namespace npuforge::xdna {
namespace {

using Role = EntryArgument::Role;

constexpr Field kState{"state", 3, 0};
constexpr Field kFollowingWords{"words", 22, 12};
constexpr Field kType{"type", 31, 28};

enum State : int { kNew = 1, kCompleted = 4, kError = 5, kAborted = 6, kTimedOut = 8 };
constexpr int kStartComputeUnit = 3;
/// The value of an entry point's opcode that says a transaction is passed.
constexpr uint64_t kRunTransaction = 3;

void check_entry_point(const Overlay& overlay, SequenceFormat format, size_t buffers) {
  const auto count = [&](Role role) {
    return std::ranges::count(overlay.arguments, role, &EntryArgument::role);
  };
  if (count(Role::kSequenceAddress) != 1 || count(Role::kOpcode) > 1)
    base::reject("its arguments are not one sequence and some buffers");
  const bool takes_transaction = count(Role::kOpcode) == 1;
  if (takes_transaction != (format == SequenceFormat::kTransaction)) {
    base::reject("it takes a {}; give the sequence that was built with this xclbin",
                 takes_transaction ? "transaction, not a .seq" : ".seq, not a transaction");
  }
  if (buffers > static_cast<size_t>(overlay.buffer_count()))
    base::reject("it takes up to {} buffers, not {}", overlay.buffer_count(), buffers);
}

void put(CommandPacket& packet, const EntryArgument& argument, uint64_t value) {
  const bool is_count = argument.role == Role::kOpcode || argument.role == Role::kSequenceWords;
  const bool has_room = argument.size == sizeof value || (is_count && argument.size == kWordBytes);
  if (!has_room || !base::fits(argument.offset, argument.size, packet.arguments.size())) {
    base::reject("argument '{}', of {} bytes at offset {}, does not fit a command of {} bytes",
                 base::printable(argument.name), argument.size, argument.offset,
                 packet.arguments.size());
  }
  std::memcpy(&packet.arguments[argument.offset], &value, argument.size);
}

}  // namespace

CommandPacket make_packet(const Overlay& overlay, std::span<const uint32_t> sequence,
                          uint64_t sequence_address, std::span<const uint64_t> buffer_addresses) {
  return base::within("entry point " + base::printable(overlay.name), [&] {
    check_entry_point(overlay, sequence_format_of(sequence), buffer_addresses.size());
    auto next_buffer = buffer_addresses.begin();
    const auto value_of = [&](Role role) -> uint64_t {
      if (role == Role::kOpcode) return kRunTransaction;
      if (role == Role::kSequenceAddress) return sequence_address;
      if (role == Role::kSequenceWords) return sequence.size();
      return next_buffer == buffer_addresses.end() ? 0 : *next_buffer++;
    };
    CommandPacket packet;
    uint32_t bytes = 0;
    for (const EntryArgument& argument : overlay.arguments) {
      put(packet, argument, value_of(argument.role));
      bytes = std::max(bytes, argument.offset + argument.size);
    }
    packet.header = kState.put(kNew) | kType.put(kStartComputeUnit) |
                    kFollowingWords.put(1 + base::ceil_div(bytes, kWordBytes));
    return packet;
  });
}

std::string_view failure_in(uint32_t header) {
  // clang-format off
  switch (kState.get_int(header)) {
    case kCompleted: return {};
    case kError: return "the firmware refused the sequence";
    case kAborted: return "the kernel aborted the call";
    case kTimedOut: return "the sequence did not end, and the kernel stopped it";
    default: return "the call ended in an unknown state";
  }
  // clang-format on
}

}  // namespace npuforge::xdna
