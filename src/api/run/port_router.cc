#include "api/run/port_router.h"

#include <algorithm>
#include <map>

namespace npuforge::api {
namespace {

using runtime::Program;

constexpr size_t kNever = SIZE_MAX;

/// When host operators touch a tensor, counted in steps.
struct Use {
  size_t first_read = kNever;
  size_t first_write = kNever;
  std::optional<size_t> last;
};

/// Nothing unless the steps run once each and in order, since only then do their numbers say when.
std::optional<std::vector<Use>> find_uses(const Program& program) {
  std::vector<Use> uses(program.tensors.size());
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const auto& work = program.steps[index].work;
    if (std::holds_alternative<runtime::DeviceJob>(work)) continue;
    const auto* op = std::get_if<ir::Operator>(&work);
    if (!op || std::holds_alternative<ir::Jump>(op->operation)) return std::nullopt;
    for (const ir::TensorId id : op->inputs)
      uses[id] = {std::min(uses[id].first_read, index), uses[id].first_write, index};
    for (const ir::TensorId id : op->outputs)
      uses[id] = {uses[id].first_read, std::min(uses[id].first_write, index), index};
  }
  return uses;
}

/// A buffer and an offset in it.
using Place = std::pair<runtime::BufferId, uint64_t>;

struct Extent {
  Place begin;
  Place end;
};

/// Of a tensor that has a location.
Extent extent_of(const Program& program, ir::TensorId id) {
  const auto [buffer, offset] = program.locations[id].value();
  return {{buffer, offset}, {buffer, offset + program.tensors[id].bytes()}};
}

/// The indices of the ports that share no byte with another, by where they end.
std::map<Place, size_t> find_lone_ports(const Program& program,
                                        std::span<const ir::TensorId> ports) {
  std::vector<std::pair<Extent, size_t>> placed;
  for (size_t index = 0; index < ports.size(); ++index) {
    if (program.locations[ports[index]])
      placed.emplace_back(extent_of(program, ports[index]), index);
  }
  std::ranges::sort(placed, {}, [](const auto& port) { return port.first.begin; });
  std::map<Place, size_t> lone;
  Place reached;
  for (size_t i = 0; i < placed.size(); ++i) {
    const auto& [extent, index] = placed[i];
    if (reached <= extent.begin &&
        (i + 1 == placed.size() || extent.end <= placed[i + 1].first.begin))
      lone.emplace(extent.end, index);
    reached = std::max(reached, extent.end);
  }
  return lone;
}

/// The tensors that operators touch in a port's bytes.
struct Tenants {
  /// They would move with it: itself or, if it fills a buffer, all that lie there.
  std::vector<ir::TensorId> parts;
  std::optional<size_t> last_other_use;
};

/// For each port. One that shares bytes with another has none.
std::vector<Tenants> find_tenants(const Program& program, std::span<const Use> uses,
                                  std::span<const ir::TensorId> ports) {
  std::vector<Tenants> tenants(ports.size());
  std::map<Place, size_t> open = find_lone_ports(program, ports);
  for (const auto& [end, index] : open) {
    if (uses[ports[index]].last) tenants[index].parts.push_back(ports[index]);
  }
  // From the latest use back, so that the first stranger in a port's bytes settles that port.
  std::vector<ir::TensorId> touched;
  for (ir::TensorId id = 0; id < uses.size(); ++id) {
    if (uses[id].last && program.locations[id]) touched.push_back(id);
  }
  std::ranges::sort(touched, std::greater(), [&](ir::TensorId id) { return uses[id].last; });
  for (const ir::TensorId id : touched) {
    const Extent extent = extent_of(program, id);
    for (auto next = open.upper_bound(extent.begin);
         next != open.end() && extent_of(program, ports[next->second]).begin < extent.end;) {
      const auto port = next++;
      const size_t index = port->second;
      if (id == ports[index]) continue;
      if (program.buffers[extent.begin.first].size == program.tensors[ports[index]].bytes()) {
        tenants[index].parts.push_back(id);
      } else {
        tenants[index].last_other_use = uses[id].last;
        open.erase(port);
      }
    }
  }
  return tenants;
}

/// Whether moving the parts changes no result.
bool may_move(const Tenants& tenants, std::span<const Use> uses, bool is_input) {
  size_t start = is_input ? 0 : kNever;
  for (const ir::TensorId id : tenants.parts) {
    const Use& use = uses[id];
    // An output that is read before it is written carries a value from one run to the next.
    if (is_input ? use.first_write != kNever : use.first_read <= use.first_write) return false;
    start = std::min(start, use.first_write);
  }
  return !tenants.last_other_use || *tenants.last_other_use < start;
}

}  // namespace

PortRouter::PortRouter(const Program& program, runtime::Host& host)
    : host_(host), parts_(program.tensors.size()) {
  std::vector<ir::TensorId> ports = program.inputs;
  ports.insert(ports.end(), program.outputs.begin(), program.outputs.end());
  routable_.resize(ports.size());
  destinations_.resize(ports.size());
  const std::optional<std::vector<Use>> uses = find_uses(program);
  if (!uses) return;
  const std::vector<Tenants> tenants = find_tenants(program, *uses, ports);
  for (size_t port = 0; port < ports.size(); ++port) {
    if (!may_move(tenants[port], *uses, port < program.inputs.size())) continue;
    for (const ir::TensorId id : tenants[port].parts) {
      parts_[id] = {port, program.locations[id]->offset - program.locations[ports[port]]->offset};
      routable_[port] = true;
    }
  }
}

void PortRouter::clear() { std::ranges::fill(destinations_, nullptr); }

template <typename Pointer>
void PortRouter::redirect(std::span<const ir::TensorId> ids, std::span<const Pointer> own,
                          std::vector<Pointer>& used) const {
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::optional<Part>& part = parts_[ids[i]];
    used[i] = part && destinations_[part->port] ? destinations_[part->port] + part->offset : own[i];
  }
}

runtime::HostKernel PortRouter::prepare(const ir::Node& node) {
  runtime::HostKernel kernel = host_.prepare(node);
  const ir::Operator& op = node.op();
  const auto is_part = [&](ir::TensorId id) { return parts_[id].has_value(); };
  if (std::ranges::none_of(op.inputs, is_part) && std::ranges::none_of(op.outputs, is_part))
    return kernel;
  return [this, &op, kernel = std::move(kernel),
          inputs = std::vector<const uint8_t*>(op.inputs.size()),
          outputs = std::vector<uint8_t*>(op.outputs.size())](runtime::Operands operands) mutable {
    redirect(op.inputs, operands.inputs, inputs);
    redirect(op.outputs, operands.outputs, outputs);
    operands.inputs = inputs;
    operands.outputs = outputs;
    kernel(operands);
  };
}

}  // namespace npuforge::api
