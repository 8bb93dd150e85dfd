#include "targets/xdna/compile/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::xdna {
namespace {

/// A core's stack lies at the start of its memory.
constexpr uint32_t kStackBytes = 1024;
/// The size of a core's vectors.
constexpr int64_t kAlignment = 64;
constexpr size_t kDoubleBuffered = 2;

using Placement = std::map<int, Tile>;

/// The first `count` of them.
std::string listed(std::span<const std::string> names, size_t count) {
  return fmt::format("{}", fmt::join(names.first(count), ", "));
}

std::vector<Placement> placements_of(const Graph& graph) {
  Placement fixed;
  std::vector<int> kernels;
  std::vector<std::string> names;
  std::map<int, std::string> pinned;
  for (const int index : graph.order()) {
    const Node& node = graph.nodes()[index];
    fixed[index] = {0, kMemoryRow};
    if (!node.is_kernel()) continue;
    kernels.push_back(index);
    names.push_back(node.name);
    if (node.row && !pinned.emplace(*node.row, node.name).second)
      base::reject("{} and {} are both pinned to row {}", pinned[*node.row], node.name, *node.row);
  }
  if (std::ssize(kernels) > kComputeRows) {
    base::reject(
        "it calls {} kernels, the first being {}, but a column has {} cores; make each kernel "
        "once, outside the loop, or merge some",
        kernels.size(), listed(names, kComputeRows + 1), kComputeRows);
  }

  std::vector<Placement> placements;
  std::vector<int> rows(kComputeRows);
  std::iota(rows.begin(), rows.end(), kFirstComputeRow);
  do {
    Placement placement = fixed;
    bool keeps_pins = true;
    for (size_t index = 0; index < kernels.size(); ++index) {
      placement[kernels[index]].row = rows[index];
      keeps_pins &= graph.nodes()[kernels[index]].row.value_or(rows[index]) == rows[index];
    }
    if (keeps_pins && (placements.empty() || placements.back() != placement))
      placements.push_back(placement);
  } while (std::ranges::next_permutation(rows).found);
  return placements;
}

/// Works out one placement. Each step throws what the column lacks for it.
class Planner {
 public:
  Planner(const Graph& graph, const std::vector<Link>& links, const Placement& placement)
      : graph_(graph), layout_{.tiles = placement} {
    for (const Link& link : links) layout_.links.push_back({link});
  }

  /// How many steps have succeeded, and how many links need no DMA.
  std::pair<int, int64_t> promise() const {
    return {steps_, std::ranges::count_if(layout_.links,
                                          [&](const Link& link) { return is_shared(link); })};
  }

  Layout plan() {
    // The shim is last: buffers that are made anew in each turn crowd it too, but they are the
    // cause.
    for (int row = kMemoryRow; row < kRows; ++row) check_channels({0, row});
    check_channels({0, kShimRow});
    ++steps_;
    route();
    ++steps_;
    make_fifos();
    for (int row = kMemoryRow; row < kRows; ++row) allocate({0, row});
    return layout_;
  }

 private:
  bool is_shared(const Link& link) const {
    const Tile from = layout_.tile_of(link.source);
    const Tile to = layout_.tile_of(link.sinks[0]);
    return link.sinks.size() == 1 && from.kind() == TileKind::kCompute &&
           to.kind() == TileKind::kCompute && std::abs(from.row - to.row) == 1;
  }

  void check_channels(Tile tile) const {
    std::vector<std::string> sent, received;
    for (const Link& link : layout_.links) {
      if (is_shared(link)) continue;
      if (layout_.tile_of(link.source) == tile) sent.push_back(graph_.source_name(link.source));
      for (const End sink : link.sinks)
        if (layout_.tile_of(sink) == tile) received.push_back(graph_.sink_name(sink));
    }
    for (const Direction direction : {Direction::kMm2s, Direction::kS2mm}) {
      const std::vector<std::string>& streams = direction == Direction::kMm2s ? sent : received;
      const int channels = layout_of(tile.kind()).channels(direction).count;
      if (std::ssize(streams) > channels)
        base::reject(
            "it cannot be routed: the {} {} has {} {} channels, but {} streams {} it ({}); {}",
            name_of(tile.kind()), to_string(tile), channels, name_of(direction), streams.size(),
            direction == Direction::kMm2s ? "start in" : "end in", listed(streams, channels + 1),
            tile.kind() == TileKind::kMemory
                ? "use fewer buffers there, and make each once, outside the loop"
                : "carry several arrays in one, and split or join it in the memory tile");
    }
  }

  void route() {
    Router router;
    // These have the least choice of channels.
    std::stable_partition(layout_.links.begin(), layout_.links.end(), [&](const Link& link) {
      return std::ranges::any_of(link.sinks, [&](End sink) {
        return layout_.tile_of(sink) == layout_.tile_of(link.source);
      });
    });
    for (RoutedLink& link : layout_.links) {
      if (is_shared(link)) continue;
      std::vector<Tile> sinks;
      for (const End sink : link.sinks) sinks.push_back(layout_.tile_of(sink));
      link.route = router.connect(layout_.tile_of(link.source), sinks);
      if (!link.route)
        base::reject(
            "it cannot be routed: no wire is left from {} to {}, as only {} lead north from a tile "
            "and {} south; carry several arrays in one",
            graph_.source_name(link.source), graph_.sink_name(link.sinks.back()),
            port_count(TileKind::kCompute, Side::kMaster, PortKind::kNorth),
            port_count(TileKind::kCompute, Side::kMaster, PortKind::kSouth));
    }
  }

  int add_fifo(Tile tile, const ArraySpec& spec, bool is_read = true) {
    layout_.fifos.push_back({tile, spec.bytes(), is_read});
    layout_.fifos.back().offsets.resize(is_read ? kDoubleBuffered : 1);
    return static_cast<int>(layout_.fifos.size()) - 1;
  }

  const RoutedLink* link_from(End source) const {
    const auto link = std::ranges::find(layout_.links, source, &Link::source);
    return link == layout_.links.end() ? nullptr : &*link;
  }

  void make_kernel_fifos(int index) {
    const Node& node = graph_.nodes()[index];
    const Tile tile = layout_.tiles[index];
    for (int port = 0; port < std::ssize(node.inputs); ++port)
      if (node.sources[port].is_host() || link_from(node.sources[port])->route)
        layout_.input_fifos[{index, port}] = {add_fifo(tile, node.inputs[port])};
    for (int port = 0; port < std::ssize(node.outputs); ++port)
      if (const RoutedLink* link = link_from({index, port}); !link || link->route)
        layout_.output_fifos[{index, port}] = {add_fifo(tile, node.outputs[port], link != nullptr)};
  }

  void make_memory_fifos(int index) {
    const Node& node = graph_.nodes()[index];
    const bool joins = node.kind == Node::Kind::kConcat;
    const std::vector<ArraySpec>& parts = joins ? node.inputs : node.outputs;
    for (int part = 0; part < std::ssize(parts); ++part) {
      const End output{index, joins ? 0 : part};
      const int fifo = add_fifo({0, kMemoryRow}, parts[part], link_from(output) != nullptr);
      layout_.input_fifos[{index, joins ? part : 0}].push_back(fifo);
      layout_.output_fifos[output].push_back(fifo);
    }
  }

  void make_fifos() {
    for (const int index : graph_.order())
      graph_.nodes()[index].is_kernel() ? make_kernel_fifos(index) : make_memory_fifos(index);
    for (const RoutedLink& link : layout_.links) {
      if (link.route) continue;
      const Tile from = layout_.tile_of(link.source);
      const Tile to = layout_.tile_of(link.sinks[0]);
      const Tile emptier = bytes_needed(to) < bytes_needed(from) ? to : from;
      layout_.output_fifos[link.source] = layout_.input_fifos[link.sinks[0]] = {
          add_fifo(emptier, graph_.nodes()[link.source.node].outputs[link.source.port])};
    }
  }

  /// The stack and the parameters come before the buffers.
  int64_t first_buffer(Tile tile) const {
    for (const auto& [index, place] : layout_.tiles)
      if (const Node& node = graph_.nodes()[index]; place == tile && node.is_kernel())
        return base::round_up<int64_t>(parameter_offset(node, node.parameters.size()), kAlignment);
    return 0;
  }

  int64_t bytes_needed(Tile tile) const {
    int64_t bytes = first_buffer(tile);
    for (const Fifo& fifo : layout_.fifos)
      if (fifo.tile == tile)
        bytes += std::ssize(fifo.offsets) * base::round_up(fifo.bytes, kAlignment);
    return bytes;
  }

  std::string nodes_in(Tile tile) const {
    std::vector<std::string> names;
    for (const auto& [index, place] : layout_.tiles)
      if (place == tile) names.push_back(graph_.nodes()[index].name);
    return listed(names, names.size());
  }

  void allocate(Tile tile) {
    const TileLayout& resources = layout_of(tile.kind());
    std::vector<Fifo*> fifos;
    for (Fifo& fifo : layout_.fifos)
      if (fifo.tile == tile) fifos.push_back(&fifo);

    std::vector<Fifo*> largest_first = fifos;
    std::ranges::stable_sort(largest_first, std::greater(), &Fifo::bytes);
    for (Fifo* fifo : largest_first)
      if (bytes_needed(tile) > resources.memory_bytes) fifo->offsets.resize(1);
    if (bytes_needed(tile) > resources.memory_bytes)
      base::reject(
          "the buffers of {} need {} bytes, but the {} has {}; loop over smaller pieces of the "
          "arrays",
          nodes_in(tile), bytes_needed(tile), name_of(tile.kind()), resources.memory_bytes);

    int64_t offset = first_buffer(tile);
    int locks = 0;
    for (Fifo* fifo : fifos) {
      for (uint32_t& buffer : fifo->offsets) {
        buffer = static_cast<uint32_t>(offset);
        offset += base::round_up(fifo->bytes, kAlignment);
      }
      if (!fifo->is_read) continue;
      fifo->free_lock = locks++;
      fifo->full_lock = locks++;
    }
    if (locks > resources.locks.count)
      base::reject("the buffers of {} need {} locks, but the {} has {}; use fewer ports",
                   nodes_in(tile), locks, name_of(tile.kind()), resources.locks.count);
  }

  const Graph& graph_;
  Layout layout_;
  int steps_ = 0;
};

std::pair<int64_t, size_t> cost_of(const Layout& layout) {
  size_t hops = 0;
  for (const RoutedLink& link : layout.links) hops += link.route ? link.route->hops.size() : 0;
  const auto is_single = [](const Fifo& fifo) { return fifo.offsets.size() < kDoubleBuffered; };
  return {std::ranges::count_if(layout.fifos, is_single), hops};
}

}  // namespace

uint32_t parameter_offset(const Node& node, size_t parameter) {
  return kStackBytes + static_cast<uint32_t>(node.kernel.buffers.size() + parameter) * kWordBytes;
}

Layout lay_out(const Graph& graph) {
  const std::vector<Placement> placements = placements_of(graph);
  const std::vector<Link> links = links_of(graph);
  std::optional<Layout> best;
  std::pair<int, int64_t> most_promise{-1, 0};
  std::string lack;
  for (const Placement& placement : placements) {
    Planner planner(graph, links, placement);
    try {
      Layout layout = planner.plan();
      if (!best || cost_of(layout) < cost_of(*best)) best = std::move(layout);
    } catch (const Error& error) {
      if (planner.promise() <= most_promise) continue;
      most_promise = planner.promise();
      lack = error.what();
    }
  }
  if (!best) base::reject("{}", lack);
  return *best;
}

}  // namespace npuforge::xdna
