#include "api/run/port_router.h"

#include <algorithm>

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

bool overlap(const Program& program, ir::TensorId first, ir::TensorId second) {
  const auto& a = program.locations[first];
  const auto& b = program.locations[second];
  return a && b && a->buffer == b->buffer &&
         a->offset < b->offset + program.tensors[second].bytes() &&
         b->offset < a->offset + program.tensors[first].bytes();
}

/// The tensors that move with a port: itself or, if it fills a buffer, all that lie there. Empty if
/// moving them would change a result.
std::vector<ir::TensorId> find_parts(const Program& program, std::span<const Use> uses,
                                     std::span<const ir::TensorId> ports, size_t index) {
  const ir::TensorId port = ports[index];
  const auto& location = program.locations[port];
  const auto shares_bytes = [&](ir::TensorId id) { return overlap(program, port, id); };
  if (!location || std::ranges::count_if(ports, shares_bytes) != 1) return {};

  const bool is_input = index < program.inputs.size();
  const bool fills_buffer = program.buffers[location->buffer].size == program.tensors[port].bytes();
  std::vector<ir::TensorId> parts;
  size_t start = is_input ? 0 : kNever;
  std::optional<size_t> last_other_use;
  for (ir::TensorId id = 0; id < program.tensors.size(); ++id) {
    const Use& use = uses[id];
    if (!use.last || !shares_bytes(id)) continue;
    if (id != port && !fills_buffer) {
      last_other_use = std::max(last_other_use, use.last);
      continue;
    }
    // An output that is read before it is written carries a value from one run to the next.
    if (is_input ? use.first_write != kNever : use.first_read <= use.first_write) return {};
    start = std::min(start, use.first_write);
    parts.push_back(id);
  }
  if (last_other_use && *last_other_use >= start) return {};
  return parts;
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
  for (size_t port = 0; port < ports.size(); ++port) {
    for (const ir::TensorId id : find_parts(program, *uses, ports, port)) {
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
