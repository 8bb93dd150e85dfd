#include <xxhash.h>

#include "base/error.h"
#include "ir/attributes.h"
#include "npuf_generated.h"
#include "runtime/npuf.h"

namespace npuforge::runtime {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;

/// Half of what a FlatBuffer can hold, which leaves room for the tables.
constexpr uint64_t kMaxStoredBytes = uint64_t{1} << 30;

// Each child is made in a statement of its own: the order in which arguments are evaluated differs
// between compilers, and so would the file.

stored::Location store(Location location) { return {location.buffer, location.offset}; }

auto store(Builder& builder, const base::SharedBytes& bytes) {
  return bytes.empty() ? builder.CreateVector(std::vector<uint8_t>())
                       : builder.CreateVector(bytes.data(), bytes.size());
}

auto store(Builder& builder, const ir::Tensor& tensor, const std::optional<Location>& location) {
  const auto name = builder.CreateString(tensor.name);
  const auto type = builder.CreateString(name_of(tensor.type));
  const auto shape = builder.CreateVector(tensor.shape);
  const auto scales = builder.CreateVector(tensor.quantization.scales);
  const auto zero_points = builder.CreateVector(tensor.quantization.zero_points);
  const auto constant = store(builder, tensor.constant);
  const stored::Location place = store(location.value_or(Location{}));
  return stored::CreateTensor(builder, name, type, shape, scales, zero_points,
                              tensor.quantization.axis, constant, location ? &place : nullptr);
}

auto store(Builder& builder, const Buffer& buffer) {
  const auto name = builder.CreateString(buffer.name);
  const auto contents = store(builder, buffer.contents);
  return stored::CreateBuffer(builder, name, buffer.memory == Memory::kDevice, buffer.size,
                              contents);
}

auto store(Builder& builder, const ir::Operator& op) {
  std::vector<flatbuffers::Offset<stored::Attribute>> attributes;
  for (const auto& [name, values] : ir::attributes_of(op.operation)) {
    attributes.push_back(stored::CreateAttributeDirect(builder, name.c_str(), &values));
  }
  return stored::CreateHostOperatorDirect(builder, op.name.c_str(),
                                          std::string(ir::name_of(op.operation)).c_str(),
                                          &attributes, &op.inputs, &op.outputs);
}

auto store(Builder& builder, const Step& step) {
  if (const auto* op = std::get_if<ir::Operator>(&step.work)) {
    return stored::CreateStepDirect(builder, stored::Work::HostOperator,
                                    store(builder, *op).Union(), &step.sources);
  }
  const auto& job = std::get<DeviceJob>(step.work);
  const auto work = stored::CreateDeviceJobDirect(builder, job.commands, &job.reads, &job.writes);
  return stored::CreateStepDirect(builder, stored::Work::DeviceJob, work.Union(), &step.sources);
}

auto store(Builder& builder, const SourceOperator& op) {
  return stored::CreateSourceOperatorDirect(builder, op.name.c_str(), op.type.c_str(), op.on_npu,
                                            op.reason.c_str(), op.multiply_adds, op.jobs,
                                            op.weight_bytes);
}

template <typename T>
auto store_each(Builder& builder, const std::vector<T>& items) {
  std::vector<decltype(store(builder, items[0]))> offsets;
  offsets.reserve(items.size());
  for (const T& item : items) offsets.push_back(store(builder, item));
  return offsets;
}

/// A builder that outgrows its memory holds the file twice while it moves. The room that it never
/// touches costs nothing, so this is generous. An Error if no file can hold the Program.
size_t room_for(const Program& program) {
  constexpr size_t kBytesPerTable = 512;
  uint64_t bytes = 0;
  for (const ir::Tensor& tensor : program.tensors) {
    bytes += tensor.constant.size() + tensor.name.size() +
             tensor.quantization.scales.size() * (sizeof(float) + sizeof(int32_t));
  }
  for (const Buffer& buffer : program.buffers) bytes += buffer.contents.size();
  bytes += program.relocations.size() * sizeof(stored::Relocation);
  if (bytes > kMaxStoredBytes) base::reject("a .npuf file holds at most {} bytes", kMaxStoredBytes);
  const size_t tables = 1 + program.tensors.size() + program.buffers.size() + program.steps.size() +
                        program.operators.size();
  return std::min(bytes + tables * kBytesPerTable, kMaxStoredBytes);
}

}  // namespace

base::SharedBytes write_npuf(const Program& program) {
  Builder builder(room_for(program));
  std::vector<flatbuffers::Offset<stored::Tensor>> tensors;
  for (size_t id = 0; id < program.tensors.size(); ++id) {
    tensors.push_back(store(builder, program.tensors[id], program.locations[id]));
  }
  std::vector<stored::Relocation> relocations;
  for (const auto& [site, target, shift, low_bit, bits] : program.relocations) {
    relocations.emplace_back(store(site), store(target), shift, low_bit, bits);
  }
  const auto buffers = store_each(builder, program.buffers);
  const auto steps = store_each(builder, program.steps);
  const auto operators = store_each(builder, program.operators);
  builder.Finish(stored::CreateProgramDirect(
      builder, program.target.c_str(), &tensors, &program.inputs, &program.outputs, &buffers,
      &relocations, &steps, &operators, program.raw_inputs, &program.image_mean,
      &program.image_deviation, program.channels_first, program.allows_winograd));

  // The builder writes from the back, so the header goes before the payload without a copy of it.
  const NpufHeader header{.payload_bytes = builder.GetSize(),
                          .checksum = XXH3_64bits(builder.GetBufferPointer(), builder.GetSize())};
  builder.PushBytes(base::bytes_of(std::span(&header, 1)).data(), sizeof header);
  const auto file = std::make_shared<flatbuffers::DetachedBuffer>(builder.Release());
  return {file, {file->data(), file->size()}};
}

}  // namespace npuforge::runtime
