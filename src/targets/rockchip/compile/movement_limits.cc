#include <algorithm>

#include "ir/weighted_layer.h"
#include "numeric/values.h"
#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/limits.h"
#include "targets/rockchip/compile/movement.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

using compiler::shapes_of;

enum Kinds : uint8_t {
  kReshape = 1,
  kConcatenate = 2,
  kSlice = 4,
  kPad = 8,
  kMaximum = 16,
  kResize = 32,
  kAll = 63,
};

uint32_t kind_of(const ir::Operation& operation) {
  if (is_one_of<ir::Reshape>(operation)) return kReshape;
  if (is_one_of<ir::Concatenate>(operation)) return kConcatenate;
  if (is_one_of<ir::Slice>(operation)) return kSlice;
  if (is_one_of<ir::Pad>(operation)) return kPad;
  if (const auto* pool = std::get_if<ir::Pool2d>(&operation)) return pool->average ? 0 : kMaximum;
  return is_one_of<ir::Interpolate, ir::Resize>(operation) ? kResize : 0;
}

Violation has_a_usual_type(const ir::Node& node) {
  const ElementType type = node.output().type;
  return unless(
      node.input().type == type && (numeric::is_8_bit(type) || type == ElementType::kFloat32 ||
                                    type == ElementType::kFloat16),
      "{}", compiler::types_of(node));
}

Violation keeps_the_channels(const ir::Node& node) {
  const int32_t channels = cube_of(node.input()).channels;
  const ir::Shape& shape = node.output().shape;
  const bool flattens =
      shape.size() == 2 && node.input().shape.size() > 2 && shape[0] == node.input().shape[0];
  return unless(flattens || cube_of(node.output()).channels == channels, "{}", shapes_of(node));
}

Violation joins_whole_atoms(const ir::Node& node) {
  const Cube output = cube_of(node.output());
  if (node.as<ir::Concatenate>()->axis + 1 != std::ssize(node.output().shape)) return std::nullopt;
  const int32_t atom = atom_channels(output.type);
  int64_t spread = 0;
  for (size_t i = 0; i < node.op().inputs.size(); ++i) {
    const int32_t channels = node.input(i).shape.back();
    if (spread > 0 || (channels % atom != 0 && i + 1 < node.op().inputs.size()))
      spread += base::round_up(channels, atom);
  }
  return unless(spread <= kMostSelectedChannels, "{}", spread);
}

Violation has_few_channels_to_move(const ir::Node& node) {
  if (node.as<ir::Concatenate>()) return joins_whole_atoms(node);
  const Cube input = cube_of(node.input());
  const Cube output = cube_of(node.output());
  const auto* slice = node.as<ir::Slice>();
  const bool moves =
      slice ? !slice->start.empty() && slice->start.back() % atom_channels(input.type) != 0
            : input.channels != output.channels;
  const int32_t channels = slice ? output.channels + atom_channels(input.type) : output.channels;
  return unless(!moves || channels <= kMostSelectedChannels, "{}", output.channels);
}

Violation keeps_the_batch(const ir::Node& node) {
  const ir::Shape& from = node.input().shape;
  const ir::Shape& to = node.output().shape;
  const ptrdiff_t outer = std::max<ptrdiff_t>(std::ssize(from) - 3, 0);
  return unless(!from.empty() && std::equal(from.begin(), from.begin() + outer, to.begin()), "{}",
                shapes_of(node));
}

Violation takes_every_element(const ir::Node& node) {
  const std::vector<int32_t>& step = node.as<ir::Slice>()->step;
  return unless(std::ranges::count(step, 1) == std::ssize(step), "{}", ir::to_string(step));
}

Violation pads_with_a_constant(const ir::Node& node) {
  if (node.op().inputs.size() == 1) return std::nullopt;
  const ir::Tensor& value = node.input(1);
  return unless(
      value.is_constant() && (numeric::is_8_bit(value.type) ||
                              numeric::load_value<double>(value.type, value.constant.data()) == 0),
      "'{}'", value.name);
}

Violation pools_near_the_image(const ir::Node& node) {
  constexpr int32_t kMostTaps = 64;
  const auto& [average, size, sliding, ignore_nan] = *node.as<ir::Pool2d>();
  bool holds = true;
  for (const size_t i : {0, 1}) {
    holds &= size[i] <= kMostTaps && sliding.stride[i] <= kMostPoolingTaps &&
             sliding.dilation[i] == 1 && sliding.pad_before[i] >= 0 && sliding.pad_after[i] >= 0 &&
             std::max(sliding.pad_before[i], sliding.pad_after[i]) < size[i];
  }
  return unless(holds, "{}x{}, stride {}x{}", size[0], size[1], sliding.stride[0],
                sliding.stride[1]);
}

/// Whether output position o takes the input's o / `factor`, and nothing else.
bool repeats_along(const ir::Node& node, size_t axis, int32_t factor) {
  const int32_t inputs = node.input().shape[axis + 1];
  if (const auto* interpolate = node.as<ir::Interpolate>()) {
    if (inputs == 1 || factor == 1) return true;
    // Other ratios are rounded in float32, and that must not take a position below a whole one.
    const float ratio = static_cast<float>(inputs) / static_cast<float>(inputs * factor);
    return interpolate->method == ir::Interpolate::Method::kNearest &&
           !interpolate->align_corners && inputs * factor <= 1 << 16 &&
           (interpolate->half_pixel_centers || double{ratio} * factor >= 1);
  }
  const ir::Resize& resize = *node.as<ir::Resize>();
  const int64_t numerator = resize.numerator[axis];
  const int64_t denominator = resize.denominator[axis];
  const int64_t first = 2 * int64_t{resize.offset[axis]} + numerator;
  return !resize.bilinear &&
         (inputs == 1 || (numerator == factor * denominator && first >= 0 &&
                          first + 2 * (numerator - denominator) < 2 * numerator));
}

Violation repeats_pixels(const ir::Node& node) {
  constexpr int32_t kMostRepeats = 16;
  const ir::Shape& from = node.input().shape;
  const ir::Shape& to = node.output().shape;
  bool holds = true;
  for (const size_t axis : {0, 1}) {
    const int32_t factor = to[axis + 1] / from[axis + 1];
    holds = holds && to[axis + 1] % from[axis + 1] == 0 &&
            (factor <= kMostRepeats || from[1] * from[2] == 1) && repeats_along(node, axis, factor);
  }
  const auto* interpolate = node.as<ir::Interpolate>();
  const bool blends = interpolate ? interpolate->method != ir::Interpolate::Method::kNearest
                                  : node.as<ir::Resize>()->bilinear;
  return unless(holds, "{}, {}", blends ? "bilinear" : "nearest", shapes_of(node));
}

constexpr auto kLimits = std::to_array<Limit>({
    {kAll, has_a_usual_type, "the NPU moves only 8-bit values and floats"},
    {kAll, has_small_tensors, kSmallTensors},
    {kAll, has_constants_in_range, kConstantsInRange},
    {kReshape, keeps_the_channels,
     "the NPU stores channels apart, so a reshape must keep the last dimension or flatten each "
     "image"},
    {kSlice | kPad, keeps_the_batch, "only the last three dimensions can be sliced or padded"},
    {kSlice, takes_every_element, "a slice must have steps of 1"},
    {kConcatenate | kSlice | kPad, has_few_channels_to_move,
     "at most 4,096 channels can be moved by other than a multiple of 16 bytes"},
    {kPad, pads_with_a_constant, "padding must be a constant, and for floats zero"},
    {kMaximum, pools_near_the_image,
     "a maximum's window may have 64 rows and columns, a stride of 8, and less padding than its "
     "size"},
    {kResize, repeats_pixels,
     "a resize must repeat whole pixels, up to 16 times along each axis; no mode is known that "
     "blends them",
     "Resize to the nearest pixel"},
});

}  // namespace

bool is_movement(const ir::Operation& operation) { return kind_of(operation) != 0; }

const Limits& movement_limits() {
  static constexpr Limits kTable{kind_of, "", kLimits};
  return kTable;
}

}  // namespace npuforge::rockchip::compile
