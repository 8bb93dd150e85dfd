// Operators that make constants, ask for shapes, or change nothing but a shape.
#include <algorithm>
#include <cmath>

#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

ir::Shape shape_in(const Value& list) {
  if (list.count() > int64_t{ir::kMaxRank})
    base::reject("{} dimensions are more than the limit of {}", list.count(), ir::kMaxRank);
  return bounded(integers_in(list));
}

Value read_constant(Call& call) {
  for (const auto& [name, reference, text, integers, reals, tensor, graph] : call.attributes) {
    if (name == "value" && tensor) return call.tensors.read(*tensor);
    if (name == "value_ints") return call.builder.constant(integers);
    if (name == "value_int")
      return reshape(call.builder.constant(std::array{call.integer(name)}), {});
    if (name == "value_float") return call.builder.scalar(kFloat32, call.real(name, 0));
    if (name == "value_floats") {
      return call.builder.constant(kFloat32, {bounded(std::ssize(reals))},
                                   std::vector<double>(reals.begin(), reals.end()));
    }
  }
  base::reject("a constant that is text or sparse is not supported");
}

Value read_filled(Call& call) {
  const Attribute* value = call.find("value");
  return expand(value && value->tensor ? reshape(call.tensors.read(*value->tensor), {})
                                       : call.builder.scalar(kFloat32, 0),
                shape_in(call.input()));
}

Value read_shape(Call& call) {
  const Value value = call.input();
  const auto place = [rank = int64_t{value.rank()}](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const int64_t start = place(call.integer("start", 0));
  const int64_t end = std::max(place(call.integer("end", value.rank())), start);
  return call.builder.constant(
      std::vector<int64_t>(value.shape.begin() + start, value.shape.begin() + end));
}

Value read_range(Call& call) {
  const Value start = reshape(call.input(0), {});
  const Value step = reshape(call.input(2), {});
  const double count = std::ceil((real_in(call.input(1)) - real_in(start)) / real_in(step));
  if (real_in(step) == 0 || !(count < static_cast<double>(ir::kMaxElements)))
    base::reject("it has more than the limit of {} elements", ir::kMaxElements);
  return counting(start, static_cast<int32_t>(std::max(count, 0.0)), start.type) * step + start;
}

/// Old exporters make a range of the places of a list of ones.
Value read_non_zero(Call& call) {
  const Value value = call.input();
  const std::vector<double> numbers = reals_in(value);
  call.builder.charge(numbers.size() * value.rank() * sizeof(int64_t));
  std::vector<int64_t> places;
  for (int32_t axis = 0; axis < value.rank(); ++axis) {
    const int64_t stride = value.volume(axis + 1, value.rank());
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (numbers[i] != 0) places.push_back(i / stride % value.shape[axis]);
    }
  }
  const int32_t count = bounded(std::ssize(numbers) - std::ranges::count(numbers, 0));
  return reshape(call.builder.constant(places), {value.rank(), count});
}

/// How far each element of a matrix lies above its diagonal.
Value diagonals(const Value& matrices) {
  expect_rank(matrices, 2, ir::kMaxRank);
  return counting(matrices, matrices.shape.back()) -
         along(counting(matrices, matrices.shape.end()[-2]), 0, 2);
}

Value read_identity_matrix(Call& call) {
  const Value like = call.input();
  const Value offsets = diagonals(like);
  const Value wanted = scalar_like(offsets, bounded(call.integer("k", 0)));
  return convert(
      compute(ir::Function::kEqual, {offsets, wanted}),
      call.find("dtype") ? computed_type(element_type(call.integer("dtype"))) : like.type);
}

Value read_triangle(Call& call) {
  const Value matrices = call.input();
  const Value offsets = convert(diagonals(matrices), kInt64);
  const Value edge = call.has_input(1) ? reshape(call.input(1), {}) : scalar_like(offsets, 0);
  const Value outside = call.flag("upper", true) ? greater(edge, offsets) : greater(offsets, edge);
  return select(outside, scalar_like(matrices, 0), matrices);
}

Value read_reshape(Call& call) {
  const Value value = call.input();
  const ir::Shape stated = shape_in(call.input(1));
  ir::Shape shape = stated;
  double known = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0 && !call.flag("allowzero") && i < value.shape.size())
      shape[i] = value.shape[i];
    if (shape[i] != -1) known *= shape[i];
  }
  const auto count = static_cast<double>(value.count());
  if (const auto open = std::ranges::find(shape, -1); open != shape.end() && known > 0) {
    *open = static_cast<int32_t>(count / known);
    known *= *open;
  }
  if (known != count || std::ranges::any_of(shape, [](int32_t size) { return size < 0; }))
    base::reject("the shape {} cannot become {}", ir::to_string(value.shape),
                 ir::to_string(stated));
  return reshape(value, shape);
}

Value read_flatten(Call& call) {
  const Value value = call.input();
  const int64_t stated = call.integer("axis", 1);
  const int32_t axis = stated == value.rank() ? value.rank() : value.axis(stated);
  return reshape(value, {value.volume(0, axis), value.volume(axis, value.rank())});
}

Value read_squeeze(Call& call) {
  const Value value = call.input();
  const Axes axes = call.integers("axes", 1);
  ir::Shape shape = value.shape;
  for (const int32_t axis : axes) {
    if (value.shape[value.axis(axis)] != 1)
      base::reject("axis {} of the shape {} is not 1", axis, ir::to_string(value.shape));
    shape[value.axis(axis)] = -1;
  }
  std::erase(shape, axes.empty() ? 1 : -1);
  return reshape(value, shape);
}

Value read_unsqueeze(Call& call) {
  const Value value = call.input();
  Axes axes = call.integers("axes", 1);
  const int32_t rank = bounded(value.rank() + std::ssize(axes));
  if (rank > int32_t{ir::kMaxRank})
    base::reject("{} dimensions are more than the limit of {}", rank, ir::kMaxRank);
  for (int32_t& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  ir::Shape shape = value.shape;
  for (const int32_t axis : axes) {
    if (axis < 0 || axis > std::ssize(shape) || std::ranges::count(axes, axis) != 1)
      base::reject("its axes do not fit the shape {}", ir::to_string(value.shape));
    shape.insert(shape.begin() + axis, 1);
  }
  return reshape(value, shape);
}

Value read_expand(Call& call) {
  return expand(call.input(), broadcast(call.input().shape, shape_in(call.input(1))));
}

constexpr NamedReader kReaders[] = {
    {"Constant", read_constant},
    {"ConstantOfShape", read_filled},
    {"Expand", read_expand},
    {"EyeLike", read_identity_matrix},
    {"Flatten", read_flatten},
    {"NonZero", read_non_zero},
    {"Range", read_range},
    {"Reshape", read_reshape},
    {"Shape", read_shape},
    {"Size",
     [](Call& call) {
       return call.builder.scalar(kInt64, static_cast<double>(call.input().count()));
     }},
    {"Squeeze", read_squeeze},
    {"Trilu", read_triangle},
    {"Unsqueeze", read_unsqueeze},
};

}  // namespace

std::span<const NamedReader> shape_readers() { return kReaders; }

}  // namespace npuforge::onnx
