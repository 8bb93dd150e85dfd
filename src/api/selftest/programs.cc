#include "api/selftest/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "api/run/targets.h"
#include "numeric/float16.h"
#include "runtime/session.h"

namespace npuforge::selftest {

std::vector<uint8_t> stored(const Values& values, ElementType type) {
  std::vector<uint8_t> bytes(values.size() * size_of(type));
  for (size_t i = 0; i < values.size(); ++i) {
    uint8_t* to = &bytes[i * size_of(type)];
    if (type == ElementType::kFloat16) {
      base::store(to, numeric::to_float16(static_cast<float>(values[i])));
    } else {
      const auto whole = static_cast<int32_t>(values[i]);
      std::memcpy(to, &whole, size_of(type));
    }
  }
  return bytes;
}

Values noise(size_t count, int low, int high, uint32_t seed) {
  // The standard fixes what its engines give, but not what its distributions do.
  std::mt19937 engine(seed);
  Values values(count);
  for (double& value : values) value = low + static_cast<int>(engine() % (high - low + 1));
  return values;
}

ir::TensorId add_host_tensor(runtime::Program& program, ElementType type, ir::Shape shape) {
  ir::Tensor tensor{fmt::format("t{}", program.tensors.size()), type, std::move(shape)};
  if (numeric::is_8_bit(type)) tensor.quantization = {{1}, {0}};
  program.locations.emplace_back(
      runtime::Location{static_cast<runtime::BufferId>(program.buffers.size())});
  program.buffers.push_back({tensor.name, runtime::Memory::kHost, tensor.bytes()});
  program.tensors.push_back(std::move(tensor));
  return program.tensors.size() - 1;
}

Values run_program(const runtime::Program& program, const std::vector<Values>& inputs,
                   const Bench& bench) {
  runtime::verify(program);
  kernels::Workspace workspace(1);
  const std::unique_ptr<runtime::Device> device = bench.open(workspace);
  const std::unique_ptr<runtime::Host> host = api::make_host(program.target, program, workspace);
  runtime::Session session(program, *host, device.get());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ir::TensorId id = program.inputs[i];
    std::ranges::copy(stored(inputs[i], program.tensors[id].type), session.writable(id).begin());
  }
  session.run();
  Values values;
  for (const ir::TensorId id : program.outputs) {
    const ElementType type = program.tensors[id].type;
    const base::ByteView bytes = session.value(id);
    for (size_t at = 0; at < bytes.size(); at += size_of(type))
      values.push_back(numeric::load_as_double(&bytes[at], type));
  }
  return values;
}

}  // namespace npuforge::selftest
