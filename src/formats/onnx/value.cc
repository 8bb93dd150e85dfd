#include "formats/onnx/value.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "formats/onnx/arithmetic.h"
#include "formats/onnx/builder.h"
#include "numeric/values.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

template <typename Wide>
std::vector<Wide> elements_of(const Value& value) {
  if (!value.is_known()) {
    base::reject("'{}' must be a constant or follow from shapes, but it is known only in a run",
                 value.name);
  }
  value.builder->charge(value.count() * sizeof(Wide));
  std::vector<Wide> numbers(value.count());
  numeric::load_values(value.type, computed(value).constant.data(), numbers.size(), numbers.data());
  return numbers;
}

void expect_one_element(const Value& value) {
  if (value.count() != 1) base::reject("'{}' must be one number", value.name);
}

Value empty_like(const Value& value, ir::Shape shape) {
  return value.builder->constant({.type = value.type, .shape = std::move(shape)});
}

/// The stored integers of dequantised weights, without their scales.
Value bare_integers(const Value& weights) {
  ir::Tensor integers = *weights.integers;
  integers.quantization = {};
  return weights.builder->constant(std::move(integers));
}

Value with_scales(const Value& integers, ir::Quantization quantization, const Value& original) {
  ir::Tensor tensor = integers;
  tensor.name = original.integers->name;
  tensor.quantization = std::move(quantization);
  Value value = integers.builder->dequantized(std::move(tensor));
  value.name = original.name;
  return value;
}

/// The axis of `shape` that holds the same elements as `axis` of `value`.
std::optional<int32_t> matching_axis(const Value& value, int32_t axis, const ir::Shape& shape) {
  int64_t outer = 1;
  for (int32_t i = 0; i < std::ssize(shape); outer *= shape[i++]) {
    if (outer == value.volume(0, axis) && shape[i] == value.shape[axis]) return i;
  }
  return std::nullopt;
}

}  // namespace

bool Value::is_empty() const { return std::ranges::count(shape, 0) != 0; }

int32_t Value::volume(int32_t begin, int32_t end) const {
  return std::accumulate(shape.begin() + begin, shape.begin() + end, 1, std::multiplies());
}

std::vector<int32_t> bounded(std::span<const int64_t> values) {
  std::vector<int32_t> result;
  for (const int64_t value : values) result.push_back(bounded(value));
  return result;
}

Axes sequence(int32_t begin, int32_t end) {
  Axes axes(std::max(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

ir::Shape joined(ir::Shape first, const ir::Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ir::Shape broadcast(const ir::Shape& first, const ir::Shape& second) {
  if (first.size() < second.size()) return broadcast(second, first);
  ir::Shape shape = first;
  for (size_t i = 0; i < second.size(); ++i) {
    int32_t& size = shape[first.size() - second.size() + i];
    if (size != second[i] && size != 1 && second[i] != 1) {
      base::reject("the shapes {} and {} do not broadcast", ir::to_string(first),
                   ir::to_string(second));
    }
    if (size == 1) size = second[i];
  }
  return shape;
}

void expect_rank(const Value& value, int32_t least, int32_t most) {
  if (value.rank() < least || value.rank() > most || value.is_empty())
    base::reject("'{}' cannot have the shape {} here", value.name, ir::to_string(value.shape));
}

void expect_float(const Value& value) {
  if (!value.is_float()) base::reject("'{}' cannot be {} here", value.name, name_of(value.type));
}

std::vector<double> reals_in(const Value& value) { return elements_of<double>(value); }

std::vector<int64_t> integers_in(const Value& value) {
  if (value.is_float() && !value.is_empty()) base::reject("'{}' must hold integers", value.name);
  return elements_of<int64_t>(value);
}

double real_in(const Value& value) {
  expect_one_element(value);
  return reals_in(value)[0];
}

int64_t integer_in(const Value& value) {
  expect_one_element(value);
  return integers_in(value)[0];
}

Value operate(ir::Operation operation, const std::vector<Value>& inputs,
              std::optional<ElementType> type) {
  return inputs[0].builder->apply(std::move(operation), inputs,
                                  {.type = type.value_or(inputs[0].type)});
}

Value rearrange(ir::Operation operation, const std::vector<Value>& inputs) {
  return inputs[0].builder->apply(std::move(operation), inputs, inputs[0]);
}

Value scalar_like(const Value& like, double number) {
  return like.builder->scalar(like.type, number);
}

Value convert(const Value& value, ElementType type) {
  if (type == value.type) return value;
  if (value.is_empty()) return value.builder->constant({.type = type, .shape = value.shape});
  return operate(ir::Elementwise{ir::Function::kConvert}, {value}, type);
}

Value computed(const Value& value) {
  if (!value.integers) return value;
  const auto& [scales, zero_points, axis] = value.integers->quantization;
  const auto list = [&](const auto& numbers) {
    const Value all = value.builder->constant(kFloat32, {bounded(std::ssize(numbers))},
                                              std::vector<double>(numbers.begin(), numbers.end()));
    return numbers.size() == 1 ? reshape(all, {}) : along(all, axis, value.rank());
  };
  return (convert(bare_integers(value), kFloat32) - list(zero_points)) * list(scales);
}

Value reshape(const Value& value, ir::Shape shape) {
  if (shape == value.shape) return value;
  if (value.is_empty()) return empty_like(value, std::move(shape));
  if (value.integers) {
    const Value integers = reshape(bare_integers(value), shape);
    ir::Quantization quantization = value.integers->quantization;
    if (const auto axis =
            quantization.per_tensor() ? 0 : matching_axis(value, quantization.axis, shape)) {
      quantization.axis = *axis;
      return with_scales(integers, std::move(quantization), value);
    }
  }
  return rearrange(ir::Reshape{std::move(shape)}, {value});
}

Value with_rank(const Value& value, int32_t rank) {
  return reshape(value, joined(ir::Shape(std::max(rank - value.rank(), 0), 1), value.shape));
}

Value along(const Value& list, int32_t axis, int32_t rank) {
  return reshape(list, joined({bounded(list.count())}, ir::Shape(rank - axis - 1, 1)));
}

Value transpose(const Value& value, Axes permutation) {
  const Axes unchanged = sequence(0, value.rank());
  if (permutation.size() != unchanged.size() ||
      !std::ranges::is_permutation(permutation, unchanged))
    base::reject("its order of axes does not fit the shape {}", ir::to_string(value.shape));
  if (permutation == unchanged) return value;
  if (value.integers) {
    ir::Quantization quantization = value.integers->quantization;
    if (!quantization.per_tensor())
      quantization.axis =
          bounded(std::ranges::find(permutation, quantization.axis) - permutation.begin());
    return with_scales(transpose(bare_integers(value), permutation), quantization, value);
  }
  ir::Shape shape;
  Axes moved;
  for (const int32_t axis : permutation) {
    shape.push_back(value.shape[axis]);
    if (value.shape[axis] != 1) moved.push_back(axis);
  }
  // The weights of 1x1 convolutions stay in the mapped file.
  if (value.is_empty() || (value.is_constant() && std::ranges::is_sorted(moved)))
    return reshape(value, shape);
  return rearrange(ir::Transpose{std::move(permutation)}, {value});
}

Value move_axis(const Value& value, int32_t from, int32_t to) {
  Axes order = sequence(0, value.rank());
  order.erase(order.begin() + value.axis(from));
  order.insert(order.begin() + value.axis(to), value.axis(from));
  return transpose(value, order);
}

Value slice(const Value& value, int32_t axis, int32_t start, int32_t size, int32_t step) {
  if (start == 0 && size == value.shape[axis]) return value;
  ir::Slice part{ir::Shape(value.rank(), 0), value.shape, ir::Shape(value.rank(), 1)};
  part.start[axis] = start;
  part.size[axis] = size;
  part.step[axis] = size == 1 ? 1 : step;
  if (size == 0 || value.is_empty()) return empty_like(value, part.size);
  if (!value.integers) return rearrange(part, {value});

  const Value integers = rearrange(part, {bare_integers(value)});
  const ir::Quantization& whole = value.integers->quantization;
  if (whole.per_tensor() || whole.axis != axis) return with_scales(integers, whole, value);
  ir::Quantization picked{.axis = axis};
  for (int32_t i = 0; i < size; ++i) {
    picked.scales.push_back(whole.scales[start + i * step]);
    picked.zero_points.push_back(whole.zero_points[start + i * step]);
  }
  return with_scales(integers, std::move(picked), value);
}

Value concatenate(std::vector<Value> parts, int32_t axis) {
  if (std::ranges::all_of(parts, &Value::is_empty)) {
    ir::Shape shape = parts[0].shape;
    int32_t& size = shape[parts[0].axis(axis)];
    for (const Value& part : std::span(parts).subspan(1))
      size = bounded(int64_t{size} + part.shape[part.axis(axis)]);
    return empty_like(parts[0], shape);
  }
  std::erase_if(parts, [](const Value& part) { return part.is_empty(); });
  if (parts.size() == 1) return parts[0];
  const bool share_a_scale = std::ranges::all_of(
      parts, [&](const Value& part) { return part.encoding() == parts[0].encoding(); });
  return share_a_scale ? rearrange(ir::Concatenate{axis}, parts)
                       : operate(ir::Concatenate{axis}, parts);
}

Value expand(const Value& value, const ir::Shape& shape) {
  if (broadcast(value.shape, shape) != shape) {
    base::reject("the shape {} does not broadcast to {}", ir::to_string(value.shape),
                 ir::to_string(shape));
  }
  if (std::ranges::count(shape, 0) != 0) return empty_like(value, shape);
  Value source = with_rank(value, bounded(std::ssize(shape)));
  if (source.shape == shape) return source;
  ir::Tile tile{shape};
  for (size_t axis = 0; axis < shape.size(); ++axis) tile.multiples[axis] /= source.shape[axis];
  return rearrange(tile, {source});
}

Value pad(const Value& value, ir::Shape before, ir::Shape after, const Value& filler) {
  if (before == after && before == ir::Shape(value.rank(), 0)) return value;
  return rearrange(ir::Pad{std::move(before), std::move(after)}, {value, filler});
}

Value pad(const Value& value, int32_t axis, int32_t before, int32_t after, double filler) {
  ir::Pad amounts{ir::Shape(value.rank(), 0), ir::Shape(value.rank(), 0)};
  amounts.before[axis] = before;
  amounts.after[axis] = after;
  return pad(value, amounts.before, amounts.after, scalar_like(value, filler));
}

Value positions(const Value& indices, int32_t size) {
  if (indices.type != kInt32 && indices.type != kInt64)
    base::reject("the indices '{}' cannot be {}", indices.name, name_of(indices.type));
  const Value narrow = convert(clamp(indices, -size - 1, size), kInt32);
  return select(greater(scalar_like(narrow, 0), narrow), narrow + size, narrow);
}

Value gather(const Value& value, int32_t axis, const Value& indices) {
  const ir::Shape shape =
      joined(joined({value.shape.begin(), value.shape.begin() + axis}, indices.shape),
             {value.shape.begin() + axis + 1, value.shape.end()});
  if (std::ranges::count(shape, 0) != 0) return empty_like(value, shape);
  const int32_t size = value.shape[axis];
  if (indices.is_known()) {
    const std::vector<int64_t> list = integers_in(indices);
    for (const int64_t index : list) {
      if (index < -size || index >= size)
        base::reject("the index {} is outside the {} of '{}'", index, size, value.name);
    }
    if (list.size() == 1)
      return reshape(slice(value, axis, bounded(list[0] < 0 ? list[0] + size : list[0]), 1), shape);
  }
  const int32_t outer = value.volume(0, axis);
  const Value rows = reshape(value, {outer, size, value.volume(axis + 1, value.rank())});
  const Value picks = reshape(positions(indices, size), {1, bounded(indices.count())});
  return reshape(rearrange(ir::Gather{}, {rows, expand(picks, {outer, picks.shape[1]})}), shape);
}

}  // namespace npuforge::onnx
