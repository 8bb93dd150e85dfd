// Operators that are cut into lines for the loops of kernels/micro/line_kernels.h.
#include <cstring>

#include "ir/constant_parameters.h"
#include "ir/weighted_layer.h"
#include "kernels/drivers/support.h"
#include "targets/cpu/shortcuts.h"
#include "targets/reference/interpolation.h"

namespace npuforge::cpu {
namespace {

using enum ElementType;
using kernels::BlendedRow;
using kernels::LineKernels;
using kernels::PoolWindow;
using kernels::Range;
using kernels::Scheduler;
using runtime::HostKernel;
using runtime::Operands;

/// Rows that are written in several passes go this much at a time, to stay in the first-level
/// cache.
constexpr size_t kNearBytes = 8 << 10;

const LineKernels* lines() { return kernels::line_kernels(kernels::default_instruction_set()); }

std::optional<PoolWindow::Fold> fold_of(const ir::Node& node) {
  using Fold = PoolWindow::Fold;
  const ElementType type = node.input().type;
  if (node.as<ir::AveragePool2d>() && type == kFloat32) return Fold::kMeanOfFloats;
  const auto* pool = node.as<ir::Pool2d>();
  if (!pool) return std::nullopt;
  // The verifier has seen that constant zero points are zero.
  if (pool->average) {
    return type == kFloat32 && has_constant_parameters(node) ? std::optional(Fold::kMeanOfFloats)
                                                             : std::nullopt;
  }
  if (numeric::is_8_bit(type)) return type == kInt8 ? Fold::kLargestInt8 : Fold::kLargestUint8;
  return type == kFloat32 && !pool->ignore_nan ? std::optional(Fold::kLargestFloat) : std::nullopt;
}

}  // namespace

HostKernel pool_windows(const ir::Node& node, kernels::Workspace& workspace) {
  if (!node.is_one_of<ir::Pool2d, ir::AveragePool2d>() || !lines()) return {};
  const std::optional<PoolWindow::Fold> fold = fold_of(node);
  if (!fold) return {};
  const ir::Shape& image = node.input().shape;
  const auto window_of = [&](const auto* pool) {
    return ir::window_over(image, pool->size, pool->sliding);
  };
  const kernels::Window window = node.as<ir::Pool2d>() ? window_of(node.as<ir::Pool2d>())
                                                       : window_of(node.as<ir::AveragePool2d>());
  for (const kernels::WindowAxis& axis : {window.rows, window.columns}) {
    for (const auto& [begin, end] : {axis.covered(0), axis.covered(axis.output - 1)}) {
      if (begin >= end) return {};
    }
  }
  const size_t pixel = image[3] * size_of(node.input().type);
  const size_t line = image[2] * pixel;
  const double work = kWorkPerByte * window.taps() * node.output().bytes() / 2;
  return [=, count = size_t{1} * image[0] * window.rows.output, loop = lines()->pool,
          scheduler = Scheduler(workspace, work)](const Operands& operands) {
    scheduler.share(count, 1, [&](Range range, uint8_t* /*scratch*/) {
      uint8_t* output = operands.outputs[0] + range.begin * window.columns.output * pixel;
      for (size_t y = range.begin; y < range.end; ++y) {
        const auto [top, bottom] = window.rows.covered(y % window.rows.output);
        const uint8_t* input =
            operands.inputs[0] + (y / window.rows.output * window.rows.input + top) * line;
        for (int32_t x = 0; x < window.columns.output; ++x, output += pixel) {
          const auto [left, right] = window.columns.covered(x);
          loop({*fold,
                {input + left * pixel, line},
                {static_cast<size_t>(bottom - top), static_cast<size_t>(right - left)},
                pixel,
                output});
        }
      }
    });
  };
}

HostKernel blend_rows(const ir::Node& node, kernels::Workspace& workspace) {
  using Method = ir::Interpolate::Method;
  const auto* resize = node.as<ir::Interpolate>();
  if (!resize || resize->method == Method::kNearest || node.input().type == kInt16 || !lines())
    return {};
  const ElementType type = node.input().type;
  if ((type == kInt8) != (resize->method == Method::kBilinearFixed)) return {};
  const ir::Shape& image = node.input().shape;
  const BlendedRow shape{.type = type == kFloat32 ? BlendedRow::Type::kFloat32
                                 : type == kInt8  ? BlendedRow::Type::kInt8
                                                  : BlendedRow::Type::kUint8,
                         .channels = static_cast<size_t>(image[3]),
                         .input_pixels = static_cast<size_t>(image[2]),
                         .output_pixels = static_cast<size_t>(resize->size[1])};
  constexpr double kWorkPerValue = 10;
  Scheduler scheduler(workspace, kWorkPerValue * node.output().elements());
  const size_t lanes =
      shape.input_pixels * shape.channels * kernels::kLaneBytes + kernels::kStagingSlack;
  const std::array weighed{scheduler.reserve<uint8_t>(lanes), scheduler.reserve<uint8_t>(lanes)};
  const size_t pixel = shape.channels * size_of(type);
  return [=, rows = reference::places_along(node, 0), columns = reference::places_along(node, 1),
          batches = size_t{1} * image[0], height = size_t{1} * image[1],
          loop = lines()->blend](const Operands& operands) {
    scheduler.share(batches * rows.size(), 1, [&](Range range, uint8_t* scratch) {
      BlendedRow row = shape;
      row.columns = columns.data();
      for (size_t side = 0; side < 2; ++side) row.scratch[side] = weighed[side].in(scratch);
      for (size_t y = range.begin; y < range.end; ++y) {
        const auto input_row = [&](size_t index) {
          return operands.inputs[0] + (y / rows.size() * height + index) * row.input_pixels * pixel;
        };
        const BlendedRow::Between& place = rows[y % rows.size()];
        row.upper = input_row(place.before);
        row.lower = input_row(place.after);
        row.distance = place.distance;
        row.output = operands.outputs[0] + y * row.output_pixels * pixel;
        loop(row);
      }
    });
  };
}

HostKernel arg_max_of_bytes(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* arg_max = node.as<ir::ArgMax>();
  if (!arg_max || !numeric::is_8_bit(node.input().type) || !lines()) return {};
  const ir::Shape& shape = node.input().shape;
  const size_t length = shape.back();
  if (arg_max->axis + 1 != std::ssize(shape) || length > 1 << 24 ||
      length * kernels::kLaneBytes < lines()->vector_bytes)
    return {};
  constexpr double kWorkPerValue = 10;
  return [length, rows = node.input().bytes() / length, size = size_of(node.output().type),
          flip = static_cast<uint8_t>(numeric::lowest_8_bit(node.input().type)),
          scheduler = Scheduler(workspace, kWorkPerValue * node.input().bytes()),
          loop = lines()->arg_max](const Operands& operands) {
    scheduler.share(rows, 1, [&](Range range, uint8_t* /*scratch*/) {
      loop(operands.inputs[0] + range.begin * length, {range.size(), length}, flip,
           operands.outputs[0] + range.begin * size, size);
    });
  };
}

HostKernel join_rows(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* concatenate = node.as<ir::Concatenate>();
  if (!concatenate) return {};
  const ir::Shape& shape = node.output().shape;
  const size_t rows = count_of(shape, 0, concatenate->axis);
  const size_t stride = node.output().bytes() / rows;
  std::vector<size_t> lengths(node.op().inputs.size());
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = node.input(i).bytes() / rows;
  return
      [=, blocks = kernels::Partition(rows, base::ceil_div(kNearBytes, stride)),
       scheduler = Scheduler(workspace, kWorkPerByte * rows * stride)](const Operands& operands) {
        scheduler.run(blocks.parts(), [&](size_t block, uint8_t* /*scratch*/) {
          const Range range = blocks[block];
          uint8_t* output = operands.outputs[0] + range.begin * stride;
          for (size_t i = 0; i < lengths.size(); output += lengths[i++]) {
            kernels::copy_rows({operands.inputs[i] + range.begin * lengths[i], lengths[i]},
                               {range.size(), lengths[i]}, output, stride);
          }
        });
      };
}

HostKernel pad_one_axis(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* pad = node.as<ir::Pad>();
  if (!pad || !has_constant_parameters(node)) return {};
  const ir::Shape& shape = node.input().shape;
  const size_t axis = std::ranges::mismatch(shape, node.output().shape).in1 - shape.begin();
  if (axis == shape.size() || !std::equal(shape.data() + axis + 1, shape.data() + shape.size(),
                                          node.output().shape.data() + axis + 1))
    return {};
  const auto zero_point = static_cast<uint8_t>(node.output().encoding().zero_point);
  const base::ByteView value =
      node.op().inputs.size() == 2 ? node.input(1).constant.view() : base::ByteView(&zero_point, 1);
  if (std::ranges::count(value, value[0]) != std::ssize(value)) return {};

  const size_t rows = count_of(shape, 0, axis);
  const size_t length = node.input().bytes() / rows;
  const size_t stride = node.output().bytes() / rows;
  return
      [=, byte = value[0], before = length / shape[axis] * pad->before[axis],
       scheduler = Scheduler(workspace, kWorkPerByte * rows * stride)](const Operands& operands) {
        const size_t step = base::ceil_div(kNearBytes, stride);
        scheduler.share(rows, 1, [&](Range range, uint8_t* /*scratch*/) {
          for (size_t row = range.begin; row < range.end; row += step) {
            const size_t count = std::min(step, range.end - row);
            uint8_t* const output = operands.outputs[0] + row * stride;
            std::memset(output, byte, count * stride);
            kernels::copy_rows({operands.inputs[0] + row * length, length}, {count, length},
                               output + before, stride);
          }
        });
      };
}

}  // namespace npuforge::cpu
