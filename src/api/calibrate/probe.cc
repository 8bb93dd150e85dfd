#include "api/calibrate/probe.h"

#include <algorithm>

#include "api/run/targets.h"
#include "base/error.h"
#include "compiler/compiler.h"

namespace npuforge::calibration {

Probe::Probe(const ir::Graph& graph, kernels::Workspace& workspace)
    : program_(compiler::compile(graph, "cpu", nullptr, {.keep_tensors = true})),
      host_(api::make_host("cpu", program_, workspace)),
      session_(program_, *host_, nullptr) {}

void Probe::run(const Sample& sample) {
  for (size_t i = 0; i < program_.inputs.size(); ++i)
    std::ranges::copy(sample.inputs[i], session_.writable(program_.inputs[i]).begin());
  base::within(sample.name, [&] { session_.run(); });
}

std::span<float> Probe::floats(ir::TensorId id) {
  const base::ByteSpan bytes = session_.writable(id);
  return {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)};
}

std::vector<float> Probe::real_values(ir::TensorId id) {
  const ir::Tensor& tensor = program_.tensors[id];
  std::vector<float> values(tensor.elements());
  numeric::decode_to_float32(tensor.encoding(), session_.value(id).data(), values.size(),
                             reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

}  // namespace npuforge::calibration
