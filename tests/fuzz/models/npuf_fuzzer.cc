#include <xxhash.h>

#include <algorithm>

#include "fuzz/fuzzing.h"
#include "fuzz/models/exercise.h"
#include "ir/attributes.h"
#include "ir/shape_inference.h"
#include "numeric/element_type.h"
#include "runtime/npuf.h"

namespace npuforge::fuzz {
namespace {

/// With the size and the checksum of its payload.
base::SharedBytes repaired(base::ByteView file) {
  std::vector<uint8_t> bytes(file.begin(), file.end());
  if (file.size() >= sizeof(runtime::NpufHeader)) {
    auto header = base::load<runtime::NpufHeader>(file.data());
    header.payload_bytes = file.size() - sizeof header;
    header.checksum = XXH3_64bits(file.data() + sizeof header, header.payload_bytes);
    base::store(bytes.data(), header);
  }
  return base::SharedBytes(std::move(bytes));
}

template <size_t... kIndex>
ir::Operation any_operation(std::index_sequence<kIndex...> /*kinds*/, Choices& choices) {
  if (choices.one_in(2)) return ir::Elementwise{choices.one_of(ir::functions()).function};
  static const std::array all{ir::Operation(std::in_place_index<kIndex>)...};
  return choices.one_of(all);
}

void mutate(ir::Operation& operation, Choices& choices) {
  std::vector<ir::Attribute> attributes = ir::attributes_of(operation);
  if (attributes.empty() || choices.one_in(6)) {
    operation =
        any_operation(std::make_index_sequence<std::variant_size_v<ir::Operation>>(), choices);
    return;
  }
  std::vector<int64_t>& values = choices.one_of(attributes).values;
  if (values.empty() || choices.one_in(12)) values.resize(choices.below(7), 1);
  if (!values.empty()) {
    int64_t& value = choices.one_of(values);
    value = choices.one_in(6) ? std::bit_cast<int32_t>(choices.real()) : choices.integer(value);
  }
  operation = ir::make_operation(ir::name_of(operation), attributes);
}

/// Changes one operand, or all that are like it.
void mutate(std::span<ir::Tensor> tensors, std::span<const ir::TensorId> ids, Choices& choices) {
  const ir::TensorId chosen = choices.one_of(ids);
  const ir::Tensor model = tensors[chosen];
  if (!choices.one_in(3)) {
    const bool retypes = model.shape.empty() || choices.one_in(2);
    const ElementType type = choices.one_of(numeric::element_types()).type;
    const int32_t old_size = retypes ? 0 : choices.one_of(model.shape);
    const auto size = static_cast<int32_t>(choices.integer(old_size));
    for (const ir::TensorId id : choices.one_in(3) ? std::span(&chosen, 1) : ids) {
      if (retypes && tensors[id].type == model.type) tensors[id].type = type;
      if (!retypes) std::ranges::replace(tensors[id].shape, old_size, size);
    }
  } else if (choices.one_in(2)) {
    tensors[chosen].quantization = {{choices.real()}, {static_cast<int32_t>(choices.integer(0))}};
  } else if (choices.one_in(2)) {
    tensors[chosen].constant = {};
  } else {
    tensors[chosen].shape.resize(choices.below(ir::kMaxRank + 1), 1);
  }
}

/// Gives a tensor the memory that its type and shape now need.
void refit(runtime::Program& program, ir::TensorId id) {
  constexpr size_t kMostConstantBytes = 4096;
  ir::Tensor& tensor = program.tensors[id];
  const size_t size = tensor.bytes();
  std::optional<runtime::Location>& location = program.locations[id];
  if (tensor.is_constant() && size <= kMostConstantBytes) {
    std::vector<uint8_t> bytes = base::values_of<uint8_t>(tensor.constant.view());
    bytes.resize(size, bytes.back());
    tensor.constant = base::SharedBytes(std::move(bytes));
    return;
  }
  tensor.constant = {};
  if (!location) program.inputs.push_back(id);
  if (location && location->offset == 0 && program.buffers[location->buffer].size == size) return;
  location = {static_cast<runtime::BufferId>(program.buffers.size())};
  program.buffers.push_back({.size = size});
}

/// Reaches operators that no compiler makes, but that the verifier accepts.
void mutate(runtime::Program& program, Choices& choices) {
  if (program.steps.empty()) return;
  auto* op = std::get_if<ir::Operator>(&choices.one_of(program.steps).work);
  if (!op || op->outputs.empty()) return;
  std::vector<ir::TensorId> ids = op->inputs;
  ids.insert(ids.end(), op->outputs.begin(), op->outputs.end());
  if (choices.one_in(3)) {
    mutate(op->operation, choices);
  } else if (choices.one_in(8)) {
    op->inputs.resize(1 + choices.below(6), op->inputs.back());
  } else {
    mutate(program.tensors, ids, choices);
  }
  for (const ir::TensorId id : op->inputs) refit(program, id);
  for (const ir::TensorId id : ids) program.tensors[id].elements();
  program.tensors[op->outputs[0]].shape = ir::infer_shape({program.tensors, *op});
  for (const ir::TensorId id : op->outputs) refit(program, id);
}

}  // namespace

void try_input(const base::SharedBytes& input) {
  Choices choices(input.view());
  exercise(Program::parse(repaired(input.view()).view(), "program.npuf"), choices);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          uint32_t seed) {
  Choices choices(seed);
  const auto mutate_program = [&] {
    runtime::Program program = runtime::read_npuf(repaired({data, size}));
    mutate(program, choices);
    size = replace_by(runtime::write_npuf(program).view(), {data, capacity}, size);
  };
  if (!choices.one_in(3) && accepts(mutate_program)) return size;
  return mutate_words({data, capacity}, size, choices);
}

}  // namespace npuforge::fuzz
