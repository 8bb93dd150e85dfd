// A tensor while a model is being read, and the operations on one.
//
// Each function adds operators to the Graph of its operands' Builder. If all operands are constants
// it computes the result instead, which is how shape arithmetic disappears. One that would change
// nothing adds nothing.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ir/importing.h"

namespace npuforge::onnx {

class Builder;

/// Floats are float32, whatever the file declares. Unlike a tensor of a Graph it may be empty.
struct Value : ir::Tensor {
  Builder* builder = nullptr;
  /// Shared by all copies. A constant enters the Graph only when an operator reads it.
  std::shared_ptr<std::optional<ir::TensorId>> id;
  /// Of dequantised weights: the integers with their scales. Rearranging the value rearranges them,
  /// so that a layer still finds its weights' Dequantize directly before it.
  std::shared_ptr<const ir::Tensor> integers;
  /// If it is no tensor but a sequence of them. Only the readers of sequences see such a value.
  std::shared_ptr<const std::vector<Value>> members;
  bool has_four_bits = false;  ///< a constant that the file declares as int4 or uint4

  int32_t rank() const { return static_cast<int32_t>(shape.size()); }
  bool is_float() const { return type == ElementType::kFloat32; }
  bool is_empty() const;
  /// Whether its elements are known before a run.
  bool is_known() const { return is_constant() || integers || is_empty(); }
  int64_t count() const { return is_empty() ? 0 : elements(); }
  int32_t axis(int64_t index) const { return ir::axis_of(shape, index); }
  /// The product of the dimensions from `begin` up to `end`.
  int32_t volume(int32_t begin, int32_t end) const;
};

using Axes = std::vector<int32_t>;

using ir::bounded;
std::vector<int32_t> bounded(std::span<const int64_t> values);

/// `begin`, `begin` + 1, ... up to `end`.
Axes sequence(int32_t begin, int32_t end);
ir::Shape joined(ir::Shape first, const ir::Shape& second);
ir::Shape broadcast(const ir::Shape& first, const ir::Shape& second);

void expect_rank(const Value& value, int32_t least, int32_t most);
void expect_float(const Value& value);

// The elements of a known value. For any other it is an Error.
std::vector<double> reals_in(const Value& value);
std::vector<int64_t> integers_in(const Value& value);
double real_in(const Value& value);
int64_t integer_in(const Value& value);

/// The result of any operator, of the first input's type unless one is given.
Value operate(ir::Operation operation, const std::vector<Value>& inputs,
              std::optional<ElementType> type = {});
/// The same for one that only moves or picks elements, so that their scale stays.
Value rearrange(ir::Operation operation, const std::vector<Value>& inputs);

Value scalar_like(const Value& like, double number);
/// Keeps the number: floats round to the nearest integer, and integers wrap.
Value convert(const Value& value, ElementType type);
/// Dequantised weights as a constant of floats; anything else as it is.
Value computed(const Value& value);

Value reshape(const Value& value, ir::Shape shape);
/// With ones in front, up to `rank` dimensions.
Value with_rank(const Value& value, int32_t rank);
/// A list, shaped to broadcast along `axis` of `rank` dimensions.
Value along(const Value& list, int32_t axis, int32_t rank);
Value transpose(const Value& value, Axes permutation);
Value move_axis(const Value& value, int32_t from, int32_t to);
Value slice(const Value& value, int32_t axis, int32_t start, int32_t size, int32_t step = 1);
Value concatenate(std::vector<Value> parts, int32_t axis);
/// Broadcasts to exactly `shape`.
Value expand(const Value& value, const ir::Shape& shape);
Value pad(const Value& value, ir::Shape before, ir::Shape after, const Value& filler);
Value pad(const Value& value, int32_t axis, int32_t before, int32_t after, double filler);
/// ONNX's Gather.
Value gather(const Value& value, int32_t axis, const Value& indices);
/// As int32 and counted from the start. One that is outside `size` stays so, and faults when used.
Value positions(const Value& indices, int32_t size);

}  // namespace npuforge::onnx
