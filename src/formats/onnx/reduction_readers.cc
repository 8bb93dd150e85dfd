// Operators that fold axes, and the normalisations that are made of them.
#include <algorithm>
#include <cmath>

#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;
using enum ir::Function;
using Fold = ir::Reduce::Fold;

Axes sorted_axes(const Value& value, Axes axes) {
  for (int32_t& axis : axes) axis = value.axis(axis);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

ir::Shape without(ir::Shape shape, const Axes& ascending) {
  for (size_t i = ascending.size(); i-- > 0;) shape.erase(shape.begin() + ascending[i]);
  return shape;
}

/// Each leaves `axes` with one element.
using Reduction = Value (*)(const Value&, const Axes&);

template <Fold kFold>
Value folded(const Value& value, const Axes& axes) {
  if (!value.is_empty()) return reduce(value, kFold, axes);
  ir::Shape shape = value.shape;
  for (const int32_t axis : axes) shape[axis] = 1;
  constexpr double kOfNothing[] = {0, 1, -HUGE_VAL, HUGE_VAL};
  return expand(scalar_like(value, kOfNothing[static_cast<int>(kFold)]), shape);
}

constexpr Reduction sum = folded<Fold::kSum>;

Value mean(const Value& value, const Axes& axes) {
  if (axes.empty()) return value;
  if (value.is_float()) return operate(ir::Mean{axes, true}, {value});
  double count = 1;
  for (const int32_t axis : axes) count *= value.shape[axis];
  return sum(value, axes) / count;
}

Value sum_of_magnitudes(const Value& value, const Axes& axes) {
  return sum(compute(kAbs, {value}), axes);
}
Value sum_of_squares(const Value& value, const Axes& axes) { return sum(value * value, axes); }
Value length(const Value& value, const Axes& axes) {
  return compute(kSqrt, {sum_of_squares(value, axes)});
}
Value log_of_sum(const Value& value, const Axes& axes) { return compute(kLog, {sum(value, axes)}); }

Value log_of_exponentials(const Value& value, const Axes& axes) {
  // Infinity less itself would be NaN.
  const Value largest = clamp(folded<Fold::kMaximum>(value, axes), -3e38, 3e38);
  return log_of_sum(compute(kExp, {value - largest}), axes) + largest;
}

Value read_reduction(const Call& call, Reduction reduction) {
  const Value value = call.input();
  Axes axes = sorted_axes(value, call.integers("axes", 1));
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = sequence(0, value.rank());
  const Value result = reduction(value, axes);
  return call.flag("keepdims", true) ? result : reshape(result, without(result.shape, axes));
}

template <Reduction kReduction>
Value read_reduction(Call& call) {
  return read_reduction(call, kReduction);
}

Value place_of_largest(const Call& call, Value value) {
  const int32_t axis = value.axis(call.integer("axis", 0));
  const bool last = call.flag("select_last_index");
  if (last) value = operate(ir::Reverse{axis}, {value});
  Value places = operate(ir::ArgMax{axis, false}, {value}, kInt64);
  if (last) places = scalar_like(places, value.shape[axis] - 1) - places;
  ir::Shape kept = value.shape;
  kept[axis] = 1;
  return call.flag("keepdims", true) ? reshape(places, kept) : places;
}

Value read_arg_min(Call& call) {
  const Value value = call.input();
  return place_of_largest(call, value.is_float() ? -value : compute(kBitwiseNot, {value}));
}

/// Before opset 13, all axes from the given one on count as one.
Value read_along_axis(const Call& call, Value (*function)(const Value&, int32_t)) {
  const Value value = call.input();
  expect_float(value);
  const int32_t axis = value.axis(call.integer("axis", call.opset < 13 ? 1 : -1));
  if (call.opset >= 13 || axis == value.rank() - 1) return function(value, axis);
  const Value rows = reshape(value, {value.volume(0, axis), value.volume(axis, value.rank())});
  return reshape(function(rows, 1), value.shape);
}

/// A sum with the largest term's 1 in it would lose the small ones, so that is left out of it.
Value log_softmax(const Value& value, int32_t axis) {
  const Value shifted = value - reduce(value, Fold::kMaximum, {axis});
  const Value ones = convert(compute(kEqual, {shifted, scalar_like(value, 0)}), kFloat32);
  const Value small = sum(compute(kExp, {shifted}) - ones, {axis});
  const Value rest = small + (sum(ones, {axis}) + -1);
  return shifted - compute(kSoftplus, {compute(kLog, {rest})});
}

Value hardmax(const Value& value, int32_t axis) {
  ir::Shape kept = value.shape;
  kept[axis] = 1;
  const Value places = reshape(operate(ir::ArgMax{axis, false}, {value}, kInt32), kept);
  const Value all = along(counting(value, value.shape[axis]), axis, value.rank());
  return convert(compute(kEqual, {places, all}), value.type);
}

/// Each step doubles the number of elements that a sum covers.
Value read_running_sum(Call& call) {
  Value sums = call.input();
  const int32_t axis = sums.axis(integer_in(call.input(1)));
  const int32_t size = sums.shape[axis];
  const bool backwards = call.flag("reverse");
  const auto shifted = [&](int32_t by) {
    return backwards ? slice(pad(sums, axis, 0, by, 0), axis, by, size)
                     : slice(pad(sums, axis, by, 0, 0), axis, 0, size);
  };
  if (call.flag("exclusive")) sums = shifted(1);
  for (int32_t covered = 1; covered < size; covered *= 2) sums = sums + shifted(covered);
  return sums;
}

double epsilon_of(const Call& call) { return call.real("epsilon", 1e-5); }

/// Of the rows that the axes from `axis` on make. Gains and biases broadcast to `value`.
Value normalize(const Value& value, int32_t axis, ir::LayerNormalize operation,
                const std::optional<Value>& gains, const std::optional<Value>& biases) {
  const ir::Shape row(value.shape.begin() + axis, value.shape.end());
  const int32_t size = value.volume(axis, value.rank());
  const auto is_per_row = [&](const std::optional<Value>& parameter) {
    return !parameter ||
           parameter->volume(0, std::max(parameter->rank() - value.rank() + axis, 0)) == 1;
  };
  if (!is_per_row(gains) || !is_per_row(biases)) {
    Value result = normalize(value, axis, operation, {}, {});
    if (gains) result = result * *gains;
    return biases ? result + *biases : result;
  }
  const auto list = [&](const std::optional<Value>& parameter, double otherwise) {
    if (!parameter) return expand(scalar_like(value, otherwise), {size});
    return reshape(expand(*parameter, broadcast(ir::Shape(parameter->rank(), 1), row)), {size});
  };
  const Value rows =
      reshape(value, joined({value.shape.begin(), value.shape.begin() + axis}, {size}));
  return reshape(operate(operation, {rows, list(gains, 1), list(biases, 0)}), value.shape);
}

Value read_layer_normalization(Call& call) {
  const Value value = call.input();
  const int32_t axis = value.axis(call.integer("axis", -1));
  if (call.wants(1) || call.wants(2)) {
    const Axes axes = sequence(axis, value.rank());
    const Value means = mean(value, axes);
    const Value centered = value - means;
    call.give(1, means);
    call.give(2, compute(kRsqrt, {mean(centered * centered, axes) + epsilon_of(call)}));
  }
  return normalize(value, axis, {static_cast<float>(epsilon_of(call))}, call.input(1),
                   call.optional_input(2));
}

Value read_root_mean_square(Call& call) {
  const Value value = call.input();
  return normalize(value, value.axis(call.integer("axis", -1)),
                   {static_cast<float>(epsilon_of(call)), false}, call.input(1), {});
}

Value read_skip_normalization(Call& call) {
  Value value = call.has_input(4) ? call.input() + call.input(4) : call.input();
  value = value + call.input(1);
  call.give(3, value);
  return normalize(value, value.axis(-1), {static_cast<float>(call.real("epsilon", 1e-12))},
                   call.input(2), call.optional_input(3));
}

/// The start of BERT, as ONNX Runtime's optimiser joins it.
Value read_embeddings(Call& call) {
  const Value ids = call.input();
  expect_rank(ids, 2, 2);
  const auto rows = [&](size_t table, const Value& indices) {
    expect_rank(call.input(table), 2, 2);
    return gather(call.input(table), 0, indices);
  };
  Value value = rows(2, ids);
  value = value + rows(3, call.has_input(8) ? call.input(8) : counting(ids, ids.shape[1]));
  if (call.has_input(1)) value = value + rows(4, call.input(1));
  const Value mask = call.has_input(7) ? call.input(7) : scalar_like(ids, 0);
  call.give(1, reshape(sum(expand(mask, ids.shape), {1}), {ids.shape[0]}));
  call.give(2, value);
  return normalize(value, 2, {static_cast<float>(call.real("epsilon", 1e-12))}, call.input(5),
                   call.input(6));
}

Value normalize_groups(const Call& call, int32_t groups, bool parameters_per_group) {
  const Value image = call.input();
  if (groups < 1 || image.shape[1] % groups != 0)
    base::reject("{} channels do not make {} groups", image.shape[1], groups);
  const Value rows =
      reshape(image, {image.shape[0], groups, image.volume(1, image.rank()) / groups});
  Value result = normalize(rows, 2, {static_cast<float>(epsilon_of(call))}, {}, {});
  if (!parameters_per_group) result = reshape(result, image.shape);
  result = result * along(call.input(1), 1, result.rank());
  return reshape(result + along(call.input(2), 1, result.rank()), image.shape);
}

Value read_instance_normalization(Call& call) {
  expect_rank(call.input(), 3, ir::kMaxRank);
  return normalize_groups(call, call.input().shape[1], false);
}

Value read_group_normalization(Call& call) {
  expect_rank(call.input(), 2, ir::kMaxRank);
  return normalize_groups(call, bounded(call.integer("num_groups")),
                          call.input(1).count() != call.input().shape[1]);
}

Value read_batch_normalization(Call& call) {
  const Value image = call.input();
  expect_rank(image, 2, ir::kMaxRank);
  Value means = computed(call.input(3));
  Value variances = computed(call.input(4));
  if (call.flag("training_mode")) {
    const Axes axes = joined({0}, sequence(2, image.rank()));
    const Value centered = image - mean(image, axes);
    const double momentum = call.real("momentum", 0.9);
    const auto update = [&](size_t output, Value& running, const Value& all) {
      const Value present = reshape(mean(all, axes), running.shape);
      const Value kept = running * momentum;
      call.give(output, kept + present * (1 - momentum));
      running = present;
    };
    update(1, means, image);
    update(2, variances, centered * centered);
  }
  const Value gains = computed(call.input(1)) / compute(kSqrt, {variances + epsilon_of(call)});
  const Value biases = computed(call.input(2)) - means * gains;
  const Value scaled = image * along(gains, 1, image.rank());
  return scaled + along(biases, 1, image.rank());
}

Value read_unit_length(Call& call) {
  const Value value = call.input();
  const int64_t order = call.integer("p", 2);
  if (order != 1 && order != 2) base::reject("its p is neither 1 nor 2");
  const Axes axes{value.axis(call.integer("axis", -1))};
  const Value norms = order == 1 ? sum_of_magnitudes(value, axes) : length(value, axes);
  const Value is_zero = compute(kEqual, {norms, scalar_like(norms, 0)});
  return value / select(is_zero, scalar_like(norms, 1), norms);
}

constexpr NamedReader kReaders[] = {
    {"ArgMax", [](Call& call) { return place_of_largest(call, call.input()); }},
    {"ArgMin", read_arg_min},
    {"BatchNormalization", read_batch_normalization},
    {"CumSum", read_running_sum},
    {"GroupNormalization", read_group_normalization},
    {"Hardmax", [](Call& call) { return read_along_axis(call, hardmax); }},
    {"InstanceNormalization", read_instance_normalization},
    {"LayerNormalization", read_layer_normalization},
    {"LogSoftmax", [](Call& call) { return read_along_axis(call, log_softmax); }},
    {"LpNormalization", read_unit_length},
    {"RMSNormalization", read_root_mean_square},
    {"ReduceL1", read_reduction<sum_of_magnitudes>},
    {"ReduceL2", read_reduction<length>},
    {"ReduceLogSum", read_reduction<log_of_sum>},
    {"ReduceLogSumExp", read_reduction<log_of_exponentials>},
    {"ReduceMax", read_reduction<folded<Fold::kMaximum>>},
    {"ReduceMean", read_reduction<mean>},
    {"ReduceMin", read_reduction<folded<Fold::kMinimum>>},
    {"ReduceProd", read_reduction<folded<Fold::kProduct>>},
    {"ReduceSum", read_reduction<sum>},
    {"ReduceSumSquare", read_reduction<sum_of_squares>},
    {"SimplifiedLayerNormalization", read_root_mean_square},
    {"Softmax", [](Call& call) { return read_along_axis(call, softmax); }},
    {"com.microsoft.EmbedLayerNormalization", read_embeddings},
    {"com.microsoft.SkipLayerNormalization", read_skip_normalization},
};

}  // namespace

std::span<const NamedReader> reduction_readers() { return kReaders; }

}  // namespace npuforge::onnx
