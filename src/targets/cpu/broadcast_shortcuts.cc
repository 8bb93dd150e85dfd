// The output is cut into lines along which each operand either advances or stays.
#include <functional>

#include "ir/byte_tables.h"
#include "targets/cpu/shortcuts.h"
#include "targets/reference/evaluation.h"
#include "targets/reference/sharing.h"

namespace npuforge::cpu {
namespace {

using ir::kByteValues;

/// Shorter lines cost more to find than their arithmetic saves.
constexpr size_t kShortestLine = 8;
/// Results of one run. A table of pairs is then repaid in four.
constexpr int64_t kLeastForATable = kByteValues * kByteValues / 4;

using LineLoop = void (*)(const uint8_t* a, const uint8_t* b, size_t count, uint8_t* results);

template <typename T, typename Function, size_t kStepA, size_t kStepB>
void map_line(const uint8_t* a, const uint8_t* b, size_t count, uint8_t* __restrict results) {
  for (size_t i = 0; i < count * sizeof(T); i += sizeof(T))
    base::store(results + i,
                Function()(base::load<T>(a + i * kStepA), base::load<T>(b + i * kStepB)));
}

/// Of two operands, those that advance.
using Advancing = std::array<bool, 2>;

template <typename T, typename Function>
LineLoop loop_of(Advancing advancing) {
  if (!advancing[0]) return map_line<T, Function, 0, 1>;
  return advancing[1] ? map_line<T, Function, 1, 1> : map_line<T, Function, 1, 0>;
}

template <typename T>
LineLoop loop_for(const ir::Node& node, Advancing advancing) {
  const auto* elementwise = node.as<ir::Elementwise>();
  if (!elementwise) return loop_of<T, std::plus<T>>(advancing);
  return elementwise->function == ir::Function::kSubtract
             ? loop_of<T, std::minus<T>>(advancing)
             : loop_of<T, std::multiplies<T>>(advancing);
}

bool is_covered(const ir::Node& node) {
  const ElementType type = node.output().type;
  if ((type != ElementType::kFloat32 && type != ElementType::kFloat64) || node.input().type != type)
    return false;
  const auto* elementwise = node.as<ir::Elementwise>();
  if (!elementwise) return node.as<ir::Add>();
  if (elementwise->function != ir::Function::kMultiply)
    return elementwise->function == ir::Function::kSubtract;
  return multiplies_plainly(node);
}

struct Line {
  size_t length = 1;
  Advancing advancing{};
};

Line longest_line(const ir::Node& node) {
  const ir::Shape& shape = node.output().shape;
  Line line;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const auto advances = [&](size_t input) {
      const ir::Shape& own = node.input(input).shape;
      return back <= own.size() && own[own.size() - back] != 1;
    };
    const Advancing advancing{advances(0), advances(1)};
    if (advancing == Advancing{}) continue;
    if (line.length > 1 && advancing != line.advancing) break;
    line = {line.length * shape[shape.size() - back], advancing};
  }
  return line;
}

/// `loop` is called as a LineLoop.
runtime::HostKernel by_lines(const ir::Node& node, Line line, const auto& loop,
                             kernels::Workspace& workspace) {
  const size_t size = size_of(node.output().type);
  const auto walk = [&](size_t input) {
    return reference::StridedWalk::broadcast(node.input(input).shape, node.output().shape);
  };
  const auto compute = [a = walk(0), b = walk(1), length = line.length, size, loop](
                           const runtime::Operands& operands, reference::Range range) {
    for (size_t next = range.begin; next < range.end;) {
      const size_t count = std::min(length - next % length, range.end - next);
      loop(operands.inputs[0] + a.offset(next) * size, operands.inputs[1] + b.offset(next) * size,
           count, operands.outputs[0] + next * size);
      next += count;
    }
  };
  return reference::share({static_cast<size_t>(node.output().elements()), compute},
                          &workspace.pool());
}

/// [first operand][second operand]. Empty if some pair makes the operator fault.
base::SharedBytes results_by_pair(const ir::Node& node) {
  std::vector<ir::Tensor> tensors{node.input(0), node.input(1), node.output()};
  tensors[0].shape = {kByteValues, 1};
  tensors[1].shape = {1, kByteValues};
  tensors[2].shape = {kByteValues, kByteValues};
  tensors[0].constant = tensors[1].constant = ir::every_byte();
  const ir::Operator op{"", node.op().operation, {0, 1}, {2}};
  return reference::evaluate_constants({tensors, op});
}

}  // namespace

bool multiplies_plainly(const ir::Node& node) {
  return node.op().inputs.size() == 2 ||
         (node.input(2).is_constant() && *node.input(2).constant.data() == 0);
}

runtime::HostKernel float_arithmetic(const ir::Node& node, kernels::Workspace& workspace) {
  if (!is_covered(node)) return {};
  const Line line = longest_line(node);
  if (line.length < kShortestLine) return {};
  const size_t size = size_of(node.output().type);
  const LineLoop loop = size == sizeof(float) ? loop_for<float>(node, line.advancing)
                                              : loop_for<double>(node, line.advancing);
  return by_lines(node, line, loop, workspace);
}

runtime::HostKernel by_pair_table(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* elementwise = node.as<ir::Elementwise>();
  const bool binary = elementwise ? ir::traits_of(elementwise->function).operands == 2
                                  : node.is_one_of<ir::Add, ir::Combine>();
  if (!binary || node.op().inputs.size() != 2 || node.output().elements() < kLeastForATable ||
      !numeric::is_8_bit(node.input(0).type) || !numeric::is_8_bit(node.input(1).type) ||
      size_of(node.output().type) != 1)
    return {};
  const base::SharedBytes table = results_by_pair(node);
  if (table.empty()) return {};
  const Line line = longest_line(node);
  const auto loop = [table, steps = line.advancing](const uint8_t* a, const uint8_t* b,
                                                    size_t count, uint8_t* __restrict results) {
    const uint8_t* const entries = table.data();
    const auto [a_step, b_step] = steps;
    for (size_t i = 0; i < count; ++i, a += a_step, b += b_step)
      results[i] = entries[*a * kByteValues + *b];
  };
  return by_lines(node, line, loop, workspace);
}

}  // namespace npuforge::cpu
