// Operators that pick or replace elements by index.
#include <cmath>
#include <map>

#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

/// The first axes of a tensor as one list of rows, and some of those rows.
struct Rows {
  Value all;      ///< [1, rows, length]
  Value numbers;  ///< int32, in the shape of the indices
  ir::Shape row_shape;
};

/// `places` has the indices along each of the first axes of `data`. They broadcast.
Rows rows_at(const Value& data, const std::vector<Value>& places) {
  const int32_t axes = bounded(std::ssize(places));
  expect_rank(data, axes, ir::kMaxRank);
  // Looking each offset up makes an index outside its axis a fault, and not some other row.
  const auto offsets = [&](int32_t axis) {
    return gather(counting(data, data.shape[axis]) * data.volume(axis + 1, axes), 0, places[axis]);
  };
  Value numbers = offsets(0);
  for (int32_t axis = 1; axis < axes; ++axis) numbers = numbers + offsets(axis);
  return {reshape(data, {1, data.volume(0, axes), data.volume(axes, data.rank())}),
          numbers,
          {data.shape.begin() + axes, data.shape.end()}};
}

Value places_along(const Value& indices, int32_t axis, int32_t rank) {
  return along(counting(indices, indices.shape[axis]), axis, rank);
}

/// Each index stands for one axis, and its own place for the others.
Rows elements_at(const Call& call) {
  const Value data = call.input();
  const Value indices = call.input(1);
  expect_rank(indices, data.rank(), data.rank());
  const int32_t chosen = data.axis(call.integer("axis", 0));
  std::vector<Value> places;
  for (int32_t axis = 0; axis < data.rank(); ++axis)
    places.push_back(axis == chosen ? indices : places_along(indices, axis, data.rank()));
  return rows_at(data, places);
}

/// The last axis of the indices has one for each axis after the batches.
Rows tuples_at(const Call& call) {
  const Value indices = call.input(1);
  expect_rank(indices, 1, ir::kMaxRank);
  const int32_t last = indices.rank() - 1;
  const int64_t batches = call.integer("batch_dims", 0);
  if (batches < 0 || batches > last || batches + indices.shape[last] > call.input().rank()) {
    base::reject("indices of shape {} do not fit the shape {}", ir::to_string(indices.shape),
                 ir::to_string(call.input().shape));
  }
  std::vector<Value> places;
  for (int32_t axis = 0; axis < batches; ++axis)
    places.push_back(places_along(indices, axis, last));
  for (int32_t i = 0; i < indices.shape[last]; ++i)
    places.push_back(
        reshape(slice(indices, last, i, 1), {indices.shape.begin(), indices.shape.end() - 1}));
  return rows_at(call.input(), places);
}

Value in_one_batch(const Value& numbers) { return reshape(numbers, {1, bounded(numbers.count())}); }

Value pick(const Rows& rows) {
  return reshape(rearrange(ir::Gather{}, {rows.all, in_one_batch(rows.numbers)}),
                 joined(rows.numbers.shape, rows.row_shape));
}

/// Any number of updates may meet in a row, so each row is compared with each index.
Value combine(const Rows& rows, const Value& updates, std::string_view reduction) {
  using enum ir::Reduce::Fold;
  static const std::map<std::string_view, std::pair<ir::Reduce::Fold, double>> folds{
      {"add", {kSum, 0}},
      {"mean", {kSum, 0}},
      {"mul", {kProduct, 1}},
      {"max", {kMaximum, -HUGE_VAL}},
      {"min", {kMinimum, HUGE_VAL}}};
  const auto [fold, neutral] = folds.at(reduction);
  const Value hits =
      compute(ir::Function::kEqual,
              {along(rows.numbers, 1, 3), along(counting(updates, rows.all.shape[1]), 0, 3)});
  const Value terms = concatenate(
      {move_axis(rows.all, 1, 0), select(hits, updates, scalar_like(updates, neutral))}, 1);
  if (reduction != "mean") return reduce(terms, fold, {1});
  const ElementType wide = terms.is_float() ? kFloat64 : kInt64;
  const Value sums = reduce(convert(terms, wide), kSum, {1});
  return convert(compute(terms.is_float() ? ir::Function::kDivide : ir::Function::kFloorDivide,
                         {sums, reduce(convert(hits, wide), kSum, {1}) + 1}),
                 terms.type);
}

Value replace(const Call& call, const Rows& rows) {
  const auto reduction = call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  const Value numbers = in_one_batch(rows.numbers);
  const Value updates = reshape(call.input(2), {1, numbers.shape[1], rows.all.shape[2]});
  return reshape(reduction == "none" ? operate(ir::Scatter{}, {rows.all, numbers, updates})
                                     : combine(rows, updates, reduction),
                 call.input().shape);
}

Value read_gather(Call& call) {
  return gather(call.input(), call.input().axis(call.integer("axis", 0)), call.input(1));
}

Value read_one_hot(Call& call) {
  const Value indices = call.input();
  const int32_t depth = bounded(integer_in(cast(call.input(1), kInt64)));
  if (depth < 1) base::reject("its depth {} is below 1", depth);
  const Value places = reshape(positions(cast(indices, kInt64), depth), joined(indices.shape, {1}));
  const Value is_hot = compute(ir::Function::kEqual, {places, counting(indices, depth)});
  const Value values = reshape(call.input(2), {2});
  const Value cold = slice(values, 0, 0, 1);
  return move_axis(select(is_hot, slice(values, 0, 1, 1), cold), -1,
                   bounded(call.integer("axis", -1)));
}

constexpr NamedReader kReaders[] = {
    {"Gather", read_gather},
    {"GatherElements", [](Call& call) { return pick(elements_at(call)); }},
    {"GatherND", [](Call& call) { return pick(tuples_at(call)); }},
    {"OneHot", read_one_hot},
    {"Scatter", [](Call& call) { return replace(call, elements_at(call)); }},
    {"ScatterElements", [](Call& call) { return replace(call, elements_at(call)); }},
    {"ScatterND", [](Call& call) { return replace(call, tuples_at(call)); }},
};

}  // namespace

std::span<const NamedReader> index_readers() { return kReaders; }

}  // namespace npuforge::onnx
