// The array in motion: DMA channels and cores take turns until none can go on.
//
// It has no clock. The array is taken to be far faster than the firmware, so it comes to rest after
// the configuration and after each command of a sequence. A wait that is not over by then never is.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "targets/xdna/sim/core.h"
#include "targets/xdna/sim/stream.h"

namespace npuforge::xdna {

/// Everything that can wait for something.
struct Actors {
  std::map<ChannelId, Stream> senders;
  Receivers receivers;
  std::map<Tile, std::unique_ptr<Core>> cores;  ///< those enabled since their last reset

  /// It must exist.
  Channel& channel(const ChannelId& id) {
    return id.direction == Direction::kS2mm ? receivers.at(id).channel : senders.at(id).channel();
  }
};

/// After an Error it must not be used again.
class Machine {
 public:
  /// It gives up after `most_rounds` in all, for callers who cannot wait for a long application.
  Machine(const Configuration& configuration, int columns, CoreFactory make_core,
          int64_t most_rounds = INT64_MAX);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// `buffers` are the sequence's arguments. Nothing refers to them afterwards, so a shim's task
  /// that has not ended by then is an Error.
  void run(const CommandList& commands, std::span<const base::ByteSpan> buffers);

  const Partition& partition() const { return partition_; }

 private:
  void execute(const Operation& operation);
  void react(Tile tile, const Location& location, uint32_t value);
  void control_core(Tile tile, uint32_t value);
  void wait(const WaitForToken& command);
  void wait(const Poll& command);
  void settle();

  Partition partition_;
  CoreFactory make_core_;
  int64_t rounds_left_;
  HostMemory host_;
  Actors actors_;

  // Those that take turns: the channels that have had a task, and the cores that are enabled.
  std::vector<Channel*> started_;
  std::vector<Stream*> sending_;
  std::vector<Core*> running_;
};

}  // namespace npuforge::xdna
