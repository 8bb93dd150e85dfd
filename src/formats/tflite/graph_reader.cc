#include "formats/tflite/graph_reader.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tflite/operator_names.h"
#include "formats/tflite/operator_readers.h"
#include "ir/verifier.h"

namespace npuforge::tflite {
namespace {

std::string tensor_name(const StoredTensors& tensors, int32_t index) {
  const std::string_view stored = tensors.name(index);
  return stored.empty() ? fmt::format("tensor{}", index) : printable_name(stored);
}

ir::Quantization tidied(ir::Quantization quantization, size_t rank) {
  if (quantization.scales.empty()) return {};
  // Converters may write one zero point, or none, for all channels.
  if (quantization.zero_points.size() <= 1) {
    const int32_t shared = quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
    quantization.zero_points.assign(quantization.scales.size(), shared);
  }
  // Some files give a bias the axis of its weights.
  if (rank == 1) quantization.axis = 0;
  return quantization;
}

}  // namespace

std::string layer_name(const StoredOperator& op, const StoredTensors& tensors) {
  return op.outputs.empty() || op.outputs[0] == -1 ? "" : tensor_name(tensors, op.outputs[0]);
}

ir::TensorId GraphReader::tensor(int32_t index) {
  if (const auto known = ids_.find(index); known != ids_.end()) return known->second;
  ir::Tensor tensor{.name = tensor_name(stored_, index)};
  base::within(fmt::format("tensor '{}'", tensor.name), [&] {
    tensor.shape = stored_.shape(index);
    stored_.read_contents(index, tensor);
    const auto& [scales, zero_points, axis] = tensor.quantization;
    allowance_.charge(tensor.name.size() + (scales.size() + zero_points.size()) * sizeof(int64_t));
    tensor.quantization = tidied(std::move(tensor.quantization), tensor.shape.size());
    ir::verify(tensor);
  });
  const auto id = static_cast<ir::TensorId>(graph_.tensors.size());
  graph_.tensors.push_back(std::move(tensor));
  indices_[id] = index;
  return ids_[index] = id;
}

std::vector<ir::TensorId> GraphReader::tensors(std::span<const int32_t> indices) {
  std::vector<ir::TensorId> ids(indices.size());
  std::ranges::transform(indices, ids.begin(), [this](int32_t index) { return tensor(index); });
  return ids;
}

std::vector<ir::Operator> GraphReader::lower(const StoredOperator& stored) {
  const OperatorReader reader = find_reader(stored.type);
  if (!reader) base::reject("this operator is not supported");
  Lowering lowering(*this, stored);
  reader(lowering);
  return std::move(lowering).finish();
}

}  // namespace npuforge::tflite
