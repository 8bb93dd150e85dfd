// The command stream: writes to the chip's state registers, two of which start jobs.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace npuforge::vivante {

/// What Linux accepts in one submission.
constexpr size_t kMaxStreamBytes = 128 << 10;

/// The low bits of a descriptor's address carry a tag.
constexpr int kDescriptorTagBits = 6;
constexpr uint32_t kDescriptorTagMask = (1U << kDescriptorTagBits) - 1;

enum class State : uint32_t {
  kSystemMode = 0x0A28,
  kStartNn = 0x10A0,
  kJobEnd = 0x10A4,
  kStartTp = 0x10B8,
  kFlushCaches = 0x380C,
  kApiMode = 0x384C,
  kState389c = 0x389C,
  kNnConfig = 0x3930,
  kSramBase = 0x3938,
  kSramRemapStart = 0x393C,
  kSramRemapEnd = 0x3940,
  kTpConfig = 0x394C,
  kTpSplit = 0x3950,
};

struct StateWrite {
  size_t offset;  ///< of the value in the stream
  State state;
  uint32_t value;
};

/// Empty for a state that we do not know.
std::string_view name_of(State state);

/// An Error unless the state is known and the simulator models this value of it.
void expect_modelled(const StateWrite& write);

/// Yields the writes of an untrusted stream, and steps over its filler. Allocates nothing.
class CommandReader {
 public:
  explicit CommandReader(base::ByteView stream) : reader_(stream) {}

  std::optional<StateWrite> next();

 private:
  base::ByteReader reader_;
  uint32_t state_ = 0;
  uint32_t values_left_ = 0;
};

/// Writes the stream of one run. A descriptor's address is left for a relocation, which keeps the
/// tag: the `start` functions return that word's offset.
class CommandWriter {
 public:
  /// The stream that a device needs once, before any other.
  static std::vector<uint8_t> initial_stream();

  CommandWriter();

  /// Whether one more job, of so many descriptors, keeps the stream within kMaxStreamBytes.
  bool has_room(size_t descriptors) const;

  size_t start_nn();
  /// A TP job is one part, or one for each TP core; `pads` tells the parts of a padding job.
  size_t start_tp(bool last_part, bool pads);

  /// Appends whole commands that somebody else wrote, and returns their offset.
  size_t append(base::ByteView commands);

  std::vector<uint8_t> finish() &&;

 private:
  size_t write(State state, uint32_t value);
  void fill(size_t words);

  std::vector<uint32_t> words_;
};

}  // namespace npuforge::vivante
