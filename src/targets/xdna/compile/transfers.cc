#include "targets/xdna/compile/transfers.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "targets/xdna/hw/registers.h"

namespace npuforge::xdna {
namespace {

constexpr size_t kMaxTasks = 1 << 14;
constexpr size_t kShimDimensions = 3;
/// As in AMD's sequences.
constexpr int kBurst = 2;

/// The largest divisor of `count` that a dimension can wrap at.
int64_t largest_wrap(int64_t count, int64_t limit) {
  int64_t wrap = std::min(count, limit);
  while (count % wrap != 0) --wrap;
  return wrap;
}

/// One descriptor for all of `walk`, if the shim has one.
std::optional<Descriptor> descriptor_for(const Walk& walk) {
  const Descriptor& limits = descriptor_limits(TileKind::kShim);
  Descriptor descriptor{
      .address = walk.offset, .length = walk.length(), .valid = 1, .burst = kBurst};
  if (descriptor.length > limits.length) return std::nullopt;
  std::vector<Loop> loops = walk.loops;
  for (size_t dimension = 0; !loops.empty(); ++dimension) {
    Loop& loop = loops.back();
    if (loop.stride < 1 || loop.stride > limits.step[dimension]) return std::nullopt;
    descriptor.step[dimension] = loop.stride;
    // The length ends the outermost loop. An inner one that is too long takes several dimensions.
    if (loops.size() == 1) break;
    if (dimension + 1 == kShimDimensions) return std::nullopt;
    const int64_t wrap = largest_wrap(loop.count, limits.wrap[dimension]);
    descriptor.wrap[dimension] = wrap;
    loop = {loop.count / wrap, loop.stride * wrap};
    if (loop.count == 1) loops.pop_back();
  }
  return descriptor;
}

void append_tasks(int buffer, const Walk& walk, std::vector<HostTask>& tasks) {
  if (tasks.size() >= kMaxTasks)
    base::reject("its slices need more than {} DMA tasks; take them in a regular, rising order",
                 kMaxTasks);
  if (const std::optional<Descriptor> whole = descriptor_for(walk)) {
    tasks.push_back({buffer, *whole});
    return;
  }
  const Descriptor& limits = descriptor_limits(TileKind::kShim);
  const auto [count, stride] = walk.loops.front();
  std::optional<Descriptor> pass = descriptor_for(walk.pass(0));
  if (!pass || stride < 0 || stride > limits.iteration_step) {
    for (int64_t index = 0; index < count; ++index) append_tasks(buffer, walk.pass(index), tasks);
    return;
  }
  // The queue repeats the descriptor, and its iteration moves it along.
  const int64_t most = stride == 0 ? field::kRepeats.highest() : limits.iteration_wrap;
  for (int64_t done = 0; done < count; done += most) {
    const int64_t repeats = std::min(most, count - done);
    pass->address = walk.offset + done * stride;
    pass->iteration_step = std::max<int64_t>(stride, 1);
    pass->iteration_wrap = stride == 0 ? 1 : repeats;
    tasks.push_back({buffer, *pass, repeats});
  }
}

struct Channel {
  Direction direction;
  int number;
  int64_t words_per_turn;
  std::vector<HostTask> tasks;

  /// The tasks whose end the sequence awaits: to reuse their descriptor, or to end the call.
  bool is_awaited(size_t task) const {
    return task + kQueueDepth < tasks.size() ||
           (direction == Direction::kS2mm && task + 1 == tasks.size());
  }
  Command wait() const { return {WaitForToken{{0, kShimRow}, direction, number}}; }
};

std::vector<Channel> channels_of(const Graph& graph, const Layout& layout) {
  std::vector<Channel> channels;
  const auto add = [&](Direction direction, int number, const HostStream& pieces) {
    channels.push_back(
        {direction, number, pieces[0].walk.length(),
         base::within(graph.buffers()[pieces[0].buffer].name, [&] { return tasks_of(pieces); })});
  };
  for (const RoutedLink& link : layout.links) {
    if (!link.route) continue;
    if (link.source.is_host())
      add(Direction::kMm2s, link.route->source_channel, graph.reads()[link.source.port]);
    for (size_t index = 0; index < link.sinks.size(); ++index)
      if (const End sink = link.sinks[index]; sink.is_host())
        add(Direction::kS2mm, link.route->sink_channels[index], graph.writes()[sink.port].pieces);
  }
  std::ranges::sort(channels, {}, [](const Channel& channel) {
    return std::tie(channel.direction, channel.number);
  });
  return channels;
}

/// Each task as its channel and its index there. Those that fit the queues come first. A later one
/// has to wait for the end of an earlier one, which is sure to come if all tasks of earlier turns
/// have been started, and for an output the inputs of its own turn as well.
std::vector<std::pair<size_t, size_t>> starting_order(const std::vector<Channel>& channels) {
  std::vector<std::tuple<int64_t, size_t, size_t>> keyed;
  for (size_t index = 0; index < channels.size(); ++index) {
    const Channel& channel = channels[index];
    int64_t words = 0;
    for (size_t task = 0; task < channel.tasks.size(); words += channel.tasks[task++].words()) {
      const int64_t time =
          2 * (words / channel.words_per_turn) + (channel.direction == Direction::kS2mm);
      keyed.emplace_back(task < kQueueDepth ? -1 : time, index, task);
    }
  }
  std::ranges::sort(keyed);
  std::vector<std::pair<size_t, size_t>> order;
  order.reserve(keyed.size());
  for (const auto& [time, channel, task] : keyed) order.emplace_back(channel, task);
  return order;
}

}  // namespace

std::vector<HostTask> tasks_of(const HostStream& pieces) {
  std::vector<HostTask> tasks;
  std::vector<Walk> walks;
  for (size_t index = 0; index < pieces.size(); ++index) {
    walks.push_back(pieces[index].walk);
    const int buffer = pieces[index].buffer;
    if (index + 1 < pieces.size() && pieces[index + 1].buffer == buffer) continue;
    for (const Walk& walk : rolled(walks)) append_tasks(buffer, walk, tasks);
    walks.clear();
  }
  return tasks;
}

CommandList sequence_of(const Graph& graph, const Layout& layout) {
  CommandList commands;
  for (const int index : graph.order()) {
    const Node& node = graph.nodes()[index];
    for (size_t parameter = 0; parameter < node.parameters.size(); ++parameter)
      commands.push_back({Write{{layout.tiles.at(index), parameter_offset(node, parameter)},
                                static_cast<uint32_t>(node.kernel.buffers.size() + parameter)}});
  }

  const std::vector<int> arguments = graph.arguments();
  const std::vector<Channel> channels = channels_of(graph, layout);
  for (const auto& [index, number] : starting_order(channels)) {
    const Channel& channel = channels[index];
    const HostTask& task = channel.tasks[number];
    if (number >= kQueueDepth) commands.push_back(channel.wait());
    // The shim has a descriptor for each place in each of its queues.
    const auto descriptor = static_cast<int>(index * kQueueDepth + number % kQueueDepth);
    commands.push_back({WriteHostDescriptor{
        .descriptor = descriptor,
        .argument = static_cast<int>(std::ranges::find(arguments, task.buffer) - arguments.begin()),
        .words = pack(TileKind::kShim, task.descriptor)}});
    commands.push_back({Write{
        {{0, kShimRow}, kShimLayout.channels(channel.direction).at(channel.number) + kQueueOffset},
        field::first_descriptor(TileKind::kShim).put(descriptor) |
            field::kRepeats.put(task.repeats) |
            field::kIssueToken.put(channel.is_awaited(number))}});
  }
  for (const Channel& channel : channels)
    if (channel.direction == Direction::kS2mm) commands.push_back(channel.wait());
  return commands;
}

}  // namespace npuforge::xdna
