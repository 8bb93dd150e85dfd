#include "targets/xdna/sim/channel.h"

#include <algorithm>

#include "base/error.h"

namespace npuforge::xdna {
namespace {

/// The host's buffers are too large for the near caches. Asking now for as much as was just moved
/// lets the next line arrive while the cores compute. GCC drops a call to a function that only
/// prefetches, so it has to be inlined first.
[[gnu::always_inline]] inline void prefetch(const Channel::Piece& next, int64_t words) {
  constexpr int64_t kLineBytes = 64, kMostBytes = 16 << 10;
  if (next.step != 1) return;
  const int64_t bytes = std::min(std::min(words, next.words) * kWordBytes, kMostBytes);
  for (int64_t byte = 0; byte < bytes; byte += kLineBytes)
    __builtin_prefetch(next.first + byte, 0, 2);
}

}  // namespace

Channel::Channel(const ChannelId& id, Partition& partition, HostMemory& host)
    : id_(id), partition_(partition), tile_(partition.at(id.tile)), host_(host) {}

void Channel::control(uint32_t word) {
  using namespace field;
  for (const Field& mode : {kChannelOutOfOrder, kChannelCompress, kFinishOnTlast})
    if (mode.get(word) != 0)
      base::reject("{}: the simulator does not model {}", to_string(id_), mode.name);
  if (kChannelReset.get(word) == 0) return;
  if (id_.tile.kind() == TileKind::kShim)
    base::reject("{}: the simulator does not model pausing", to_string(id_));
  tasks_.clear();
  state_ = State::kIdle;
}

void Channel::push(uint32_t word) {
  if (tasks_.size() > kQueueDepth)
    base::fail("{} is given a task while one runs and {} fill its queue; wait for a token first",
               to_string(id_), kQueueDepth);
  tasks_.push_back({static_cast<int>(field::first_descriptor(id_.tile.kind()).get(word)),
                    static_cast<int>(field::kRepeats.get(word)),
                    field::kIssueToken.get(word) != 0});
  if (state_ != State::kIdle) return;
  chain_length_ = 0;
  load(tasks_.front().first);
}

bool Channel::take_token() {
  if (tokens_ == 0) return false;
  --tokens_;
  return true;
}

bool Channel::try_acquire() {
  if (acquire_.lock && !acquire_.lock->try_acquire(acquire_.value)) return false;
  state_ = State::kMoving;
  if (cursor_.remaining() == 0) finish_descriptor();
  return true;
}

Channel::Piece Channel::piece() const {
  const Cursor::Run run = cursor_.run();
  return {run.is_padding ? nullptr : memory_ + run.offset * kWordBytes, run.step, run.words};
}

void Channel::advance(int64_t words) {
  // A chain that is longer than the shim has descriptors is a ring.
  if (id_.tile.row == kShimRow && chain_length_ <= kShimLayout.descriptors.count)
    host_.words_moved += words;
  cursor_.advance(words);
  if (cursor_.remaining() == 0) return finish_descriptor();
  if (id_.tile.row == kShimRow) prefetch(piece(), words);
}

bool Channel::may_release(const Lock& lock) const {
  if (state_ == State::kIdle) return false;
  const auto chain_releases = [&](int64_t index) {
    const int64_t count = std::ssize(tile_.descriptors);
    for (int64_t link = 0; link < count && index < count; ++link) {
      const Descriptor& fields = tile_.descriptors[index].fields;
      if (fields.release_value != 0 && find_lock(fields.release_id) == &lock) return true;
      index = fields.use_next != 0 ? fields.next : count;
    }
    return false;
  };
  for (const Task& task : tasks_)
    if (chain_releases(task.first)) return true;
  return false;
}

void Channel::finish_descriptor() {
  if (release_.lock) release_.lock->release(release_.value);
  if (next_) return load(*next_);
  if (Task& task = tasks_.front(); --task.repeats == 0) {
    tokens_ += task.issues_token;
    tasks_.pop_front();
  }
  state_ = State::kIdle;
  chain_length_ = 0;
  if (!tasks_.empty()) load(tasks_.front().first);
}

void Channel::load(int index) {
  descriptor_ = index;
  const DescriptorRange range = descriptors_of_channel(id_.tile.kind(), id_.number);
  if (!range.contains(index))
    base::reject("{}: this channel has descriptors {} to {}", place(), range.first,
                 range.first + range.count - 1);
  auto& [fields, pattern] = tile_.descriptors[index];
  if (fields.valid == 0) base::reject("{}: it is not marked valid", place());
  if (fields.compress != 0) base::reject("{}: the simulator does not model compress", place());
  if (pattern.is_padded && id_.direction == Direction::kS2mm)
    base::reject("{}: it has padding, which only an MM2S channel can add", place());

  memory_ =
      memory_of(fields.address + fields.iteration_current * fields.iteration_step, pattern.extent);
  cursor_ = Cursor(pattern);
  acquire_ = {fields.acquire_enable != 0 ? lock_of(fields.acquire_id) : nullptr,
              static_cast<int>(fields.acquire_value)};
  release_ = {fields.release_value != 0 ? lock_of(fields.release_id) : nullptr,
              static_cast<int>(fields.release_value)};
  next_ = fields.use_next != 0 ? std::optional(static_cast<int>(fields.next)) : std::nullopt;
  header_.reset();
  if (fields.packet != 0)
    header_ = {static_cast<int>(fields.packet_id), static_cast<int>(fields.packet_type)};
  ends_packet_ = fields.suppress_tlast == 0;

  if (++fields.iteration_current >= fields.iteration_wrap) fields.iteration_current = 0;
  ++chain_length_;
  state_ = State::kAcquiring;
}

uint8_t* Channel::memory_of(int64_t address, int64_t words) const {
  if (words == 0) return nullptr;
  const int64_t bytes = words * kWordBytes;
  if (id_.tile.kind() == TileKind::kShim) {
    const auto [argument, offset] = HostAddress::of(address);
    if (argument < 0 || argument >= std::ssize(host_.buffers))
      base::reject("{}: it points into none of the call's {} buffers", place(),
                   host_.buffers.size());
    const base::ByteSpan buffer = host_.buffers[argument];
    if (offset * kWordBytes + bytes > std::ssize(buffer))
      base::reject("{}: it needs {} bytes of buffer {}, but that has {}", place(),
                   offset * kWordBytes + bytes, argument, buffer.size());
    return buffer.data() + offset * kWordBytes;
  }

  const TileLayout& layout = layout_of(id_.tile.kind());
  const int64_t own = layout.dma_memory_base;
  int64_t low = own;
  int64_t high = own + layout.memory_bytes;
  if (reaches_neighbours()) {
    if (id_.tile.column > 0) low -= layout.memory_bytes;
    if (id_.tile.column + 1 < partition_.columns()) high += layout.memory_bytes;
  }
  const int64_t first = address * kWordBytes;
  if (first < low || first + bytes > high)
    base::reject("{}: it covers bytes {:#x} to {:#x}, outside its memory, {:#x} to {:#x}", place(),
                 first, first + bytes - 1, low, high - 1);
  return tile_.memory.data() + (first - own);
}

Lock* Channel::find_lock(int64_t id) const {
  const TileLayout& layout = layout_of(id_.tile.kind());
  const int64_t own = id - layout.dma_lock_base;
  if (own >= 0 && own < layout.locks.count) return &tile_.locks[own];
  const Tile neighbour{id_.tile.column + (own < 0 ? -1 : 1), id_.tile.row};
  if (!reaches_neighbours() || own >= int64_t{2} * layout.locks.count ||
      !partition_.contains(neighbour))
    return nullptr;
  return &partition_.at(neighbour).locks[id % layout.locks.count];
}

Lock* Channel::lock_of(int64_t id) const {
  if (Lock* lock = find_lock(id)) return lock;
  base::reject("{}: it cannot reach lock id {}; its tile's own start at {}", place(), id,
               layout_of(id_.tile.kind()).dma_lock_base);
}

bool Channel::reaches_neighbours() const {
  return id_.tile.kind() == TileKind::kMemory && id_.number < kNeighbourChannels;
}

std::string Channel::place() const {
  return fmt::format("{}, descriptor {}", to_string(id_), descriptor_);
}

}  // namespace npuforge::xdna
