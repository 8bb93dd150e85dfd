#include "targets/vivante/hw/commands.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace npuforge::vivante {
namespace {

// A header is the opcode in bits 27-31, a count in bits 16-25 and a state's address / 4 below.
constexpr uint32_t kLoadState = 1U << 27;
constexpr uint32_t kOpcodeMask = 0xFC000000;
constexpr int kCountShift = 16;

constexpr uint32_t kComputeSystem = 0x11;
constexpr uint32_t kOpenClApi = 2;
constexpr uint32_t kAllCaches = 0xC23;
constexpr uint32_t kOneJobAtATime = 0x10;
constexpr uint32_t kMorePaddingParts = 8;
constexpr uint32_t kMorePartsTag = 1;
/// What the vendor's streams set. They steer when jobs may overlap, and not what they compute.
constexpr uint32_t kSeenNnConfigBits = 0x02902050;
constexpr uint32_t kSeenSramBase = 0x00400000;

struct StateInfo {
  State state;
  std::string_view name;
  uint32_t value = 0;
  uint32_t free_bits = 0;  ///< which may differ from `value`
};

constexpr auto kStates = std::to_array<StateInfo>({
    {State::kSystemMode, "system_mode", kComputeSystem},
    {State::kStartNn, "start_nn", 0, ~kDescriptorTagMask},
    {State::kJobEnd, "job_end"},
    {State::kStartTp, "start_tp", 0, ~kDescriptorTagMask | kMorePartsTag},
    {State::kFlushCaches, "flush_caches", kAllCaches},
    {State::kApiMode, "api_mode", kOpenClApi},
    {State::kState389c, "state_389c"},
    {State::kNnConfig, "nn_config", 0, kSeenNnConfigBits},
    {State::kSramBase, "sram_base", 0, kSeenSramBase},
    {State::kSramRemapStart, "sram_remap_start"},
    {State::kSramRemapEnd, "sram_remap_end"},
    {State::kTpConfig, "tp_config"},
    {State::kTpSplit, "tp_split", 0, kMorePaddingParts},
});

const StateInfo* find_state(State state) {
  const auto found = std::ranges::find(kStates, state, &StateInfo::state);
  return found == kStates.end() ? nullptr : &*found;
}

std::vector<uint8_t> to_bytes(const std::vector<uint32_t>& words) {
  const base::ByteView bytes = base::bytes_of(words);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string_view name_of(State state) {
  const StateInfo* info = find_state(state);
  return info ? info->name : "";
}

void expect_modelled(const StateWrite& write) {
  const StateInfo* info = find_state(write.state);
  if (!info) {
    base::reject("command stream, offset {}: the state {:#06x} is not modelled", write.offset,
                 static_cast<uint32_t>(write.state));
  }
  if ((write.value & ~info->free_bits) != info->value) {
    base::reject("command stream, offset {}: {} = {:#x} is not modelled", write.offset, info->name,
                 write.value);
  }
}

std::optional<StateWrite> CommandReader::next() {
  while (values_left_ == 0) {
    // Each command is padded to 8 bytes.
    reader_.take(reader_.position() % 8, "a command's padding");
    if (reader_.remaining() == 0) return std::nullopt;
    const auto header = reader_.read<uint32_t>("a command");
    if (header == 0) continue;
    values_left_ = (header & ~kOpcodeMask) >> kCountShift;
    state_ = (header & 0xFFFF) << 2;
    if ((header & kOpcodeMask) != kLoadState || values_left_ == 0) {
      base::reject("command stream, offset {}: the command {:#010x} is not modelled",
                   reader_.position() - 4, header);
    }
  }
  const StateWrite write{reader_.position(), State{state_},
                         reader_.read<uint32_t>("a state's value")};
  state_ += 4;
  --values_left_;
  return write;
}

// The runs of zeros do nothing that we know of. The vendor's driver has them, and so has Mesa.

std::vector<uint8_t> CommandWriter::initial_stream() {
  CommandWriter writer;
  writer.write(State::kSystemMode, kComputeSystem);
  writer.write(State::kApiMode, kOpenClApi);
  writer.fill(2);
  return to_bytes(writer.words_);
}

CommandWriter::CommandWriter() { fill(8); }

bool CommandWriter::has_room(size_t descriptors) const {
  constexpr size_t kWordsPerDescriptor = 10;
  constexpr size_t kClosingWords = 2 + 6;  // of the job and of the stream
  const size_t words = words_.size() + descriptors * kWordsPerDescriptor + kClosingWords;
  return words * sizeof(uint32_t) <= kMaxStreamBytes;
}

size_t CommandWriter::start_nn() {
  write(State::kSramRemapStart, 0);
  write(State::kSramRemapEnd, 0);
  write(State::kNnConfig, kOneJobAtATime);
  const size_t site = write(State::kStartNn, 0);
  write(State::kJobEnd, 0);
  return site;
}

size_t CommandWriter::start_tp(bool last_part, bool pads) {
  write(State::kSramRemapStart, 0);
  write(State::kSramRemapEnd, 0);
  write(State::kTpConfig, 0);
  write(State::kTpSplit, pads && !last_part ? kMorePaddingParts : 0);
  const size_t site = write(State::kStartTp, last_part ? 0 : kMorePartsTag);
  if (last_part) write(State::kJobEnd, 0);
  return site;
}

size_t CommandWriter::append(base::ByteView commands) {
  const size_t offset = words_.size() * sizeof(uint32_t);
  for (const uint32_t word : base::values_of<uint32_t>(commands)) words_.push_back(word);
  return offset;
}

std::vector<uint8_t> CommandWriter::finish() && {
  write(State::kFlushCaches, kAllCaches);
  write(State::kFlushCaches, kAllCaches);
  fill(2);
  return to_bytes(words_);
}

size_t CommandWriter::write(State state, uint32_t value) {
  words_.push_back(kLoadState | 1U << kCountShift | static_cast<uint32_t>(state) >> 2);
  words_.push_back(value);
  return (words_.size() - 1) * sizeof(uint32_t);
}

void CommandWriter::fill(size_t words) { words_.resize(words_.size() + words); }

}  // namespace npuforge::vivante
