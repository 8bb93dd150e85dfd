#include "targets/xdna/sim/deadlock.h"

#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "base/error.h"

namespace npuforge::xdna {
namespace {

/// A channel, or the core of a tile.
using Actor = std::variant<ChannelId, Tile>;

std::string name_of(const Actor& actor) {
  const auto* core = std::get_if<Tile>(&actor);
  return core ? "core " + to_string(*core) : to_string(std::get<ChannelId>(actor));
}

class Explainer {
 public:
  Explainer(const Partition& partition, const Actors& actors)
      : partition_(partition), actors_(actors) {
    for (const auto& [id, stream] : actors.senders) channels_[id] = &stream.channel();
    for (const auto& [id, receiver] : actors.receivers) channels_[id] = &receiver.channel;
  }

  /// Puts `actor` among those to explain, and returns its name.
  std::string mention(const Actor& actor) {
    if (std::ranges::find(mentioned_, actor) == mentioned_.end()) mentioned_.push_back(actor);
    return name_of(actor);
  }

  void mention_all() {
    for (const auto& [tile, core] : actors_.cores) mention(tile);
    for (const auto& [id, channel] : channels_)
      if (channel->state() != Channel::State::kIdle) mention(id);
  }

  std::string explain() {
    std::vector<std::string> clauses;
    while (clauses.size() < mentioned_.size()) {
      const Actor actor = mentioned_[clauses.size()];
      clauses.push_back(name_of(actor) + " " +
                        std::visit([this](const auto& which) { return wait_of(which); }, actor));
    }
    return fmt::format("{}", fmt::join(clauses, "; "));
  }

 private:
  std::string wait_of(Tile core) {
    if (field::kCoreEnable.get(partition_.read({core, kCoreControlOffset})) == 0)
      return "is disabled";
    const LockRequest request = actors_.cores.at(core)->request();
    return request.lock ? wait_of(request) : "has halted";
  }

  std::string wait_of(const ChannelId& id) {
    const Channel& channel = *channels_.at(id);
    if (channel.state() == Channel::State::kIdle) return "has no task left";
    if (channel.state() == Channel::State::kAcquiring) return wait_of(channel.request());
    return fmt::format("has {} bytes of descriptor {} to go and {}",
                       channel.remaining_words() * kWordBytes, channel.descriptor(),
                       id.direction == Direction::kS2mm ? wait_for_words(id) : wait_for_room(id));
  }

  std::string wait_of(const LockRequest& request) {
    std::vector<std::string> releasers;
    for (const auto& [tile, core] : actors_.cores)
      if (core->may_release(*request.lock)) releasers.push_back(mention(tile));
    for (const auto& [id, channel] : channels_)
      if (channel->may_release(*request.lock)) releasers.push_back(mention(id));
    if (releasers.empty()) releasers.emplace_back("nothing");
    return fmt::format("waits for {} to {} {} (it holds {}, and {} releases it)",
                       request.lock->name(), request.value < 0 ? "reach" : "equal",
                       std::abs(request.value), request.lock->value, fmt::join(releasers, " or "));
  }

  std::string wait_for_words(const ChannelId& sink) {
    std::vector<std::string> senders;
    for (const auto& [id, stream] : actors_.senders)
      if (can_reach(id, sink)) senders.push_back(mention(id));
    if (senders.empty()) return "no route leads to it";
    return fmt::format("waits for words from {}", fmt::join(senders, " or "));
  }

  std::string wait_for_room(const ChannelId& source) {
    const Stream& stream = actors_.senders.at(source);
    const Stream::Path& path = *stream.path();
    if (!path.route.dead_end.empty()) return "its route breaks off: " + path.route.dead_end;
    std::vector<std::string> stalling;
    for (const Receiver* receiver : path.receivers) {
      if (receiver->sender && receiver->sender != &stream) {
        stalling.push_back("the end of a packet from " + mention(receiver->sender->channel().id()));
      } else if (receiver->channel.state() != Channel::State::kMoving) {
        stalling.push_back(mention(receiver->channel.id()));
      }
    }
    return fmt::format("waits for {}", fmt::join(stalling, " and "));
  }

  /// As a circuit, or with any packet id.
  bool can_reach(const ChannelId& source, const ChannelId& sink) const {
    for (int id = -1; id <= field::kSlotId.highest(); ++id) {
      try {
        const Route route =
            trace_route(partition_, source, id < 0 ? std::nullopt : std::optional(id));
        if (std::ranges::count(route.sinks, sink, &Route::Sink::channel) > 0) return true;
        if (id < 0) return false;
      } catch (const Error&) {
        continue;  // Words of this kind cannot take the route, so they reach nothing.
      }
    }
    return false;
  }

  const Partition& partition_;
  const Actors& actors_;
  std::map<ChannelId, const Channel*> channels_;
  std::vector<Actor> mentioned_;
};

}  // namespace

std::string explain_wait(const Partition& partition, const Actors& actors,
                         const ChannelId& channel) {
  Explainer explainer(partition, actors);
  explainer.mention(channel);
  return explainer.explain();
}

std::string explain_all_waits(const Partition& partition, const Actors& actors) {
  Explainer explainer(partition, actors);
  explainer.mention_all();
  const std::string clauses = explainer.explain();
  return clauses.empty() ? clauses : "; " + clauses;
}

}  // namespace npuforge::xdna
