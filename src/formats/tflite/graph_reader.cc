#include "formats/tflite/graph_reader.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tflite/litert_arithmetic.h"
#include "formats/tflite/operator_names.h"
#include "formats/tflite/operator_readers.h"
#include "ir/shape_inference.h"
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
  ir::Tensor tensor{.name = tensor_name(stored_, index), .shape = stored_.shape(index)};
  base::within(fmt::format("tensor '{}'", tensor.name), [&] {
    stored_.read_contents(index, tensor);
    tensor.quantization = tidied(std::move(tensor.quantization), tensor.shape.size());
    ir::verify(tensor);
  });
  const auto id = static_cast<ir::TensorId>(graph_.tensors.size());
  graph_.tensors.push_back(std::move(tensor));
  indices_.push_back(index);
  return ids_[index] = id;
}

std::vector<ir::TensorId> GraphReader::tensors(std::span<const int32_t> indices) {
  std::vector<ir::TensorId> ids(indices.size());
  std::ranges::transform(indices, ids.begin(), [this](int32_t index) { return tensor(index); });
  return ids;
}

std::vector<ir::TensorId> GraphReader::operands(std::span<const int32_t> indices) {
  // An empty list, such as a scalar's shape, counts as left out, since a Graph has no empty
  // tensors.
  const auto is_absent = [&](int32_t index) {
    return index == -1 || (indices.size() > 1 && stored_.shape(index) == ir::Shape{0});
  };
  while (!indices.empty() && is_absent(indices.back())) indices = indices.first(indices.size() - 1);
  return tensors(indices);
}

ir::Operator GraphReader::read(const StoredOperator& stored) {
  const OperatorReader reader = find_reader(stored.type);
  if (!reader) base::reject("this operator is not supported");
  ir::Operator op{.name = layer_name(stored, stored_),
                  .inputs = operands(stored.inputs),
                  .outputs = tensors(stored.outputs)};
  if (op.inputs.empty() || op.outputs.empty()) base::reject("it lacks an input or an output");
  OperatorSource source{stored.options, graph_.tensors, op};
  op.operation = reader(source);

  // As in LiteRT, the stored shape of an output is only a hint.
  const ir::Node node(graph_.tensors, op);
  ir::Tensor output = node.output();
  output.shape = ir::infer_shape(node);
  ir::verify(output);
  graph_.tensors[op.outputs[0]] = std::move(output);

  ir::verify_types(node);
  op.operation = with_litert_arithmetic(node, source.activation);
  ir::verify(node);
  return op;
}

}  // namespace npuforge::tflite
