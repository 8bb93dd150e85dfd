// The Graph that is being made.
#pragma once

#include <string>
#include <unordered_set>

#include "base/allowance.h"
#include "formats/onnx/value.h"
#include "ir/evaluator.h"

namespace npuforge::onnx {

class Builder {
 public:
  explicit Builder(ir::Evaluator evaluator) : evaluator_(std::move(evaluator)) {}

  /// The operators from now on belong to this node of the model.
  void enter(std::string name, std::string type);
  /// Gives `value` the model's name for it, if the current node made it.
  void name(Value& value, const std::string& name);

  Value input(ir::Tensor tensor);
  void output(const Value& value, const std::string& name);

  /// `tensor` holds its value, unless it is empty.
  Value constant(ir::Tensor tensor);
  Value constant(ElementType type, ir::Shape shape, std::span<const double> values);
  Value constant(std::span<const int64_t> list);
  Value scalar(ElementType type, double value) { return constant(type, {}, {&value, 1}); }
  /// The real numbers that a constant with scales stands for. See `Value::integers`.
  Value dequantized(ir::Tensor integers);

  /// The result has the type and the quantisation of `like`.
  Value apply(ir::Operation operation, const std::vector<Value>& inputs, const ir::Tensor& like);
  /// The same stored values with this scale. They are no constant.
  Value with_scale(const Value& value, const ir::Quantization& quantization);

  /// Counts memory or time that reading takes, of which a small file could ask for any amount. An
  /// Error once it is out of all proportion to the bytes that `allow` was told of.
  void charge(uint64_t bytes) { allowance_.charge(bytes); }
  void allow(uint64_t file_bytes) { allowance_.grow_to(file_bytes); }

  ir::Graph finish() && { return std::move(graph_); }

 private:
  Value value_of(ir::Tensor tensor, std::optional<ir::TensorId> id = {});
  ir::TensorId add(ir::Tensor tensor);
  ir::TensorId place(const Value& value);
  Value emit(ir::Operation operation, const std::vector<Value>& inputs, ir::Tensor result);
  base::SharedBytes fold(const ir::Node& node);

  ir::Evaluator evaluator_;
  ir::Graph graph_;
  std::unordered_set<ir::TensorId> ports_;  ///< the inputs, and the outputs so far
  std::string node_name_;
  std::string node_type_;
  size_t first_of_node_ = 0;  ///< among the tensors
  base::Allowance allowance_ = base::Allowance::to_compute(0);
};

}  // namespace npuforge::onnx
