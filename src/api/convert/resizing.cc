#include <algorithm>
#include <numeric>

#include "api/convert/layer.h"
#include "targets/reference/interpolation.h"

namespace npuforge::convert {
namespace {

using enum ElementType;
using Between = kernels::BlendedRow::Between;
using Method = ir::Interpolate::Method;
using Places = std::array<std::vector<Between>, 2>;

Value resize(const Layer& layer, const ir::Resize& operation) {
  Arithmetic& math = layer.math;
  const auto& [bilinear, numerator, denominator, offset, border] = operation;
  const ir::Shape scale{numerator[0], denominator[0], numerator[1], denominator[1]};
  return math.apply(Op::kResize,
                    {layer.input(0), math.shape(scale), math.shape(offset), math.shape(border)},
                    held_type(layer.node.output().type), layer.shape(),
                    {.mode = bilinear ? tosa::ResizeMode::kBilinear : tosa::ResizeMode::kNearest});
}

/// The same places as exact fractions, if RESIZE allows those and picks the same pixels.
std::optional<ir::Resize> as_fractions(const Layer& layer, const ir::Interpolate& interpolate,
                                       const Places& places) {
  constexpr int64_t kMostNumerator = 2048;
  constexpr int64_t kMostShrinking = 16;
  constexpr int64_t kMostEnlarging = 256;
  const bool is_nearest = interpolate.method == Method::kNearest;
  ir::Resize result{.bilinear = !is_nearest};
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t inputs = layer.node.input().shape[axis + 1];
    const int64_t outputs = layer.shape()[axis + 1];
    const int64_t corner = interpolate.align_corners && outputs > 1 ? 1 : 0;
    int64_t numerator = 2 * (outputs - corner);
    int64_t denominator = 2 * (inputs - corner);
    int64_t offset = interpolate.half_pixel_centers ? (denominator - numerator) / 2 : 0;
    // RESIZE rounds to the nearest pixel, where these frameworks round down.
    if (is_nearest && !interpolate.half_pixel_centers && !interpolate.align_corners)
      offset = -numerator / 2;
    const int64_t common = std::gcd(std::gcd(numerator, denominator), offset);
    for (int64_t* part : {&numerator, &denominator, &offset}) *part /= common;
    const int64_t border = (outputs - 1) * denominator + offset - (inputs - 1) * numerator;
    if (numerator > std::min(kMostNumerator, kMostEnlarging * denominator) ||
        denominator >= kMostShrinking * numerator || border >= numerator)
      return std::nullopt;
    for (int64_t i = 0; is_nearest && i < outputs; ++i) {
      const int64_t nearest = (2 * (i * denominator + offset) + numerator) / (2 * numerator);
      if (std::min(nearest, inputs - 1) != places[axis][i].before) return std::nullopt;
    }
    result.numerator[axis] = static_cast<int32_t>(numerator);
    result.denominator[axis] = static_cast<int32_t>(denominator);
    result.offset[axis] = static_cast<int32_t>(offset);
    result.border[axis] = static_cast<int32_t>(border);
  }
  return result;
}

/// Follows the framework step by step, from the pixels around each place.
class Blender {
 public:
  Blender(Arithmetic& math, const Places& places) : math_(math), places_(places) {}

  Value corner(const Value& image, bool lower, bool right) const {
    return side(side(image, 0, lower), 1, right);
  }

  Value in_floats(const Value& image) const {
    Written sum;
    for (const bool right : {false, true}) {
      for (const bool lower : {false, true}) {
        const Value term = weigh(weigh(corner(image, lower, right), 0, lower, 1), 1, right, 1);
        sum = sum ? math_.binary(Op::kAdd, *sum, term) : term;
      }
    }
    return *sum;
  }

  Value in_fixed_point(Value image) const {
    constexpr int kBits = kernels::BlendedRow::kFractionBits;
    for (const size_t axis : {0, 1}) {
      const Value first = weigh(side(image, axis, false), axis, false, 1 << kBits);
      image = math_.binary(Op::kAdd, first, weigh(side(image, axis, true), axis, true, 1 << kBits));
    }
    const Value sign = math_.binary(Op::kArithmeticRightShift, image, 31);
    const Value lowered = math_.binary(Op::kAdd, image, sign);
    return math_.binary(Op::kArithmeticRightShift, lowered, math_.like(image, 2 * kBits),
                        {.round = true});
  }

 private:
  Value side(const Value& image, size_t axis, bool after) const {
    std::vector<int64_t> positions;
    for (const Between& place : places_[axis])
      positions.push_back(after ? place.after : place.before);
    return math_.take(image, axis + 1, positions);
  }

  /// `whole` is the distance between two pixels.
  Value weigh(const Value& image, size_t axis, bool after, float whole) const {
    std::vector<uint8_t> weights;
    for (const Between& place : places_[axis]) {
      std::ranges::copy(
          tosa::element_of(image.type, after ? place.distance : whole - place.distance),
          std::back_inserter(weights));
    }
    ir::Shape shape(4, 1);
    shape[axis + 1] = static_cast<int32_t>(places_[axis].size());
    return math_.multiply(image,
                          math_.constant(image.type, shape, base::SharedBytes(std::move(weights))));
  }

  Arithmetic& math_;
  const Places& places_;
};

Written interpolate(const Layer& layer, const ir::Interpolate& operation) {
  Arithmetic& math = layer.math;
  const ElementType type = layer.type();
  const Places places{reference::places_along(layer.node, 0),
                      reference::places_along(layer.node, 1)};
  const bool is_nearest = operation.method == Method::kNearest;
  if (numeric::is_float(type) || (is_nearest && numeric::is_8_bit(type))) {
    if (const auto fractions = as_fractions(layer, operation, places))
      return resize(layer, *fractions);
  }
  const Blender blender(math, places);
  if (is_nearest) return blender.corner(layer.input(0), false, false);
  if (type == kInt16) return std::nullopt;
  const Value image = math.widen(layer.input(0), type);
  if (type == kFloat32) return blender.in_floats(image);
  if (type == kInt8) return math.narrow(blender.in_fixed_point(image), type);
  const Value raised = math.binary(Op::kAdd, blender.in_floats(math.cast(image, kFloat32)), 0.5);
  return math.narrow(math.cast(math.unary(Op::kFloor, raised), kInt32), type);
}

}  // namespace

Written write_resizing(const Layer& layer) {
  if (const auto* operation = layer.node.as<ir::Interpolate>())
    return interpolate(layer, *operation);
  const auto* operation = layer.node.as<ir::Resize>();
  if (!operation || (operation->bilinear && layer.type() == kUint8)) return std::nullopt;
  return resize(layer, *operation);
}

}  // namespace npuforge::convert
