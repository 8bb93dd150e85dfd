// GELU, swish and hard-swish are each a value times a gate, and the gate is a function of a
// polynomial in that value. Exporters place the constants and order the products in many ways, so
// these are multiplied out before they are compared.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using ir::Function;

/// Of operators behind each other in one part of a pattern.
constexpr int kMaxDepth = 6;

/// Up to the third power, the lowest first.
using Polynomial = std::array<double, 4>;

/// Some exporters write constants with five digits.
bool is_near(double value, double expected) {
  return std::abs(value - expected) <= 2e-5 * std::abs(expected);
}

bool is_near(const Polynomial& values, const Polynomial& expected) {
  return std::ranges::equal(values, expected, [](double a, double b) { return is_near(a, b); });
}

std::optional<Polynomial> product_of(const Polynomial& first, const Polynomial& second) {
  Polynomial result{};
  for (size_t i = 0; i < first.size(); ++i) {
    for (size_t j = 0; j < second.size(); ++j) {
      if (first[i] == 0 || second[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += first[i] * second[j];
    }
  }
  return result;
}

/// `id` in terms of `x`, through results that nothing else reads.
std::optional<Polynomial> polynomial_in(const Editor& editor, TensorId x, TensorId id,
                                        int depth = 0) {
  if (id == x) return Polynomial{0, 1};
  if (const auto value = scalar_of(editor, id)) return Polynomial{*value};
  const Operator* op = editor.sole_producer(id);
  if (!op || depth == kMaxDepth || broadcast_operands(*op) != 2) return std::nullopt;
  auto first = polynomial_in(editor, x, op->inputs[0], depth + 1);
  const auto second = first ? polynomial_in(editor, x, op->inputs[1], depth + 1) : std::nullopt;
  if (!second) return std::nullopt;
  if (as<ir::Add>(op)) {
    std::ranges::transform(*first, *second, first->begin(), std::plus());
    return first;
  }
  if (is_function(op, Function::kMultiply)) return product_of(*first, *second);
  const std::optional<float> constant = scalar_of(editor, op->inputs[1]);
  if (constant && is_function(op, Function::kDivide)) return product_of(*first, {1.0 / *constant});
  if (!is_function(op, Function::kPower) || (constant != 2.0F && constant != 3.0F))
    return std::nullopt;
  const auto square = product_of(*first, *first);
  return square && constant == 3.0F ? product_of(*square, *first) : square;
}

/// A tree of products as a constant times its other factors.
struct Product {
  double coefficient = 1;
  std::vector<TensorId> factors;

  /// False if `op` is no product.
  bool add_operands(const Editor& editor, const Operator* op, int depth = 0) {
    const auto divisor =
        is_function(op, Function::kDivide) ? scalar_of(editor, op->inputs[1]) : std::nullopt;
    if (depth == kMaxDepth || (!divisor && !is_function(op, Function::kMultiply))) return false;
    coefficient /= divisor.value_or(1);
    for (const TensorId id : std::span(op->inputs).first(divisor ? 1 : 2)) {
      if (const auto value = scalar_of(editor, id)) {
        coefficient *= *value;
      } else if (!add_operands(editor, editor.sole_producer(id), depth + 1)) {
        factors.push_back(id);
      }
    }
    return true;
  }
};

/// `offset + gain * function(argument)`
struct Gate {
  double offset;
  double gain;
  const Operator* function;

  static std::optional<Gate> of(const Editor& editor, TensorId id, double gain) {
    Gate gate{0, gain, editor.sole_producer(id)};
    for (int depth = 0; depth < kMaxDepth; ++depth) {
      const std::optional<Affine> affine = Affine::of(editor, gate.function);
      if (!affine || affine->factors.size() != 1) break;
      gate = {gate.offset + gate.gain * affine->offsets[0], gate.gain * affine->factors[0],
              editor.sole_producer(affine->input)};
    }
    return as<ir::Elementwise>(gate.function) ? std::optional(gate) : std::nullopt;
  }

  bool is(Function kind, double expected_offset, double expected_gain) const {
    return is_function(function, kind) && is_near(offset, expected_offset) &&
           is_near(gain, expected_gain);
  }
};

std::optional<Function> gated_function(const Editor& editor, TensorId x, const Gate& gate) {
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  TensorId input = gate.function->inputs[0];
  std::optional<std::array<float, 2>> bounds = clamp_of(editor, gate.function);
  if (const auto inner = clamp_of(editor, editor.sole_producer(input)); bounds && inner) {
    const auto [min, max] = *bounds;
    bounds = {std::clamp((*inner)[0], min, max), std::clamp((*inner)[1], min, max)};
    input = editor.producer(input)->inputs[0];
  }
  const std::optional<Polynomial> argument = polynomial_in(editor, x, input);
  if (!argument) return std::nullopt;
  if (gate.is(Function::kLogistic, 0, 1) && is_near(*argument, {0, 1})) return Function::kSwish;
  if (gate.is(Function::kErf, 0.5, 0.5) && is_near(*argument, {0, 1 / std::numbers::sqrt2}))
    return Function::kGelu;
  if (gate.is(Function::kTanh, 0.5, 0.5) &&
      is_near(*argument, {0, kRootOfTwoOverPi, 0, 0.044715 * kRootOfTwoOverPi})) {
    return Function::kGeluByTanh;
  }
  if (bounds && gate.offset == 0 && (*bounds)[0] == 0 && is_near(gate.gain * (*bounds)[1], 1) &&
      is_near(*argument, {0.5 / gate.gain, 1 / (6 * gate.gain)})) {
    return Function::kHardSwish;
  }
  return std::nullopt;
}

}  // namespace

void find_activations(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    const ir::Tensor& result = editor[op.outputs[0]];
    Product product;
    if (result.type != ElementType::kFloat32 || !product.add_operands(editor, &op) ||
        product.factors.size() != 2) {
      return;
    }
    for (const size_t i : {0, 1}) {
      const TensorId x = product.factors[i];
      const auto gate = Gate::of(editor, product.factors[1 - i], product.coefficient);
      const auto function = gate ? gated_function(editor, x, *gate) : std::nullopt;
      if (!function || editor[x].shape != result.shape || editor[x].type != result.type) continue;
      const std::string_view type = *function == Function::kSwish       ? "Swish"
                                    : *function == Function::kHardSwish ? "HardSwish"
                                                                        : "Gelu";
      return editor.rewrite(op, fused_origin(op, type), ir::Elementwise{*function}, {x});
    }
  });
}

}  // namespace npuforge::compiler
