#include "targets/xdna/sim/machine.h"

#include <algorithm>

#include "base/error.h"
#include "targets/xdna/sim/deadlock.h"

namespace npuforge::xdna {
namespace {

/// The array may go on for so many rounds without moving a word of the host's. A round counts once
/// more for every `kWordsPerRound` that it copies or computes.
constexpr int64_t kMaxIdleRounds = 1 << 19;
constexpr int64_t kWordsPerRound = 1024;

template <typename T>
void add_once(std::vector<T*>& list, T* item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

/// As `base::within`, but it spends nothing on the place unless there is an Error.
template <typename Body>
void at_word(std::string_view list, const Command& command, Body body) {
  try {
    body();
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("word {} of the {}: {}", command.word, list, error.what()));
  }
}

}  // namespace

Machine::Machine(const Configuration& configuration, int columns, CoreFactory make_core,
                 int64_t most_rounds)
    : partition_(columns), make_core_(std::move(make_core)), rounds_left_(most_rounds) {
  for (int index = 0; index < columns * kRows; ++index) {
    const Tile tile{index / kRows, index % kRows};
    for (int number = 0; number < layout_of(tile.kind()).s2mm.count; ++number) {
      const ChannelId sink{tile, Direction::kS2mm, number};
      const ChannelId source{tile, Direction::kMm2s, number};
      actors_.receivers.emplace(sink, Receiver{{sink, partition_, host_}});
      actors_.senders.try_emplace(source, source, partition_, host_, actors_.receivers);
    }
  }
  for (const Command& command : configuration)
    at_word("configuration", command, [&] { execute(command.operation); });
  settle();
}

void Machine::run(const CommandList& commands, std::span<const base::ByteSpan> buffers) {
  host_.buffers = buffers;
  for (const Command& command : commands) {
    at_word("sequence", command, [&] { execute(command.operation); });
    settle();
  }
  for (const Channel* channel : started_) {
    if (channel->id().tile.row == kShimRow && channel->state() != Channel::State::kIdle)
      base::fail("deadlock: the sequence has ended, but {}",
                 explain_wait(partition_, actors_, channel->id()));
  }
  host_.buffers = {};
}

void Machine::execute(const Operation& operation) {
  if (const auto* token = std::get_if<WaitForToken>(&operation)) return wait(*token);
  if (const auto* poll = std::get_if<Poll>(&operation)) return wait(*poll);
  if (const auto* opaque = std::get_if<Opaque>(&operation); opaque && !opaque->without_effect)
    base::reject("the simulator does not model the command '{}'", opaque->name);
  partition_.apply(operation, [this](Tile tile, const Location& location, uint32_t value) {
    react(tile, location, value);
  });
}

void Machine::react(Tile tile, const Location& location, uint32_t value) {
  const ChannelId id{tile, location.direction, location.index};
  switch (location.region) {
    case Region::kCoreControl:
      return control_core(tile, value);
    case Region::kChannelQueue:
      add_once(started_, &actors_.channel(id));
      if (id.direction == Direction::kMm2s) add_once(sending_, &actors_.senders.at(id));
      return actors_.channel(id).push(value);
    case Region::kChannelControl:
      actors_.channel(id).control(value);
      [[fallthrough]];  // a reset ends a packet
    case Region::kMaster:
    case Region::kSlave:
    case Region::kSlot:
    case Region::kMultiplexer:
      for (Stream* stream : sending_) stream->forget_paths();
      return;
    default:
      return;
  }
}

void Machine::control_core(Tile tile, uint32_t value) {
  if (const auto found = actors_.cores.find(tile); found != actors_.cores.end())
    std::erase(running_, found->second.get());
  if (field::kCoreReset.get(value) != 0) {
    actors_.cores.erase(tile);
  } else if (field::kCoreEnable.get(value) != 0) {
    if (!actors_.cores.contains(tile))
      actors_.cores.emplace(tile, base::within("core " + to_string(tile), [&] {
                              return make_core_({partition_, tile});
                            }));
    running_.push_back(actors_.cores.at(tile).get());
  }
}

void Machine::wait(const WaitForToken& command) {
  for (int column = 0; column < command.columns; ++column) {
    for (int row = 0; row < command.rows; ++row) {
      const Tile tile = partition_.at({command.tile.column + column, command.tile.row + row}).tile;
      const ChannelId id{tile, command.direction, command.channel};
      if (id.number < 0 || id.number >= layout_of(tile.kind()).channels(id.direction).count)
        base::reject("it waits for {}, which does not exist", to_string(id));
      if (!actors_.channel(id).take_token())
        base::fail("deadlock: it waits for a token, but {}", explain_wait(partition_, actors_, id));
    }
  }
}

void Machine::wait(const Poll& command) {
  settle();
  const uint32_t value = partition_.read(command.address) & command.mask;
  if (value != command.value)
    base::fail("deadlock: it waits for {} to hold {:#x}, but that stays {:#x}{}",
               to_string(command.address), command.value, value,
               explain_all_waits(partition_, actors_));
}

void Machine::settle() {
  for (int64_t idle_rounds = 0; idle_rounds < kMaxIdleRounds;) {
    const int64_t host_words = host_.words_moved;
    bool has_moved = false;
    for (Channel* channel : started_)
      if (channel->state() == Channel::State::kAcquiring) has_moved |= channel->try_acquire();
    int64_t words = 0;
    for (Stream* stream : sending_)
      if (stream->channel().state() == Channel::State::kMoving) words += stream->send();
    for (Core* core : running_) words += core->take_turn();

    if (!has_moved && words == 0) return;
    const int64_t rounds = 1 + words / kWordsPerRound;
    idle_rounds = host_.words_moved == host_words ? idle_rounds + rounds : 0;
    rounds_left_ -= rounds;
    if (rounds_left_ < 0) base::fail("the array has used up the rounds that it was given");
  }
  base::fail(
      "the array keeps running, but gets no transfer of the host any further; look for a core or a "
      "ring of descriptors that never waits for a lock");
}

}  // namespace npuforge::xdna
