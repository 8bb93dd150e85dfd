#include "targets/xdna/compile/configure.h"

#include <algorithm>

#include "base/error.h"
#include "targets/xdna/hw/registers.h"

namespace npuforge::xdna {
namespace {

class Configurer {
 public:
  explicit Configurer(const Layout& layout) : layout_(layout) {}

  Configuration run() {
    for (const Fifo& fifo : layout_.fifos) {
      if (!fifo.is_read) continue;
      const Bank& locks = layout_of(fifo.tile.kind()).locks;
      write(fifo.tile, locks.at(fifo.free_lock), field::kLockValue.put(std::ssize(fifo.offsets)));
      write(fifo.tile, locks.at(fifo.full_lock), 0);
    }
    for (const RoutedLink& link : layout_.links) {
      if (!link.route) continue;
      start_channel(link.source, Direction::kMm2s, link.route->source_channel);
      for (size_t index = 0; index < link.sinks.size(); ++index)
        start_channel(link.sinks[index], Direction::kS2mm, link.route->sink_channels[index]);
      for (const Hop& hop : link.route->hops) connect(hop);
    }
    const uint32_t enable = field::kCoreEnable.put(1);
    for (const auto& [node, tile] : layout_.tiles)
      if (tile.kind() == TileKind::kCompute)
        commands_.push_back({MaskedWrite{{tile, kCoreControlOffset}, enable, enable}});
    return std::move(commands_);
  }

 private:
  void write(Tile tile, uint32_t offset, uint32_t value) {
    commands_.push_back({Write{{tile, offset}, value}});
  }

  void connect(const Hop& hop) {
    const TileLayout& resources = layout_of(hop.tile.kind());
    const uint32_t enable = field::kPortEnable.put(1);
    write(hop.tile, resources.masters.at(hop.master), enable | field::kMasterSlave.put(hop.slave));
    write(hop.tile, resources.slaves.at(hop.slave), enable);
  }

  /// A descriptor for each buffer, in the order in which the stream passes them.
  std::vector<Descriptor> ring_of(const std::vector<int>& fifos, Direction direction) const {
    size_t depth = 1;
    for (const int index : fifos) depth = std::max(depth, layout_.fifos[index].offsets.size());
    std::vector<Descriptor> ring;
    for (size_t turn = 0; turn < depth; ++turn) {
      for (const int index : fifos) {
        const Fifo& fifo = layout_.fifos[index];
        const TileLayout& resources = layout_of(fifo.tile.kind());
        Descriptor& descriptor = ring.emplace_back();
        descriptor.address =
            (resources.dma_memory_base + fifo.offsets[turn % fifo.offsets.size()]) / kWordBytes;
        descriptor.length = fifo.bytes / kWordBytes;
        descriptor.valid = descriptor.use_next = 1;
        if (!fifo.is_read) continue;
        const bool fills = direction == Direction::kS2mm;
        descriptor.acquire_enable = 1;
        descriptor.acquire_id = resources.dma_lock_base + (fills ? fifo.free_lock : fifo.full_lock);
        descriptor.acquire_value = -1;
        descriptor.release_id = resources.dma_lock_base + (fills ? fifo.full_lock : fifo.free_lock);
        descriptor.release_value = 1;
      }
    }
    return ring;
  }

  void start_channel(End end, Direction direction, int channel) {
    const Tile tile = layout_.tile_of(end);
    if (end.is_host()) {
      const Multiplexer select = shim_multiplexer(direction, channel);
      commands_.push_back({MaskedWrite{{tile, select.offset}, select.value, select.mask}});
      return;
    }
    const TileLayout& resources = layout_of(tile.kind());
    std::vector<Descriptor> ring = ring_of(
        (direction == Direction::kS2mm ? layout_.input_fifos : layout_.output_fifos).at(end),
        direction);
    const int count = static_cast<int>(ring.size());
    const DescriptorRange range = descriptors_of_channel(tile.kind(), channel);
    int& used = descriptors_used_[{tile, range.first}];
    if (used + count > range.count)
      base::reject("the {} runs out of buffer descriptors; split or join fewer parts",
                   name_of(tile.kind()));
    const int first = range.first + used;
    used += count;

    for (int index = 0; index < count; ++index) {
      ring[index].next = first + (index + 1) % count;
      const DescriptorWords words = pack(tile.kind(), ring[index]);
      commands_.push_back(
          {BlockWrite{{tile, resources.descriptors.at(first + index)},
                      {words.begin(), words.begin() + resources.descriptor_words}}});
    }
    write(tile, resources.channels(direction).at(channel) + kQueueOffset,
          field::first_descriptor(tile.kind()).put(first));
  }

  const Layout& layout_;
  Configuration commands_;
  std::map<std::pair<Tile, int>, int> descriptors_used_;  ///< by the start of their range
};

Window window_onto(Tile tile, Tile core) {
  if (tile == core) return Window::kOwn;
  return tile.row > core.row ? Window::kNorth : Window::kSouth;
}

BoundCore core_of(const Node& node, int index, const Layout& layout) {
  const Tile tile = layout.tiles.at(index);
  BoundCore core{tile.column, tile.row};
  CallStep call{node.bound_as};
  std::vector<CoreStep> releases;
  const auto add_buffer = [&](const std::vector<int>& fifos, bool is_input) {
    const Fifo& fifo = layout.fifos[fifos.front()];
    const Window window = window_onto(fifo.tile, tile);
    BufferRing& ring = call.buffers.emplace_back();
    ring.bytes = static_cast<uint32_t>(fifo.bytes);
    for (const uint32_t offset : fifo.offsets)
      ring.addresses.push_back(core_address(window, offset));
    if (!fifo.is_read) return;
    core.loop.emplace_back(
        AcquireStep{core_lock(window, is_input ? fifo.full_lock : fifo.free_lock)});
    releases.emplace_back(
        ReleaseStep{core_lock(window, is_input ? fifo.free_lock : fifo.full_lock)});
  };
  for (int port = 0; port < std::ssize(node.inputs); ++port)
    add_buffer(layout.input_fifos.at({index, port}), true);
  for (int port = 0; port < std::ssize(node.outputs); ++port)
    add_buffer(layout.output_fifos.at({index, port}), false);
  for (size_t parameter = 0; parameter < node.parameters.size(); ++parameter) {
    const std::string& name = node.kernel.parameters[parameter].name;
    core.loop.emplace_back(
        LoadStep{name, core_address(Window::kOwn, parameter_offset(node, parameter))});
    call.arguments.emplace_back(name);
  }
  core.loop.emplace_back(std::move(call));
  core.loop.insert(core.loop.end(), releases.begin(), releases.end());
  return core;
}

}  // namespace

Configuration configuration_of(const Layout& layout) { return Configurer(layout).run(); }

CoreBinding binding_of(const Graph& graph, const Layout& layout) {
  CoreBinding binding;
  for (const int index : graph.arguments()) {
    const HostBuffer& buffer = graph.buffers()[index];
    std::vector<int32_t> shape(buffer.spec.shape.begin(), buffer.spec.shape.end());
    if (shape.empty()) shape = {1};
    binding.arguments.push_back({buffer.name, buffer.is_written, buffer.spec.type, shape});
  }
  for (const int index : graph.order())
    if (const Node& node = graph.nodes()[index]; node.is_kernel())
      binding.cores.push_back(core_of(node, index, layout));
  return binding;
}

}  // namespace npuforge::xdna
