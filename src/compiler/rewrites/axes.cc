#include "compiler/rewrites/axes.h"

#include <algorithm>
#include <numeric>

namespace npuforge::compiler {
namespace {

/// The entries of `order` whose axes have more than one element.
Order long_axes(const ir::Shape& shape, Order order) {
  std::erase_if(order, [&](int32_t axis) { return shape[axis] == 1; });
  return order;
}

}  // namespace

Order identity_order(size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order inverse(const Order& order) {
  Order result(order.size());
  for (int32_t axis = 0; axis < std::ssize(order); ++axis) result[order[axis]] = axis;
  return result;
}

std::vector<int32_t> permuted(const std::vector<int32_t>& values, const Order& order) {
  std::vector<int32_t> result;
  for (const int32_t axis : order) result.push_back(values[axis]);
  return result;
}

bool moves_nothing(const ir::Shape& shape, const Order& order) {
  return std::ranges::is_sorted(long_axes(shape, order));
}

ir::Shape with_rank(ir::Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

std::optional<ReshapeFirst> reshape_first(const ir::Shape& source, const Order& order,
                                          const ir::Shape& result) {
  const Order axes = long_axes(source, order);
  const auto follows = [&](int32_t before, int32_t after) {
    return before < after && std::all_of(source.begin() + before + 1, source.begin() + after,
                                         [](int32_t size) { return size == 1; });
  };
  // The reshape turns runs of axes into runs of the same volume. For each axis of the result, this
  // is the source's axis at which its run starts.
  std::vector<int32_t> starts;
  int32_t start = -1;
  size_t next = 0;
  int64_t taken = 1;
  int64_t given = 1;
  for (const int32_t size : result) {
    if (size > 1 && taken == given) {
      start = axes[next++];
      taken *= source[start];
    }
    for (given *= size; taken < given; taken *= source[axes[next++]]) {
      if (!follows(axes[next - 1], axes[next])) return std::nullopt;
    }
    starts.push_back(start);
  }
  Order stored = identity_order(result.size());
  std::ranges::stable_sort(stored, {}, [&](int32_t axis) { return starts[axis]; });
  return ReshapeFirst{permuted(result, stored), inverse(stored)};
}

}  // namespace npuforge::compiler
