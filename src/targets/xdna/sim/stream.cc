#include "targets/xdna/sim/stream.h"

#include <algorithm>
#include <bit>

namespace npuforge::xdna {
namespace {

/// Only a shim's descriptor can be longer: it may repeat a small buffer for 2^32 words.
constexpr int64_t kMostWordsAtOnce = kMemoryLayout.memory_bytes / kWordBytes;

void copy(const Channel::Piece& from, const Channel::Piece& to, int64_t words) {
  if (from.first && from.step == 1 && to.step == 1) {
    std::memmove(to.first, from.first, words * kWordBytes);
    return;
  }
  for (int64_t word = 0; word < words; ++word)
    base::store(to.first + word * to.step * kWordBytes,
                from.first ? base::load<uint32_t>(from.first + word * from.step * kWordBytes) : 0);
}

/// The chip counts columns from its own edge, where this counts from the partition's.
uint32_t header_word(const Channel::Header& header, Tile source) {
  const auto word =
      static_cast<uint32_t>(header.id | header.type << 12 | source.row << 16 | source.column << 21);
  return std::popcount(word) % 2 == 0 ? word | 1U << 31 : word;
}

bool is_moving(const Receiver* receiver) {
  return receiver->channel.state() == Channel::State::kMoving;
}

}  // namespace

Stream::Stream(const ChannelId& source, Partition& partition, HostMemory& host,
               Receivers& receivers)
    : channel_(source, partition, host), partition_(partition), receivers_(receivers) {}

int64_t Stream::send() {
  if (!in_packet_) {
    const auto id = channel_.header() ? std::optional(channel_.header()->id) : std::nullopt;
    if (id != packet_id_) path_ = nullptr;
    packet_id_ = id;
  }
  if (!path_) find_path();
  if (!path_->route.dead_end.empty() || !claim_receivers()) return 0;
  in_packet_ = true;
  return channel_.header() && !header_sent_ ? send_header() : send_words();
}

void Stream::forget_paths() {
  const bool was_in_packet = in_packet_;
  end_packet();
  in_packet_ = was_in_packet && channel_.state() != Channel::State::kIdle;
  header_sent_ &= in_packet_;
  path_ = nullptr;
  paths_.clear();
}

void Stream::find_path() {
  auto found = paths_.find(packet_id_);
  if (found == paths_.end()) {
    Path path{trace_route(partition_, channel_.id(), packet_id_)};
    for (const Route::Sink& sink : path.route.sinks)
      path.receivers.push_back(&receivers_.at(sink.channel));
    found = paths_.emplace(packet_id_, std::move(path)).first;
  }
  path_ = &found->second;
}

bool Stream::claim_receivers() {
  for (const Receiver* receiver : path_->receivers)
    if (!is_moving(receiver) || (receiver->sender && receiver->sender != this)) return false;
  for (Receiver* receiver : path_->receivers) receiver->sender = this;
  return true;
}

int64_t Stream::send_header() {
  const uint32_t word = header_word(*channel_.header(), channel_.id().tile);
  for (size_t index = 0; index < path_->receivers.size(); ++index) {
    if (!path_->route.sinks[index].gets_header) continue;
    Channel& sink = path_->receivers[index]->channel;
    base::store(sink.piece().first, word);
    sink.advance(1);
  }
  header_sent_ = true;
  return 1;
}

int64_t Stream::send_words() {
  int64_t total = std::min(channel_.remaining_words(), kMostWordsAtOnce);
  for (const Receiver* receiver : path_->receivers)
    total = std::min(total, receiver->channel.remaining_words());
  const bool finishes = total == channel_.remaining_words();
  const bool ends_packet = finishes && channel_.ends_packet();

  for (int64_t left = total; left > 0;) {
    const Channel::Piece from = channel_.piece();
    int64_t words = from.words;
    for (const Receiver* receiver : path_->receivers)
      words = std::min(words, receiver->channel.piece().words);
    for (Receiver* receiver : path_->receivers) {
      copy(from, receiver->channel.piece(), words);
      receiver->channel.advance(words);
    }
    channel_.advance(words);
    left -= words;
  }
  if (finishes) header_sent_ = false;
  if (ends_packet) end_packet();
  return total;
}

void Stream::end_packet() {
  in_packet_ = false;
  if (!path_) return;
  for (Receiver* receiver : path_->receivers)
    if (receiver->sender == this) receiver->sender = nullptr;
}

}  // namespace npuforge::xdna
