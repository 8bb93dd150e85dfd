#include "runtime/session.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "runtime/buffer_access.h"

namespace npuforge::runtime {
namespace {

/// Smaller constants are not worth a system call.
constexpr size_t kLeastReleasedBytes = 32 << 10;

Device& required(Device* device) {
  if (!device) base::reject("the program uses an NPU, but its target has none");
  return *device;
}

/// For each buffer: it is on the device, and the same in every Session at every moment.
std::vector<bool> find_constant_buffers(const Program& program) {
  std::vector<bool> constant;
  for (const Buffer& buffer : program.buffers) constant.push_back(buffer.memory == Memory::kDevice);
  for (const Relocation& relocation : program.relocations) constant[relocation.site.buffer] = false;
  for (const auto& location : program.locations) {
    if (location) constant[location->buffer] = false;
  }
  for (const Step& step : program.steps) {
    if (const auto* job = std::get_if<DeviceJob>(&step.work)) {
      for (const BufferId id : job->writes) constant[id] = false;
    }
  }
  return constant;
}

std::vector<bool> find_common_buffers(const Program& program, const Program& other) {
  std::vector<bool> common = find_constant_buffers(program);
  const std::vector<bool> offered = find_constant_buffers(other);
  const auto identity = [](const Buffer& buffer) {
    return std::tuple(buffer.size, buffer.contents.data(), buffer.contents.size());
  };
  for (size_t id = 0; id < common.size(); ++id) {
    common[id] = common[id] && id < offered.size() && offered[id] &&
                 identity(program.buffers[id]) == identity(other.buffers[id]);
  }
  return common;
}

}  // namespace

Session::Session(const Program& program, Host& host, Device* device, const Session* sibling)
    : program_(program) {
  load_buffers(device, sibling);
  for (const Step& step : program.steps) {
    steps_.push_back(base::within(fmt::format("step {}", steps_.size()), [&] {
      const auto* op = std::get_if<ir::Operator>(&step.work);
      return op ? prepare(*op, host) : prepare(std::get<DeviceJob>(step.work), device);
    }));
  }
  for (const auto& [jump, label] : find_jumps(program)) steps_[jump].destination = label;
}

void Session::load_buffers(Device* device, const Session* sibling) {
  const std::vector<bool> borrowed = sibling ? find_common_buffers(program_, sibling->program_)
                                             : std::vector<bool>(program_.buffers.size());
  std::vector<uint64_t> addresses;
  for (const Buffer& buffer : program_.buffers) {
    Storage& storage = storage_.emplace_back();
    if (sibling && borrowed[addresses.size()]) {
      storage.device = sibling->storage_[addresses.size()].device;
    } else if (buffer.memory == Memory::kDevice) {
      storage.device = required(device).allocate(buffer.size);
    } else {
      storage.host = base::PageBuffer(buffer.size);
    }
    addresses.push_back(storage.device ? storage.device->address() : 0);
  }

  const auto relocations = relocations_by_buffer(program_);
  for (BufferId id = 0; id < storage_.size(); ++id) {
    if (program_.buffers[id].contents.empty() || borrowed[id]) continue;
    const Storage& storage = storage_[id];
    const auto load = [&](base::ByteSpan bytes) {
      load_buffer(program_.buffers[id], relocations[id], addresses, bytes);
    };
    storage.device ? with_access(*storage.device, Access::kWrite, load) : load(storage.bytes());
  }
}

Session::PreparedStep Session::prepare(const ir::Operator& op, Host& host) {
  const ir::Node node(program_.tensors, op);
  PreparedStep step;
  if (!node.is_one_of<ir::Label, ir::Jump>()) step.kernel = host.prepare(node);
  // Most kernels have packed their weights, which would otherwise be resident twice.
  for (const ir::TensorId id : op.inputs) {
    const base::SharedBytes& constant = program_.tensors[id].constant;
    if (constant.size() >= kLeastReleasedBytes) base::release_pages(constant);
  }
  const auto bind = [&](Location location, Access access) {
    const Storage& storage = storage_[location.buffer];
    DeviceBuffer* buffer = storage.device.get();
    if (buffer && std::ranges::count(step.device_operands, buffer, &Device::Binding::buffer) == 0) {
      step.device_operands.push_back({buffer, access});
    }
    return storage.bytes().data() + location.offset;
  };
  // Outputs first, so that a buffer on both sides is bound for writing.
  for (const ir::TensorId id : op.outputs) {
    step.outputs.push_back(bind(*program_.locations[id], Access::kWrite));
  }
  for (const ir::TensorId id : op.inputs) {
    const auto& location = program_.locations[id];
    step.inputs.push_back(location ? bind(*location, Access::kRead)
                                   : program_.tensors[id].constant.data());
  }
  return step;
}

Session::PreparedStep Session::prepare(const DeviceJob& job, Device* device) {
  std::vector<Device::Binding> bindings;
  bindings.reserve(job.reads.size() + job.writes.size());
  for (const BufferId id : job.reads)
    bindings.push_back({storage_[id].device.get(), Access::kRead});
  for (const BufferId id : job.writes)
    bindings.push_back({storage_[id].device.get(), Access::kWrite});
  return {.submission = required(device).prepare(storage_[job.commands].bytes(), bindings)};
}

base::ByteSpan Session::writable(ir::TensorId id) {
  const std::optional<Location>& location = program_.locations.at(id);
  const ir::Tensor& tensor = program_.tensors[id];
  if (!location || storage_[location->buffer].device) {
    base::reject("tensor '{}' is not kept in host memory", tensor.name);
  }
  return storage_[location->buffer].bytes().subspan(location->offset, tensor.bytes());
}

base::ByteView Session::value(ir::TensorId id) {
  const ir::Tensor& tensor = program_.tensors.at(id);
  return tensor.is_constant() ? tensor.constant.view() : writable(id);
}

void Session::run(bool outlast_undefined, std::span<double> step_ms) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point last = step_ms.empty() ? Clock::time_point() : Clock::now();
  std::optional<Fault> first_fault;
  int64_t iterations = 0;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const PreparedStep& step = steps_[index];
    if (!step.destination) {
      execute(step);
      if (!step_ms.empty()) {
        const Clock::time_point start = std::exchange(last, Clock::now());
        step_ms[index] += std::chrono::duration<double, std::milli>(last - start).count();
      }
      std::optional<Fault> fault = take_fault(index);
      if (fault && (!outlast_undefined || fault->cause() != Fault::Cause::kUndefinedResult))
        throw *std::move(fault);
      if (!first_fault) first_fault = std::move(fault);
    } else if (step.inputs.empty() || *step.inputs[0] == 0) {
      const auto& op = std::get<ir::Operator>(program_.steps[index].work);
      const int32_t limit = std::get<ir::Jump>(op.operation).max_iterations;
      if (*step.destination < index && ++iterations > limit) {
        throw first_fault.value_or(Fault(
            Fault::Cause::kEndlessLoop,
            fmt::format("the loop '{}' was stopped at the limit of {} iterations for one run; if "
                        "it does end, raise the limit",
                        op.name, limit)));
      }
      index = *step.destination;
    }
  }
  if (first_fault) throw *std::move(first_fault);
}

void Session::run_step(size_t index) {
  execute(steps_.at(index));
  if (std::optional<Fault> fault = take_fault(index)) throw *std::move(fault);
}

void Session::execute(const PreparedStep& step) {
  if (step.submission) step.submission->execute();
  if (!step.kernel) return;
  with_access(step.device_operands, [&] { step.kernel({step.inputs, step.outputs, &faults_}); });
}

std::optional<Fault> Session::take_fault(size_t index) {
  const char* illegal = faults_.illegal_operand;
  const char* undefined = faults_.undefined_result;
  if (!illegal && !undefined) return std::nullopt;
  faults_.illegal_operand = nullptr;
  faults_.undefined_result = nullptr;
  const auto& op = std::get<ir::Operator>(program_.steps[index].work);
  return Fault(illegal ? Fault::Cause::kIllegalOperand : Fault::Cause::kUndefinedResult,
               fmt::format("{} '{}': {}", ir::name_of(op.operation), op.name,
                           illegal ? illegal : undefined));
}

}  // namespace npuforge::runtime
