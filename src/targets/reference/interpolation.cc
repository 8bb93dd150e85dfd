// The order of the float32 steps here decides LiteRT's ties.
#include "targets/reference/interpolation.h"

#include <algorithm>
#include <cmath>

#include "targets/reference/operators.h"

namespace npuforge::reference {
namespace {

using Between = kernels::BlendedRow::Between;
using Method = ir::Interpolate::Method;

constexpr int kFractionBits = kernels::BlendedRow::kFractionBits;
constexpr int64_t kOne = 1 << kFractionBits;

Between locate(const ir::Interpolate& resize, int32_t inputs, int32_t outputs, int32_t position) {
  const int32_t corner = resize.align_corners && outputs > 1 ? 1 : 0;
  const auto inside = [&](auto place) {
    return static_cast<uint32_t>(std::clamp<int64_t>(place, 0, inputs - 1));
  };
  if (resize.method == Method::kBilinearFixed) {
    const int64_t ratio = (kOne * (inputs - corner) + (outputs - corner) / 2) / (outputs - corner);
    const int64_t place = position * ratio + (resize.half_pixel_centers ? ratio / 2 - kOne / 2 : 0);
    const uint32_t before = inside(place / kOne);
    return {before, inside((place + kOne - 1) / kOne),
            static_cast<float>(std::min(place - before * kOne, kOne))};
  }
  const float half = resize.half_pixel_centers ? 0.5F : 0;
  const float centre = (static_cast<float>(position) + half) *
                       (static_cast<float>(inputs - corner) / static_cast<float>(outputs - corner));
  if (resize.method == Method::kNearest)
    return {inside(resize.align_corners ? std::round(centre) : centre)};
  const float place = centre - half;
  return {inside(place), inside(std::ceil(place)), place - static_cast<float>(inside(place))};
}

/// The four pixels around a place: upper left, lower left, upper right, lower right.
using Corners = std::array<const uint8_t*, 4>;
using Blend = void (*)(Corners corners, float down, float right, size_t bytes, uint8_t* output);

void copy_pixel(Corners corners, float /*down*/, float /*right*/, size_t bytes, uint8_t* output) {
  std::memcpy(output, corners[0], bytes);
}

template <typename T>
void blend_in_float(Corners corners, float down, float right, size_t bytes,
                    uint8_t* __restrict output) {
  for (size_t i = 0; i < bytes; i += sizeof(T)) {
    const auto at = [&](size_t corner) {
      return static_cast<float>(base::load<T>(corners[corner] + i));
    };
    const float sum = at(0) * (1 - down) * (1 - right) + at(1) * down * (1 - right) +
                      at(2) * (1 - down) * right + at(3) * down * right;
    if constexpr (std::is_integral_v<T>) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative
      output[i] = static_cast<T>(static_cast<int32_t>(sum + 0.5F));
    } else {
      base::store(output + i, sum);
    }
  }
}

template <typename T, typename Sum>
void blend_in_fixed_point(Corners corners, float down, float right, size_t bytes,
                          uint8_t* __restrict output) {
  const auto lower = static_cast<Sum>(down);
  const auto later = static_cast<Sum>(right);
  constexpr Sum kWhole = kOne;
  constexpr Sum kHalf = kWhole * kWhole / 2;
  for (size_t i = 0; i < bytes; i += sizeof(T)) {
    const auto column = [&](size_t upper) {
      return base::load<T>(corners[upper] + i) * (kWhole - lower) +
             base::load<T>(corners[upper + 1] + i) * lower;
    };
    const Sum sum = column(0) * (kWhole - later) + column(2) * later;
    base::store(output + i, static_cast<T>((sum + kHalf - (sum < 0 ? 1 : 0)) >> 2 * kFractionBits));
  }
}

Blend blend_for(Method method, ElementType type) {
  if (method == Method::kNearest) return copy_pixel;
  if (method == Method::kBilinear)
    return type == ElementType::kUint8 ? blend_in_float<uint8_t> : blend_in_float<float>;
  return type == ElementType::kInt8 ? blend_in_fixed_point<int8_t, int32_t>
                                    : blend_in_fixed_point<int16_t, int64_t>;
}

}  // namespace

std::vector<Between> places_along(const ir::Node& node, size_t axis) {
  const int32_t outputs = node.output().shape[axis + 1];
  std::vector<Between> places(outputs);
  for (int32_t i = 0; i < outputs; ++i)
    places[i] = locate(*node.as<ir::Interpolate>(), node.input().shape[axis + 1], outputs, i);
  return places;
}

RangeKernel general::make(const ir::Node& node, const ir::Interpolate& interpolate) {
  const ir::Shape& image = node.input().shape;
  const size_t pixel = image[3] * size_of(node.input().type);
  const size_t line = image[2] * pixel;
  const auto compute = [rows = places_along(node, 0), columns = places_along(node, 1),
                        blend = blend_for(interpolate.method, node.input().type), pixel, line,
                        plane = image[1] * line](const Operands& operands, Range lines) {
    uint8_t* output = operands.outputs[0] + lines.begin * columns.size() * pixel;
    for (size_t index = lines.begin; index < lines.end; ++index) {
      const Between& row = rows[index % rows.size()];
      const uint8_t* const input = operands.inputs[0] + index / rows.size() * plane;
      const uint8_t* const upper = input + row.before * line;
      const uint8_t* const lower = input + row.after * line;
      for (const auto& [left, right, distance] : columns) {
        blend({upper + left * pixel, lower + left * pixel, upper + right * pixel,
               lower + right * pixel},
              row.distance, distance, pixel, output);
        output += pixel;
      }
    }
  };
  return {static_cast<size_t>(image[0]) * interpolate.size[0], compute,
          static_cast<size_t>(interpolate.size[1]) * image[3]};
}

}  // namespace npuforge::reference
