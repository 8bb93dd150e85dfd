// A double has over twice the bits of every narrower float, so rounding its sum, product or
// quotient again gives what the narrow type's own arithmetic would.
#include <algorithm>
#include <numbers>

#include "targets/reference/functions.h"

namespace npuforge::reference {
namespace {

void convert(Evaluation<double>& chunk) {
  if (chunk.output_type == ElementType::kBool) return chunk.map([](double a) { return a != 0; });
  if (numeric::is_float(chunk.output_type)) return;
  const std::span values(chunk.operands[0].data(), chunk.count);
  chunk.faults.undefined_unless(
      std::ranges::none_of(values, [](double a) { return std::isnan(a); }),
      "NaN has no integer value");
}

void power(Evaluation<double>& chunk, bool positive_base) {
  chunk.map([&](double base, double exponent) {
    chunk.faults.undefined_unless(
        !positive_base || (std::isfinite(base) && std::isfinite(exponent) &&
                           (base > 0 || (base == 0 && exponent > 0))),
        "the base is negative, an operand is not finite, or 0 has an exponent of 0 or less");
    return std::pow(base, exponent);
  });
}

double gelu_by_tanh(double a) {
  const double cubic = a + 0.044715 * a * a * a;
  return a / 2 * (1 + std::tanh(std::numbers::sqrt2 * std::numbers::inv_sqrtpi * cubic));
}

double floor_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace

void add(Evaluation<double>& chunk) {
  chunk.map([](double a, double b) { return a + b; });
}

void evaluate(const ir::Elementwise& operation, Evaluation<double>& chunk) {
  // clang-format off
  switch (operation.function) {
    using enum ir::Function;
    case kAbs: return chunk.map([](double a) { return std::abs(a); });
    case kNegate: return chunk.map([](double a) { return -a; });
    case kCeil: return chunk.map([](double a) { return std::ceil(a); });
    case kFloor: return chunk.map([](double a) { return std::floor(a); });
    case kCos: return chunk.map([](double a) { return std::cos(a); });
    case kSin: return chunk.map([](double a) { return std::sin(a); });
    case kErf: return chunk.map([](double a) { return std::erf(a); });
    case kExp: return chunk.map([](double a) { return std::exp(a); });
    case kLog: return chunk.map([](double a) { return std::log(a); });
    case kLogistic: return chunk.map([](double a) { return 1 / (1 + std::exp(-a)); });
    case kTanh: return chunk.map([](double a) { return std::tanh(a); });
    case kReciprocal: return chunk.map([](double a) { return 1 / a; });
    case kRsqrt: return chunk.map([](double a) { return 1 / std::sqrt(a); });
    case kSubtract: return chunk.map([](double a, double b) { return a - b; });
    case kMultiply: return chunk.map([](double a, double b) { return a * b; });
    case kDivide: return chunk.map([](double a, double b) { return a / b; });
    case kPower: return power(chunk, operation.positive_base);
    case kSqrt: return chunk.map([](double a) { return std::sqrt(a); });
    case kRound: return chunk.map([](double a) { return std::nearbyint(a); });
    case kHardSwish: return chunk.map([](double a) { return a * std::clamp(a + 3, 0.0, 6.0) / 6; });
    case kGelu: return chunk.map([](double a) { return a / 2 * std::erfc(-a / std::numbers::sqrt2); });
    case kGeluByTanh: return chunk.map(gelu_by_tanh);
    case kLeakyRelu: return chunk.map([](double a, double b) { return a < 0 ? a * b : a; });
    case kSquaredDifference: return chunk.map([](double a, double b) { return (a - b) * (a - b); });
    case kFloorDivide: return chunk.map([](double a, double b) { return std::floor(a / b); });
    case kFloorModulo: return chunk.map(floor_modulo);
    case kSwish: return chunk.map([](double a) { return a / (1 + std::exp(-a)); });
    case kSoftplus: return chunk.map([](double a) { return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a))); });
    case kElu: return chunk.map([](double a, double b) { return a < 0 ? b * std::expm1(a) : a; });
    case kSign: return chunk.map([](double a) { return a > 0 ? 1 : a < 0 ? -1 : a; });
    case kTan: return chunk.map([](double a) { return std::tan(a); });
    case kAtan: return chunk.map([](double a) { return std::atan(a); });
    case kRemainder: return chunk.map([](double a, double b) { return std::fmod(a, b); });
    case kConvert: return convert(chunk);
    default: chunk.map_common(operation);
  }
  // clang-format on
}

}  // namespace npuforge::reference
