// A DMA channel. It takes tasks from its queue; for each descriptor of a task it acquires a lock,
// offers its words to a Stream, and releases a lock.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "targets/xdna/sim/core.h"
#include "targets/xdna/sim/partition.h"
#include "targets/xdna/sim/routes.h"

namespace npuforge::xdna {

/// What the shims reach during a call.
struct HostMemory {
  std::span<const base::ByteSpan> buffers;
  /// By tasks that have an end. While this grows, a call is getting somewhere.
  int64_t words_moved = 0;
};

class Channel {
 public:
  enum class State : uint8_t { kIdle, kAcquiring, kMoving };

  /// Words of memory at equal distances. For padding, `first` is null.
  struct Piece {
    uint8_t* first;
    int64_t step;  ///< in words
    int64_t words;
  };

  struct Header {
    int id;
    int type;
  };

  /// `partition` and `host` outlive it.
  Channel(const ChannelId& id, Partition& partition, HostMemory& host);

  const ChannelId& id() const { return id_; }
  State state() const { return state_; }

  /// These take what was written to its control register and to its queue.
  void control(uint32_t word);
  void push(uint32_t word);
  /// False if no finished task has left one.
  bool take_token();

  /// While kAcquiring: goes on if the lock allows, and says whether it did.
  bool try_acquire();

  /// While kMoving: what it moves next, and that some of that has been moved.
  Piece piece() const;
  void advance(int64_t words);

  /// Of the descriptor in hand.
  int descriptor() const { return descriptor_; }
  int64_t remaining_words() const { return cursor_.remaining(); }
  const LockRequest& request() const { return acquire_; }
  const std::optional<Header>& header() const { return header_; }
  bool ends_packet() const { return ends_packet_; }

  /// Whether a descriptor that it has yet to finish releases `lock`.
  bool may_release(const Lock& lock) const;

 private:
  struct Task {
    int first;
    int repeats;
    bool issues_token;
  };

  void load(int index);
  void finish_descriptor();
  uint8_t* memory_of(int64_t address, int64_t words) const;
  Lock* find_lock(int64_t id) const;
  Lock* lock_of(int64_t id) const;
  bool reaches_neighbours() const;
  std::string place() const;

  ChannelId id_;
  Partition& partition_;
  TileState& tile_;
  HostMemory& host_;

  State state_ = State::kIdle;
  std::deque<Task> tasks_;  ///< the running one, then the queue
  int tokens_ = 0;
  int64_t chain_length_ = 0;  ///< the descriptors loaded since the task's last start

  // The descriptor in hand is a copy: writing to its registers affects only later loads.
  int descriptor_ = 0;
  uint8_t* memory_ = nullptr;
  Cursor cursor_;
  LockRequest acquire_;
  LockRequest release_;
  std::optional<int> next_;
  std::optional<Header> header_;
  bool ends_packet_ = true;
};

}  // namespace npuforge::xdna
