// Resize, in all its forms. Each axis has a table of which inputs make each output. Where the
// Graph's Interpolate gives the same table it is used, since NPUs have that.
#include <algorithm>
#include <cmath>

#include "formats/onnx/window.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

struct ResizedAxis {
  int32_t axis;
  int32_t inputs;
  int32_t outputs;
  double scale;
  double length;     ///< of the output, before it is rounded
  double start = 0;  ///< of the region to crop, from 0 to 1
  double end = 1;
};

class Resizer {
 public:
  /// `is_old` stands for Upsample and the Resize of opset 10, which have no attribute but the mode.
  Resizer(const Call& call, bool is_old)
      : call_(call),
        mode_(call.choice("mode", {"nearest", "linear", "cubic"})),
        rounding_(is_old ? "old"
                         : call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil",
                                                        "floor", "ceil"})),
        mapping_(is_old ? "asymmetric"
                        : call.choice("coordinate_transformation_mode",
                                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                       "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                       "tf_crop_and_resize"})) {}

  bool crops() const { return mapping_ == "tf_crop_and_resize"; }

  Value resize(Value value, std::vector<ResizedAxis> axes) const {
    std::erase_if(axes, [](const ResizedAxis& axis) {
      return axis.inputs == axis.outputs && axis.scale == 1 && axis.start == 0 && axis.end == 1;
    });
    if (const std::optional<ir::Interpolate> whole = as_interpolation(value, axes))
      return to_channels_first(rearrange(*whole, {to_channels_last(value)}), value.rank());
    const ElementType type = value.type;
    if (mode_ != "nearest") value = convert(value, kFloat32);
    for (const ResizedAxis& axis : axes) value = resize_axis(value, axis);
    for (const ResizedAxis& axis : axes) value = crops() ? fill_outside(value, axis) : value;
    return convert(value, type);
  }

 private:
  /// Where output `i` lies in the input.
  double place_of(const ResizedAxis& axis, double i) const {
    const double last = axis.inputs - 1;
    if (mapping_ == "asymmetric") return i / axis.scale;
    if (mapping_ == "tf_half_pixel_for_nn") return (i + 0.5) / axis.scale;
    if (mapping_ == "align_corners") return axis.outputs == 1 ? 0 : i * last / (axis.outputs - 1);
    if (crops()) {
      const double share = axis.outputs == 1 ? 0.5 : i / (axis.outputs - 1);
      return (axis.start + share * (axis.end - axis.start)) * last;
    }
    if (mapping_ == "pytorch_half_pixel" && axis.outputs == 1) return 0;
    const double shift =
        mapping_ == "half_pixel_symmetric" ? axis.inputs * (1 - axis.outputs / axis.length) / 2 : 0;
    return shift + (i + 0.5) / axis.scale - 0.5;
  }

  static double inside(const ResizedAxis& axis, double place) {
    return std::clamp<double>(place, 0, axis.inputs - 1);
  }

  /// The input that each output copies or, if it blends two, where it lies between them.
  std::vector<double> sources(const ResizedAxis& axis) const {
    call_.builder.charge(sizeof(double) * axis.outputs);
    std::vector<double> places(axis.outputs);
    for (int32_t i = 0; i < axis.outputs; ++i) {
      // As a float32, a place that only the scale's rounding keeps from a whole number is one.
      const double place = static_cast<float>(inside(axis, place_of(axis, i)));
      const bool upward = rounding_ == "ceil" || (rounding_ == "old" && axis.scale < 1);
      places[i] = mode_ != "nearest"                  ? place
                  : rounding_ == "round_prefer_floor" ? std::ceil(place - 0.5)
                  : rounding_ == "round_prefer_ceil"  ? std::floor(place + 0.5)
                  : upward                            ? std::ceil(place)
                                                      : std::floor(place);
    }
    return places;
  }

  /// Interpolating the numbers 0, 1, ... shows where `operation` takes each output from.
  bool agrees(ir::Interpolate operation, const ResizedAxis& axis) const {
    operation.size = {1, axis.outputs};
    const Value numbers = counting(call_.input(), axis.inputs, kFloat32);
    const auto same = [blends = mode_ != "nearest"](double theirs, double ours) {
      return std::abs(theirs - ours) <= (blends ? 1e-6 * (1 + ours) : 0);
    };
    return std::ranges::equal(
        reals_in(operate(operation, {reshape(numbers, {1, 1, axis.inputs, 1})})), sources(axis),
        same);
  }

  std::optional<ir::Interpolate> as_interpolation(const Value& image,
                                                  const std::vector<ResizedAxis>& axes) const {
    const bool blends = mode_ != "nearest";
    if (axes.empty() || image.rank() < 3 || image.rank() > 4 || mode_ == "cubic" || crops() ||
        (blends && !image.is_float()))
      return std::nullopt;
    ir::Interpolate operation{
        blends ? ir::Interpolate::Method::kBilinear : ir::Interpolate::Method::kNearest,
        {image.rank() == 4 ? image.shape[2] : 1, image.shape.back()}};
    for (const ResizedAxis& axis : axes) {
      if (axis.axis < 2 || (blends && widening(axis) != 1)) return std::nullopt;
      operation.size[axis.axis + 2 - image.rank()] = axis.outputs;
    }
    for (const auto& [corners, centers] : {std::pair{false, false}, {false, true}, {true, false}}) {
      operation.align_corners = corners;
      operation.half_pixel_centers = centers;
      if (std::ranges::all_of(axes, [&](const auto& axis) { return agrees(operation, axis); }))
        return operation;
    }
    return std::nullopt;
  }

  /// Against aliasing, a filter that shrinks an axis covers that many more inputs.
  double widening(const ResizedAxis& axis) const {
    return call_.flag("antialias") ? std::max(1 / axis.scale, 1.0) : 1;
  }

  /// [output, input]
  std::vector<double> blending_weights(const ResizedAxis& axis) const {
    const bool is_cubic = mode_ == "cubic";
    const auto filter = [is_cubic, a = call_.real("cubic_coeff_a", -0.75)](double x) {
      if (!is_cubic) return std::max(1 - x, 0.0);
      if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
      return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
    };
    const bool inside_only = call_.flag("exclude_outside");
    const double width = widening(axis);
    const double reach = (is_cubic ? 2 : 1) * width;
    call_.builder.charge(sizeof(double) * axis.inputs * axis.outputs);
    std::vector<double> weights(static_cast<size_t>(axis.inputs) * axis.outputs);
    for (int32_t i = 0; i < axis.outputs; ++i) {
      const std::span row = std::span(weights).subspan(size_t{1} * i * axis.inputs, axis.inputs);
      const double place = std::clamp(place_of(axis, i), -reach, axis.inputs + reach);
      double sum = 0;
      for (auto tap = static_cast<int64_t>(std::ceil(place - reach));
           static_cast<double>(tap) <= place + reach; ++tap) {
        const int64_t source = std::clamp<int64_t>(tap, 0, axis.inputs - 1);
        if (inside_only && source != tap) continue;
        const double weight = filter(std::abs(static_cast<double>(tap) - place) / width);
        row[source] += weight;
        sum += weight;
      }
      for (double& weight : row) weight /= sum == 0 ? 1 : sum;
    }
    return weights;
  }

  Value resize_axis(const Value& value, const ResizedAxis& axis) const {
    Builder& builder = call_.builder;
    if (mode_ == "nearest")
      return gather(value, axis.axis, builder.constant(kInt32, {axis.outputs}, sources(axis)));
    const Value weights =
        builder.constant(kFloat32, {axis.outputs, axis.inputs}, blending_weights(axis));
    return move_axis(project(move_axis(value, axis.axis, -1), weights), -1, axis.axis);
  }

  Value fill_outside(const Value& value, const ResizedAxis& axis) const {
    std::vector<double> is_inside(axis.outputs);
    for (int32_t i = 0; i < axis.outputs; ++i)
      is_inside[i] = place_of(axis, i) == inside(axis, place_of(axis, i)) ? 1 : 0;
    const Value mask = call_.builder.constant(kBool, {axis.outputs}, is_inside);
    return select(along(mask, axis.axis, value.rank()), value,
                  scalar_like(value, call_.real("extrapolation_value", 0)));
  }

  const Call& call_;
  std::string_view mode_;
  std::string_view rounding_;
  std::string_view mapping_;
};

std::vector<double> list_at(const Call& call, size_t index) {
  return call.has_input(index) ? reals_in(call.input(index)) : std::vector<double>();
}

/// Of `scales` and `sizes`, one is empty.
std::vector<ResizedAxis> resized_axes(const Call& call, const std::vector<double>& scales,
                                      const std::vector<double>& sizes,
                                      const std::vector<double>& region) {
  const Value value = call.input();
  expect_rank(value, 1, ir::kMaxRank);
  const Axes stated = call.find("axes") ? call.integers("axes") : sequence(0, value.rank());
  const size_t count = stated.size();
  if ((sizes.empty() ? scales : sizes).size() != count ||
      (!region.empty() && region.size() != 2 * count) || std::ssize(stated) > value.rank())
    base::reject("it needs a scale or a size for each of {} axes", count);
  std::vector<ResizedAxis> axes;
  for (size_t i = 0; i < count; ++i) {
    ResizedAxis& axis = axes.emplace_back(ResizedAxis{value.axis(stated[i])});
    axis.inputs = value.shape[axis.axis];
    axis.scale = sizes.empty() ? scales[i] : sizes[i] / axis.inputs;
    if (region.empty()) continue;
    axis.start = region[i];
    axis.end = region[count + i];
    if (!std::isfinite(axis.start + axis.end)) base::reject("its region is not finite");
  }
  const auto policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (!sizes.empty() && policy != "stretch") {
    const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
    for (ResizedAxis& axis : axes) axis.scale = policy == "not_larger" ? least.scale : most.scale;
  }
  for (size_t i = 0; i < count; ++i) {
    ResizedAxis& axis = axes[i];
    axis.length = !sizes.empty() && policy == "stretch" ? sizes[i] : axis.scale * axis.inputs;
    const double outputs =
        sizes.empty() ? std::floor(static_cast<float>(axis.length)) : std::round(axis.length);
    if (!(outputs >= 1 && outputs <= ir::kMaxReach) || axis.inputs > ir::kMaxReach)
      base::reject("{} elements cannot be resized to {}", axis.inputs, outputs);
    axis.outputs = static_cast<int32_t>(outputs);
  }
  return axes;
}

Value read_upsample(Call& call) {
  const Attribute* stated = call.find("scales");
  const std::vector<double> scales =
      stated ? std::vector<double>(stated->reals.begin(), stated->reals.end()) : list_at(call, 1);
  return Resizer(call, true).resize(call.input(), resized_axes(call, scales, {}, {}));
}

Value read_resize(Call& call) {
  if (call.opset < 11) return read_upsample(call);
  const Resizer resizer(call, false);
  const std::vector<double> region = resizer.crops() ? list_at(call, 1) : std::vector<double>();
  return resizer.resize(call.input(),
                        resized_axes(call, list_at(call, 2), list_at(call, 3), region));
}

constexpr NamedReader kReaders[] = {{"Resize", read_resize}, {"Upsample", read_upsample}};

}  // namespace

std::span<const NamedReader> resize_readers() { return kReaders; }

}  // namespace npuforge::onnx
