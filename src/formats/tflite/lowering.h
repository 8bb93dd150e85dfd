// What a reader works with: one TFLite operator, and the means to spell it in the Graph's.
#pragma once

#include <functional>

#include "base/error.h"
#include "formats/tflite/graph_reader.h"
#include "ir/importing.h"
#include "ir/rescales.h"

namespace npuforge::tflite {

using ir::bounded;
using ir::RealRange;
using ir::RescaleOf;
using ir::rounding_twice;

/// A copy of a tensor of the graph, since adding tensors moves the others.
struct Value : ir::Tensor {
  ir::TensorId id = 0;

  int32_t rank() const { return static_cast<int32_t>(shape.size()); }
  int32_t axis(int64_t index) const { return ir::axis_of(shape, index); }
  /// The product of the dimensions from `begin` up to `end`.
  int32_t volume(int32_t begin, int32_t end) const;
  /// Whether its integers stand for real numbers.
  bool is_quantized() const;
};

/// A tensor of that type without scales, to be the `like` of a result.
ir::Tensor bare(ElementType type);

void expect_type(const ir::Tensor& tensor, ElementType type);

class Lowering {
 public:
  Lowering(GraphReader& reader, const StoredOperator& stored);

  /// All zeros if the operator has none, which is what LiteRT assumes.
  template <typename Kind>
  Kind options() const {
    const Kind* options = std::get_if<Kind>(&stored_.options);
    return options ? *options : Kind{};
  }
  template <typename Kind>
  bool has_options() const {
    return std::holds_alternative<Kind>(stored_.options);
  }
  template <typename Kind>
  Kind required_options() const {
    if (!has_options<Kind>()) base::reject("its options are missing");
    return options<Kind>();
  }

  size_t input_count() const { return stored_.inputs.size(); }
  size_t output_count() const { return stored_.outputs.size(); }
  /// An empty tensor counts as left out, since a Graph has none.
  bool has_input(size_t index) const;
  Value input(size_t index = 0);
  /// Its shape is only a hint, as in LiteRT.
  Value output(size_t index = 0);
  /// An input that is a constant list of integers, each `bounded`. Empty if it is left out.
  std::vector<int32_t> integers(size_t index);
  int32_t integer(size_t index);

  /// The result of one more operator, with the type and the quantisation of `like`.
  Value apply(ir::Operation operation, std::span<const Value> inputs, const ir::Tensor& like);
  Value apply(ir::Operation operation, std::initializer_list<Value> inputs,
              const ir::Tensor& like) {
    return apply(std::move(operation), std::span(inputs.begin(), inputs.end()), like);
  }
  /// The same, with a result like the first input.
  Value apply(ir::Operation operation, std::initializer_list<Value> inputs) {
    return apply(std::move(operation), inputs, *inputs.begin());
  }
  /// An operator that makes all outputs, in these shapes.
  void give_all(ir::Operation operation, std::span<const Value> inputs,
                std::span<const ir::Shape> shapes);
  /// Makes `result` that output.
  void give(const Value& result, size_t index = 0);

  /// `tensor` holds its value, which may be part of another constant's.
  Value constant(ir::Tensor tensor);
  Value constant(ElementType type, ir::Shape shape, std::span<const double> values);
  Value scalar(ElementType type, double value) { return constant(type, {}, {&value, 1}); }

  // Those that would change nothing add no operator.
  Value reshape(const Value& value, ir::Shape shape);
  Value transpose(const Value& value, std::vector<int32_t> permutation);
  Value slice(const Value& value, int32_t axis, int32_t start, int32_t size, int32_t step = 1);
  Value convert(const Value& value, ElementType type);

  /// Tabulates `function` of every stored value of an 8-bit or int16 tensor. Its results saturate.
  Value map(const Value& value, const ir::Tensor& like,
            const std::function<int64_t(int32_t)>& function);

  std::vector<ir::Operator> finish() &&;

 private:
  Value value_of(ir::TensorId id);
  ir::TensorId add(ir::Tensor tensor);
  ir::Operator make_operator(ir::Operation operation, std::span<const Value> inputs) const;
  base::SharedBytes fold(const ir::Node& node);
  void charge(size_t bytes) { reader_.allowance_.charge(bytes); }

  GraphReader& reader_;
  const StoredOperator& stored_;
  std::vector<ir::Tensor>& tensors_;
  std::string name_;
  std::vector<ir::Operator> operators_;
  std::vector<ir::TensorId> added_;  ///< ascending
};

}  // namespace npuforge::tflite
