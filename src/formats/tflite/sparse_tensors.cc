// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into
// blocks. A node of a dense level has a child for every index, and one of a compressed level for
// those that it lists. The leaves are the stored values, in order.
#include "formats/tflite/sparse_tensors.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "formats/tflite/file_options.h"

namespace npuforge::tflite {
namespace {

struct Level {
  size_t extent;
  size_t stride;  ///< in elements of the whole tensor
  bool compressed;
  /// The children of node n are the nodes from segments[n] up to segments[n + 1].
  std::vector<size_t> segments;
  std::vector<size_t> indices;
};

void require(bool holds, std::string_view what) {
  if (!holds) base::reject("its sparse {} do not fit its shape", what);
}

/// A negative entry becomes too large for any use.
std::vector<size_t> entries_of(file::Indices kind, const void* list) {
  const auto widened = [](const auto* table) {
    const auto values = values_of(table ? table->values() : nullptr);
    return std::vector<size_t>(values.begin(), values.end());
  };
  switch (kind) {
    case file::Indices::Int32s:
      return widened(static_cast<const file::Int32s*>(list));
    case file::Indices::Uint16s:
      return widened(static_cast<const file::Uint16s*>(list));
    case file::Indices::Uint8s:
      return widened(static_cast<const file::Uint8s*>(list));
    default:
      return {};
  }
}

std::vector<Level> levels_of(const ir::Shape& shape, const file::Sparsity& sparsity) {
  const std::vector<int32_t> order = values_of(sparsity.order());
  const std::vector<int32_t> blocked_axes = values_of(sparsity.blocked_axes());
  std::vector<int32_t> axes(shape.size() + std::min(blocked_axes.size(), shape.size()));
  std::iota(axes.begin(), axes.end(), 0);
  require(blocked_axes.size() <= shape.size() && std::ranges::is_permutation(order, axes) &&
              sparsity.levels() && sparsity.levels()->size() == order.size(),
          "levels");

  std::vector<Level> by_axis(order.size());
  for (size_t axis = shape.size(), stride = 1; axis-- > 0; stride *= shape[axis])
    by_axis[axis] = {.extent = static_cast<size_t>(shape[axis]), .stride = stride};
  for (size_t block = shape.size(); block < order.size(); ++block) {
    const size_t axis = blocked_axes[block - shape.size()];
    const int32_t side =
        sparsity.levels()->Get(std::ranges::find(order, block) - order.begin())->dense_size();
    require(axis < shape.size() && side > 0 && by_axis[axis].extent % side == 0, "blocks");
    by_axis[block] = {.extent = static_cast<size_t>(side), .stride = by_axis[axis].stride};
    by_axis[axis].extent /= side;
    by_axis[axis].stride *= side;
  }

  std::vector<Level> levels;
  for (const file::SparseLevel* source : *sparsity.levels()) {
    Level& level = levels.emplace_back(std::move(by_axis[order[levels.size()]]));
    level.compressed = source->compressed();
    level.segments = entries_of(source->segments_type(), source->segments());
    level.indices = entries_of(source->indices_type(), source->indices());
  }
  return levels;
}

struct Scatter {
  base::ByteView stored;
  size_t value_bytes;
  uint8_t* dense;

  void place(std::span<const Level> levels, size_t node, size_t position) const {
    if (levels.empty()) {
      require(node < stored.size() / value_bytes, "values");
      std::memcpy(dense + position * value_bytes, &stored[node * value_bytes], value_bytes);
      return;
    }
    const Level& level = levels.front();
    if (!level.compressed) {
      for (size_t i = 0; i < level.extent; ++i)
        place(levels.subspan(1), node * level.extent + i, position + i * level.stride);
      return;
    }
    require(node + 1 < level.segments.size() && level.segments[node] <= level.segments[node + 1],
            "segments");
    for (size_t child = level.segments[node]; child < level.segments[node + 1]; ++child) {
      require(child < level.indices.size() && level.indices[child] < level.extent, "indices");
      place(levels.subspan(1), child, position + level.indices[child] * level.stride);
    }
  }
};

}  // namespace

base::SharedBytes densify(const ir::Tensor& tensor, const file::Sparsity& sparsity) {
  std::vector<uint8_t> dense(tensor.bytes());
  const Scatter scatter{tensor.constant.view(), size_of(tensor.type), dense.data()};
  scatter.place(levels_of(tensor.shape, sparsity), 0, 0);
  return base::SharedBytes(std::move(dense));
}

}  // namespace npuforge::tflite
