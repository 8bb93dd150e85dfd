// The way from an MM2S channel to the S2MM channels that it feeds.
//
// A stream holds no words: they are copied from memory to memory, as many at once as the sender and
// all receivers have in hand. The chip's switches hold a few, so a design that works only thanks to
// those deadlocks here.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "targets/xdna/sim/channel.h"

namespace npuforge::xdna {

class Stream;

/// An S2MM channel. Packets from several senders take turns at it.
struct Receiver {
  Channel channel;
  const Stream* sender = nullptr;  ///< whose packet it is in the middle of
};

using Receivers = std::map<ChannelId, Receiver>;

class Stream {
 public:
  struct Path {
    Route route;
    std::vector<Receiver*> receivers;  ///< one for each of the route's sinks
  };

  /// `receivers` has every S2MM channel of `partition`. All three references outlive it.
  Stream(const ChannelId& source, Partition& partition, HostMemory& host, Receivers& receivers);

  Channel& channel() { return channel_; }
  const Channel& channel() const { return channel_; }

  /// While its channel is kMoving: copies until a descriptor of either end is finished, or for a
  /// bounded while. Returns the words that it has sent.
  int64_t send();

  /// Where its words go now. Null until it first tries to send them.
  const Path* path() const { return path_; }

  /// Call this when a switch has changed.
  void forget_paths();

 private:
  void find_path();
  bool claim_receivers();
  int64_t send_header();
  int64_t send_words();
  void end_packet();

  Channel channel_;
  const Partition& partition_;
  Receivers& receivers_;

  std::map<std::optional<int>, Path> paths_;  ///< by packet id
  const Path* path_ = nullptr;
  bool in_packet_ = false;  ///< some words have left since the last TLAST
  std::optional<int> packet_id_;
  bool header_sent_ = false;  ///< of the descriptor in hand
};

}  // namespace npuforge::xdna
