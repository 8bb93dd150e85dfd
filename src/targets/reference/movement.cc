#include <algorithm>

#include "targets/reference/descriptions.h"
#include "targets/reference/operators.h"
#include "targets/reference/strided_walk.h"

namespace npuforge::reference::movement {
namespace {

HostKernel adapt(const kernels::BlockTransfer& transfer) {
  return [transfer](const Operands& operands) {
    kernels::transfer_blocks(transfer, operands.inputs[0], operands.outputs[0]);
  };
}

/// The rows of a Gather's or Scatter's first input, over all batches.
struct IndexedRows {
  explicit IndexedRows(const ir::Node& node)
      : bytes(node.input().shape[2] * size_of(node.input().type)),
        indices(node.input(1).elements()),
        indices_per_batch(node.input(1).shape[1]),
        rows_per_batch(node.input().shape[1]) {}

  /// The one that index `i` names, or if there is none the batch's first.
  size_t row(const Operands& operands, size_t i) const {
    const auto index = base::load<uint32_t>(operands.inputs[1] + i * sizeof(int32_t));
    operands.faults->undefined_unless(index < rows_per_batch, "an index is out of range");
    return i / indices_per_batch * rows_per_batch + (index < rows_per_batch ? index : 0);
  }

  size_t bytes;
  size_t indices;
  size_t indices_per_batch;
  size_t rows_per_batch;
};

}  // namespace

HostKernel make(const ir::Node& node, const ir::Pad& pad) {
  const ir::Shape& shape = node.input().shape;
  const size_t size = size_of(node.input().type);
  const std::vector<size_t> strides = row_major_strides(node.output().shape);
  size_t corner = 0;
  StridedWalk lines;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    corner += pad.before[axis] * strides[axis];
    if (axis + 1 < shape.size()) lines.append(shape[axis], strides[axis]);
  }
  StridedWalk border;
  border.append(node.output().elements(), 0);
  return
      [corner, lines, border, size, length = node.input().bytes() / lines.count(),
       zero = static_cast<uint8_t>(node.output().encoding().zero_point)](const Operands& operands) {
        const uint8_t* value = operands.inputs.size() == 2 ? operands.inputs[1] : &zero;
        border.gather(value, size, {0, border.count()}, operands.outputs[0]);
        for (size_t i = 0; i < lines.count(); ++i) {
          std::copy_n(operands.inputs[0] + i * length, length,
                      operands.outputs[0] + (corner + lines.offset(i)) * size);
        }
      };
}

HostKernel make(const ir::Node& node, const ir::Identity& /*identity*/) {
  return [size = node.output().bytes()](const Operands& operands) {
    std::copy_n(operands.inputs[0], size, operands.outputs[0]);
  };
}

HostKernel make(const ir::Node& node, const ir::Reshape& /*reshape*/) {
  return make(node, ir::Identity{});
}

HostKernel make(const ir::Node& node, const ir::Gather& /*gather*/) {
  return [rows = IndexedRows(node)](const Operands& operands) {
    for (size_t i = 0; i < rows.indices; ++i) {
      std::copy_n(operands.inputs[0] + rows.row(operands, i) * rows.bytes, rows.bytes,
                  operands.outputs[0] + i * rows.bytes);
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Scatter& /*scatter*/) {
  const IndexedRows rows(node);
  return [rows, replaced = std::vector<bool>(node.input().bytes() / rows.bytes)](
             const Operands& operands) mutable {
    std::fill(replaced.begin(), replaced.end(), false);
    std::copy_n(operands.inputs[0], replaced.size() * rows.bytes, operands.outputs[0]);
    for (size_t i = 0; i < rows.indices; ++i) {
      const size_t row = rows.row(operands, i);
      operands.faults->undefined_unless(!replaced[row], "an index is given twice");
      replaced[row] = true;
      std::copy_n(operands.inputs[2] + i * rows.bytes, rows.bytes,
                  operands.outputs[0] + row * rows.bytes);
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Concatenate& concatenate) {
  const ir::Shape& shape = node.output().shape;
  const size_t rounds = ir::element_count({shape.begin(), shape.begin() + concatenate.axis});
  std::vector<size_t> shares;
  for (size_t i = 0; i < node.op().inputs.size(); ++i)
    shares.push_back(node.input(i).bytes() / rounds);
  return [rounds, shares](const Operands& operands) {
    uint8_t* output = operands.outputs[0];
    for (size_t round = 0; round < rounds; ++round) {
      for (size_t i = 0; i < shares.size(); ++i)
        output = std::copy_n(operands.inputs[i] + round * shares[i], shares[i], output);
    }
  };
}

HostKernel make(const ir::Node& node, const ir::ToBlocks& to_blocks) {
  return adapt(describe(node, to_blocks));
}

HostKernel make(const ir::Node& node, const ir::FromBlocks& from_blocks) {
  return adapt(describe(node, from_blocks));
}

}  // namespace npuforge::reference::movement
