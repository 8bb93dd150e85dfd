#include "runtime/program.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/limits.h"
#include "ir/verifier.h"

namespace npuforge::runtime {
namespace {

const Buffer& buffer_at(const Program& program, BufferId id) {
  if (id >= program.buffers.size()) base::reject("there is no buffer {}", id);
  return program.buffers[id];
}

void expect_memory(const Program& program, BufferId id, Memory memory) {
  const Buffer& buffer = buffer_at(program, id);
  if (buffer.memory != memory) base::reject("buffer '{}' is in the wrong memory", buffer.name);
}

void expect_inside(Location location, uint64_t size, uint64_t capacity) {
  if (base::fits(location.offset, size, capacity)) return;
  base::reject("{} bytes at offset {} lie outside the {} bytes of buffer {}", size, location.offset,
               capacity, location.buffer);
}

void verify_extent(const Program& program) {
  base::expect_few_entries(program.tensors.size(), program.buffers.size(), program.steps.size(),
                           program.operators.size());
  base::expect_few_ports(program.inputs.size(), program.outputs.size());
  const auto is_job = [](const Step& step) { return std::holds_alternative<DeviceJob>(step.work); };
  base::expect_at_most(std::ranges::count_if(program.steps, is_job), base::kMaxJobs, "jobs");
}

void verify_buffers(const Program& program) {
  uint64_t total = 0;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.size == 0 || buffer.contents.size() > buffer.size) {
      base::reject("buffer '{}' of {} bytes cannot hold {}", buffer.name, buffer.size,
                   buffer.contents.size());
    }
    if (!base::fits(total, buffer.size, kMaxProgramBytes)) {
      base::reject("it needs more than the limit of {} bytes of memory", kMaxProgramBytes);
    }
    total += buffer.size;
  }
}

void verify_relocation(const Program& program, const Relocation& relocation) {
  expect_inside(relocation.site, sizeof(uint32_t),
                buffer_at(program, relocation.site.buffer).contents.size());
  expect_memory(program, relocation.target.buffer, Memory::kDevice);
  expect_inside(relocation.target, 0, program.buffers[relocation.target.buffer].size);
  if (relocation.bits < 1 || relocation.low_bit + relocation.bits > 32 ||
      relocation.address_shift > 32) {
    base::reject("its field does not lie within a 32-bit word");
  }
}

/// The tensor has a value that the host can reach.
void expect_stored(const Program& program, ir::TensorId id) {
  if (id >= program.tensors.size() ||
      (!program.locations[id] && !program.tensors[id].is_constant())) {
    base::reject("tensor {} is stored nowhere", id);
  }
}

/// In the order of their places, each operand is held to the farthest end of the other side's.
void expect_outputs_apart(const Program& program, const ir::Operator& op) {
  using Place = std::pair<BufferId, uint64_t>;
  std::vector<std::tuple<Place, uint64_t, bool>> operands;
  for (const bool is_output : {false, true}) {
    for (const ir::TensorId id : is_output ? op.outputs : op.inputs) {
      if (const auto& at = program.locations[id])
        operands.emplace_back(Place{at->buffer, at->offset}, program.tensors[id].bytes(),
                              is_output);
    }
  }
  std::ranges::sort(operands);
  Place inputs_end;
  Place outputs_end;
  for (const auto& [start, bytes, is_output] : operands) {
    if (start < (is_output ? inputs_end : outputs_end))
      base::reject("its output overlaps an input");
    Place& end = is_output ? outputs_end : inputs_end;
    end = std::max(end, Place{start.first, start.second + bytes});
  }
}

void verify_work(const Program& program, const ir::Operator& op) {
  ir::verify(ir::Node(program.tensors, op));
  for (const ir::TensorId input : op.inputs) expect_stored(program, input);
  for (const ir::TensorId output : op.outputs) expect_stored(program, output);
  expect_outputs_apart(program, op);
}

void verify_work(const Program& program, const DeviceJob& job) {
  expect_memory(program, job.commands, Memory::kHost);
  std::vector<BufferId> listed = job.reads;
  listed.insert(listed.end(), job.writes.begin(), job.writes.end());
  for (const BufferId id : listed) expect_memory(program, id, Memory::kDevice);
  std::ranges::sort(listed);
  if (std::ranges::adjacent_find(listed) != listed.end()) base::reject("it lists a buffer twice");
}

void verify_image_normalization(const Program& program) {
  for (const float mean : program.image_mean) {
    if (!std::isfinite(mean)) base::reject("pixels cannot be normalised with a mean of {}", mean);
  }
  for (const float deviation : program.image_deviation) {
    if (!std::isnormal(deviation))
      base::reject("pixels cannot be normalised with a std of {}", deviation);
  }
  for (const size_t count : {program.image_mean.size(), program.image_deviation.size()}) {
    const auto has_so_many = [&](ir::TensorId id) {
      return std::ranges::count(program.tensors[id].shape, static_cast<int32_t>(count)) != 0;
    };
    if (count > 1 && std::ranges::none_of(program.inputs, has_so_many))
      base::reject("the mean or the std has {} values, but no input has so many channels", count);
  }
}

}  // namespace

void verify(const Program& program) {
  verify_extent(program);
  verify_buffers(program);
  if (program.locations.size() != program.tensors.size()) base::reject("a tensor has no location");
  for (size_t id = 0; id < program.tensors.size(); ++id) {
    const ir::Tensor& tensor = program.tensors[id];
    base::within(fmt::format("tensor '{}'", tensor.name), [&] {
      ir::verify(tensor);
      if (const auto& location = program.locations[id]) {
        if (tensor.is_constant()) base::reject("a constant cannot have a location");
        expect_inside(*location, tensor.bytes(), buffer_at(program, location->buffer).size);
      }
    });
  }
  for (const auto* ids : {&program.inputs, &program.outputs}) {
    for (const ir::TensorId id : *ids) {
      expect_stored(program, id);
      if (const auto& location = program.locations[id]) {
        expect_memory(program, location->buffer, Memory::kHost);
      } else if (ids == &program.inputs) {
        base::reject("the input '{}' is a constant", program.tensors[id].name);
      }
    }
  }
  verify_image_normalization(program);
  for (size_t index = 0; index < program.relocations.size(); ++index) {
    base::within(fmt::format("relocation {}", index),
                 [&] { verify_relocation(program, program.relocations[index]); });
  }
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const Step& step = program.steps[index];
    base::within(fmt::format("step {}", index), [&] {
      std::visit([&](const auto& work) { verify_work(program, work); }, step.work);
      for (const uint32_t source : step.sources) {
        if (source >= program.operators.size()) base::reject("there is no operator {}", source);
      }
    });
  }
  find_jumps(program);
}

std::vector<JumpStep> find_jumps(const Program& program) {
  std::map<int32_t, size_t> labels;
  std::vector<std::pair<size_t, int32_t>> wanted;
  for (size_t index = 0; index < program.steps.size(); ++index) {
    const auto* op = std::get_if<ir::Operator>(&program.steps[index].work);
    if (!op) continue;
    const ir::Node node(program.tensors, *op);
    if (const auto* jump = node.as<ir::Jump>()) wanted.emplace_back(index, jump->label);
    const auto* label = node.as<ir::Label>();
    if (label && !labels.emplace(label->number, index).second)
      base::reject("there are two labels {}", label->number);
  }
  std::vector<JumpStep> jumps;
  for (const auto& [index, number] : wanted) {
    if (!labels.contains(number)) base::reject("step {}: there is no label {}", index, number);
    jumps.push_back({index, labels[number]});
  }
  return jumps;
}

void load_buffer(const Buffer& buffer, std::span<const Relocation> relocations,
                 std::span<const uint64_t> addresses, base::ByteSpan destination) {
  std::copy_n(buffer.contents.data(), buffer.contents.size(), destination.data());
  for (const auto& [site, target, shift, low_bit, bits] : relocations) {
    const uint64_t address = addresses[target.buffer] + target.offset;
    const uint64_t value = address >> shift;
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    if (value > mask || value << shift != address) {
      base::reject("buffer '{}', offset {}: the address {:#x} does not fit its field", buffer.name,
                   site.offset, address);
    }
    // The word is read from the contents: device memory can be very slow to read.
    const auto word = base::load<uint32_t>(buffer.contents.data() + site.offset);
    base::store(&destination[site.offset],
                static_cast<uint32_t>((word & ~(mask << low_bit)) | value << low_bit));
  }
}

BufferId add_buffer(Program& program, std::string name, Memory memory, base::SharedBytes contents) {
  const size_t size = contents.size();
  program.buffers.push_back({std::move(name), memory, size, std::move(contents)});
  return program.buffers.size() - 1;
}

std::vector<std::vector<Relocation>> relocations_by_buffer(const Program& program) {
  std::vector<std::vector<Relocation>> sorted(program.buffers.size());
  for (const Relocation& relocation : program.relocations) {
    sorted[relocation.site.buffer].push_back(relocation);
  }
  return sorted;
}

}  // namespace npuforge::runtime
