// Float32 operators that are cut into rows for the loops of kernels/micro/row_kernels.h.
#include "ir/constant_parameters.h"
#include "kernels/drivers/support.h"
#include "targets/cpu/shortcuts.h"
#include "targets/reference/descriptions.h"
#include "targets/reference/strided_walk.h"

namespace npuforge::cpu {
namespace {

using kernels::FloatLines;
using kernels::Range;
using kernels::Scheduler;
using runtime::HostKernel;
using runtime::Operands;

constexpr size_t kFloat = sizeof(float);
/// An exponential, in the Scheduler's multiply-adds.
constexpr double kWorkPerCurve = 16;

const kernels::RowKernels* loops() {
  return kernels::row_kernels(kernels::default_instruction_set());
}

bool has_floats(const ir::Node& node) {
  return node.input().type == ElementType::kFloat32 &&
         node.output().type == ElementType::kFloat32 && loops();
}

std::optional<FloatLines> float_function(const ir::Node& node) {
  using enum FloatLines::Function;
  using From = ir::Function;
  if (node.as<ir::Add>()) return FloatLines{kAdd};
  const auto* elementwise = node.as<ir::Elementwise>();
  if (!elementwise) return std::nullopt;
  if (elementwise->function == From::kMultiply && multiplies_plainly(node))
    return FloatLines{kMultiply};
  if (elementwise->function == From::kClamp) {
    if (elementwise->ignore_nan || !has_constant_parameters(node)) return std::nullopt;
    const FloatLines clamp{kClamp, base::load<float>(node.input(1).constant.data()),
                           base::load<float>(node.input(2).constant.data())};
    return clamp.min <= clamp.max ? std::optional(clamp) : std::nullopt;
  }
  constexpr std::pair<From, FloatLines::Function> kPlain[] = {{From::kSubtract, kSubtract},
                                                              {From::kDivide, kDivide},
                                                              {From::kLeakyRelu, kLeakyRelu},
                                                              {From::kHardSwish, kHardSwish},
                                                              {From::kLogistic, kLogistic},
                                                              {From::kSwish, kSwish},
                                                              {From::kGelu, kGelu},
                                                              {From::kGeluByTanh, kGeluByTanh},
                                                              {From::kErf, kErf},
                                                              {From::kTanh, kTanh}};
  for (const auto& [from, to] : kPlain) {
    if (from == elementwise->function) return FloatLines{to};
  }
  return std::nullopt;
}

/// How the smaller operand spreads over the result, seen as rows of `columns`.
struct Spread {
  size_t columns;
  bool one_per_row;  ///< or else it is one row
};

std::optional<Spread> spread_of(ir::Shape operand, const ir::Shape& result) {
  operand.insert(operand.begin(), result.size() - operand.size(), 1);
  const auto is_one = [](int32_t size) { return size == 1; };
  const size_t count = ir::element_count(operand);
  if (std::all_of(std::ranges::mismatch(operand, result).in1, operand.end(), is_one) &&
      operand != result)
    return Spread{ir::element_count(result) / count, true};
  if (std::all_of(std::mismatch(operand.rbegin(), operand.rend(), result.rbegin()).first,
                  operand.rend(), is_one))
    return Spread{count, false};
  return std::nullopt;
}

}  // namespace

HostKernel float_lines(const ir::Node& node, kernels::Workspace& workspace) {
  using Function = FloatLines::Function;
  const std::optional<FloatLines> function = has_floats(node) ? float_function(node) : std::nullopt;
  if (!function) return {};
  const size_t second = function->function <= Function::kLeakyRelu ? 1 : 0;
  const size_t count = node.output().elements();
  const std::array whole{node.input(0).bytes() == count * kFloat,
                         node.input(second).bytes() == count * kFloat};
  const auto spread = spread_of(node.input(whole[0] ? second : 0).shape, node.output().shape);
  if (!(whole[0] || whole[1]) || !spread || spread->columns < std::min<size_t>(count, 4)) return {};
  const double work =
      function->function > Function::kHardSwish ? kWorkPerCurve : kWorkPerByte * kFloat;
  return [=, spread = *spread, map = loops()->map,
          scheduler = Scheduler(workspace, work * count)](const Operands& operands) {
    // Threads may cut a single row anywhere.
    const size_t granule = spread.columns == count ? 16 : spread.columns;
    scheduler.share(count, granule, [&](Range range, uint8_t* /*scratch*/) {
      FloatLines part = *function;
      part.extent.columns = std::min(spread.columns, range.size());
      part.extent.rows = range.size() / part.extent.columns;
      for (size_t i = 0; i < 2; ++i) {
        const uint8_t* const data = operands.inputs[i * second];
        if (whole[i]) {
          part.operands[i] = {data + range.begin * kFloat, spread.columns * kFloat};
        } else if (spread.one_per_row) {
          part.operands[i] = {data + range.begin / spread.columns * kFloat, kFloat, true};
        } else {
          part.operands[i] = {data, 0};
        }
      }
      part.output = operands.outputs[0] + range.begin * kFloat;
      map(part);
    });
  };
}

HostKernel normalize_rows(const ir::Node& node, kernels::Workspace& workspace) {
  if (!node.is_one_of<ir::Softmax, ir::LayerNormalize>() || !has_floats(node) ||
      node.input().shape.empty())
    return {};
  const size_t length = node.input().shape.back();
  const size_t count = node.input().elements();
  return
      [=, softmax = node.as<ir::Softmax>(), norm = node.as<ir::LayerNormalize>(), table = loops(),
       scheduler = Scheduler(workspace, kWorkPerCurve * count)](const Operands& operands) {
        scheduler.share(count / length, 1, [&](Range rows, uint8_t* /*scratch*/) {
          const uint8_t* const input = operands.inputs[0] + rows.begin * length * kFloat;
          uint8_t* const output = operands.outputs[0] + rows.begin * length * kFloat;
          if (softmax) {
            table->softmax({.extent = {rows.size(), length},
                            .input = {input, length * kFloat},
                            .scale = softmax->beta,
                            .output = output});
          } else {
            table->normalize({{rows.size(), length},
                              input,
                              operands.inputs[1],
                              operands.inputs[2],
                              norm->epsilon,
                              norm->centered,
                              output});
          }
        });
      };
}

HostKernel normalize_pixels(const ir::Node& node, kernels::Workspace& /*workspace*/) {
  // The constants are repeated to a line of whole vectors. It is short, since a Program may have a
  // million such steps.
  constexpr size_t kMostChannels = 4;
  constexpr size_t kPixels = 64;
  if (!node.as<ir::Normalize>() || !has_floats(node) || !has_constant_parameters(node) ||
      node.input(1).bytes() > kMostChannels * kFloat ||
      node.output().bytes() < kPixels * node.input(1).bytes())
    return {};
  const auto line_of = [](base::ByteView pixel) {
    std::vector<uint8_t> line;
    for (size_t i = 0; i < kPixels; ++i) line.insert(line.end(), pixel.begin(), pixel.end());
    return line;
  };
  return [means = line_of(node.input(1).constant.view()),
          deviations = line_of(node.input(2).constant.view()), bytes = node.output().bytes(),
          map = loops()->map](const Operands& operands) {
    for (size_t done = 0; done < bytes; done += means.size()) {
      const kernels::Extent line{1, std::min(means.size(), bytes - done) / kFloat};
      uint8_t* const output = operands.outputs[0] + done;
      using enum FloatLines::Function;
      map({kSubtract, 0, 0, line, {{operands.inputs[0] + done}, {means.data()}}, output});
      map({kDivide, 0, 0, line, {{output}, {deviations.data()}}, output});
    }
  };
}

HostKernel mean_of_floats(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* mean = node.as<ir::Mean>();
  if (!mean || !has_floats(node) || mean->axes.empty()) return {};
  const ir::Shape& shape = node.input().shape;
  const size_t first = mean->axes.front();
  const size_t end = mean->axes.back() + 1;
  if (end - first != mean->axes.size()) return {};
  const size_t length = count_of(shape, first, end);
  const size_t pixel = count_of(shape, end, shape.size()) * kFloat;
  const kernels::Extent window{static_cast<size_t>(shape[first]), length / shape[first]};
  const Scheduler scheduler(workspace, kWorkPerByte * node.input().bytes());
  return [=, count = count_of(shape, 0, first), average = loops()->average,
          pool = kernels::line_kernels(kernels::default_instruction_set())->pool](
             const Operands& operands) {
    scheduler.share(count, 1, [&](Range range, uint8_t* /*scratch*/) {
      for (size_t i = range.begin; i < range.end; ++i) {
        const uint8_t* const input = operands.inputs[0] + i * length * pixel;
        uint8_t* const output = operands.outputs[0] + i * pixel;
        if (pixel == kFloat) {
          average(input, length, output);
        } else {
          pool({kernels::PoolWindow::Fold::kMeanOfFloats,
                {input, window.columns * pixel},
                window,
                pixel,
                output});
        }
      }
    });
  };
}

HostKernel attend_in_blocks(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* attention = node.as<ir::Attention>();
  if (!attention) return {};
  const std::shared_ptr kernel = make_kernel(reference::describe(node, *attention), workspace);
  if (!kernel) return {};
  return
      [kernel](const Operands& operands) { kernel->run(reference::attention_operands(operands)); };
}

HostKernel transpose_lanes(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* transpose = node.as<ir::Transpose>();
  if (!transpose || size_of(node.input().type) != kFloat || !loops()) return {};
  // The output's axes, with those that stay neighbours joined.
  struct Axis {
    size_t count;
    size_t from;  ///< the stride in the input
    size_t to;
  };
  std::vector<Axis> axes;
  const std::vector<size_t> from = reference::row_major_strides(node.input().shape);
  const std::vector<size_t> to = reference::row_major_strides(node.output().shape);
  for (size_t i = 0; i < to.size(); ++i) {
    Axis axis{static_cast<size_t>(node.output().shape[i]), from[transpose->permutation[i]] * kFloat,
              to[i] * kFloat};
    if (axis.count == 1) continue;
    if (!axes.empty() && axes.back().from == axis.count * axis.from) {
      axis.count *= axes.back().count;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (axes.empty() || axes.back().from == kFloat) return {};
  const Axis rows = axes.back();
  const Axis columns = *std::ranges::find(axes, kFloat, &Axis::from);
  // A square that is mostly empty costs more than its values one by one.
  if (std::min<size_t>(rows.count, 16) * std::min<size_t>(columns.count, 16) < 32) return {};
  std::array<reference::StridedWalk, 2> planes;
  for (const Axis& axis : axes) {
    if (axis.from == kFloat || axis.to == kFloat) continue;
    planes[0].append(axis.count, axis.from);
    planes[1].append(axis.count, axis.to);
  }
  const kernels::Partition strips(rows.count, 256, 16);
  return [=, loop = loops()->transpose,
          scheduler =
              Scheduler(workspace, kWorkPerByte * node.input().bytes())](const Operands& operands) {
    scheduler.run(planes[0].count() * strips.parts(), [&](size_t index, uint8_t* /*scratch*/) {
      const size_t plane = index / strips.parts();
      const Range strip = strips[index % strips.parts()];
      loop({operands.inputs[0] + planes[0].offset(plane) + strip.begin * rows.from, rows.from},
           {strip.size(), columns.count},
           operands.outputs[0] + planes[1].offset(plane) + strip.begin * kFloat, columns.to);
    });
  };
}

}  // namespace npuforge::cpu
