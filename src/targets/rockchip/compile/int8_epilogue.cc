#include "targets/rockchip/compile/int8_epilogue.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace npuforge::rockchip::compile {
namespace {

/// The vendor gives the channel with the largest factor a multiplier of 1 in this many bits.
constexpr int kVendorShift = 14;
/// What the stages may add to a result before it is rounded, in steps. Below a half, ours differs
/// by at most one even from a reference that rounds twice.
constexpr double kTolerance = 0.45;
constexpr double kFinestUnit = 1.0 / 64;

/// Mesa's, which has run on boards: it rounds the scale up.
OutputConverter mesa_converter(double factor, int32_t offset) {
  OutputConverter converter = converter_for(factor, offset);
  converter.scale = static_cast<int32_t>(std::ldexp(factor, converter.shift)) + 1;
  return converter;
}

struct Channel {
  size_t index = 0;
  double factor = 0;
  double bias = 0;
  double zero_sum = 0;  ///< what the input's zero point adds to the chip's sums
  /// The sums that can occur and are not clamped, without the bias; or else the nearest one.
  double lowest_sum = 0;
  double highest_sum = 0;
};

std::vector<Channel> channels_of(const QuantizedFilter& layer) {
  const size_t count = layer.factors.size();
  std::vector<int32_t> totals(count);
  std::vector<int32_t> magnitudes(count);
  const auto* weights = reinterpret_cast<const int8_t*>(layer.weights.data());
  const size_t run = layer.filter.depthwise ? 1 : layer.weights.size() / count;
  for (size_t first = 0, index = 0; first < layer.weights.size(); first += run) {
    int32_t total = 0;
    int32_t magnitude = 0;
    for (const int8_t weight : std::span(weights + first, run)) {
      total += weight - layer.weight_zero;
      magnitude += std::abs(weight - layer.weight_zero);
    }
    totals[index] += total;
    magnitudes[index] += magnitude;
    if (++index == count) index = 0;
  }

  std::vector<Channel> channels;
  for (size_t index = 0; index < count; ++index) {
    const double factor = layer.factors[index];
    const double bias = layer.biases[index];
    const double total = totals[index];
    const double centre = (-0.5 - layer.input_zero) * total;
    const double reach = 127.5 * magnitudes[index];
    const auto sum_at = [&](int32_t value) {
      const double sum = (value - layer.output_zero) / std::max(factor, 0x1p-100) - bias;
      return std::clamp(sum, centre - reach, centre + reach);
    };
    channels.push_back({index, factor, bias, layer.input_zero * total,
                        sum_at(layer.clamp.lowest - 1), sum_at(layer.clamp.highest + 1)});
  }
  return channels;
}

/// One way to spend the bits of BS. Its result is (sum + addend) * multiplier / 2^shift, in `unit`s
/// above the stored value `origin`.
struct Form {
  double unit = 1;  ///< in steps of the output
  int shift = 0;
  int32_t origin = 0;
  std::vector<int32_t> addends;
  std::vector<int16_t> multipliers;  ///< 0 for the channels that it leaves out
  std::vector<Channel> left_out;
};

/// A multiplier has few bits where a factor is far below the largest. The addend then puts the
/// error at zero in the middle of the sums that matter, not at a sum of zero. A channel is left out
/// if it is still not within `tolerance`, and its factor is below `accepted`.
Form make_form(const QuantizedFilter& layer, std::span<const Channel> channels, Form form,
               double tolerance, double accepted = INFINITY) {
  form.addends.resize(layer.factors.size());
  form.multipliers.resize(layer.factors.size());
  const double grain = std::ldexp(form.unit, -form.shift);
  for (const Channel& channel : channels) {
    const auto& [index, factor, bias, zero_sum, lowest_sum, highest_sum] = channel;
    const double middle = (lowest_sum + highest_sum) / 2;
    double wanted = (middle + bias) * factor + layer.output_zero - form.origin;
    // Of a channel that is always clamped, only the side matters.
    const double beyond = 512 + factor;
    if (factor < grain) wanted = std::clamp(wanted, -beyond, beyond);
    const double least = std::ceil(std::abs(wanted) / grain / INT32_MAX * 1.25);
    const double multiplier =
        std::min<double>(std::max({std::round(factor / grain), least, 1.0}), INT16_MAX);
    const double used = multiplier * grain;
    const double addend =
        std::clamp<double>(std::round(wanted / used - middle) - zero_sum, INT32_MIN, INT32_MAX);
    const double error = std::abs(used - factor) * (highest_sum - middle) +
                         std::abs((middle + zero_sum + addend) * used - wanted);
    if (error >= tolerance && factor < accepted) {
      form.left_out.push_back(channel);
    } else {
      form.multipliers[index] = static_cast<int16_t>(multiplier);
      form.addends[index] = static_cast<int32_t>(addend);
    }
  }
  return form;
}

double largest_factor(std::span<const Channel> channels) {
  return std::ranges::max(channels, {}, &Channel::factor).factor;
}

/// The vendor's form if it is accurate, and otherwise one that uses all bits.
Form choose_form(const QuantizedFilter& layer, std::span<const Channel> channels) {
  const double factor = largest_factor(channels);
  const double largest = std::max(factor, 0x1p-32);
  Form form =
      make_form(layer, channels, {largest, kVendorShift, layer.output_zero}, kTolerance - largest);
  if (form.left_out.empty()) return form;
  const double grain = largest / INT16_MAX;
  const int shift = std::clamp(std::ilogb(kFinestUnit / grain), 0, kVendorShift);
  const double unit = std::ldexp(grain, shift);
  return make_form(layer, channels, {unit, shift, layer.output_zero}, kTolerance - unit,
                   factor / 16);
}

Affine multiplying_stage(const QuantizedFilter& layer, const Form& form, Schedule& schedule) {
  const std::vector offsets(form.addends.size(), static_cast<int16_t>(-layer.weight_zero));
  return {
      .shift = form.shift,
      .per_channel = schedule.add_operands({base::bytes_of(form.addends), base::bytes_of(offsets),
                                            base::bytes_of(form.multipliers)})};
}

/// BN clamps, from zero on.
Stages finish(const Affine& bs, const Form& form, Clamp clamp) {
  Stages stages{bs};
  const auto in_units = [&](int32_t steps) {
    return std::clamp<double>(std::round(steps / form.unit), INT32_MIN, INT32_MAX);
  };
  stages.bn.relu = clamp != Clamp{};
  const int32_t origin = stages.bn.relu ? clamp.lowest : form.origin;
  if (origin != form.origin) stages.bn.addend = in_units(form.origin - origin);
  if (clamp.highest != INT8_MAX) stages.bn.ceiling = in_units(clamp.highest - origin);
  stages.output = mesa_converter(form.unit, origin);
  return stages;
}

}  // namespace

Arithmetic set_arithmetic(const QuantizedFilter& layer, bool in_whole_steps,
                          Convolution& convolution, Schedule& schedule) {
  convolution.weights = schedule.add_constant(pack_weights(layer.filter, layer.weights));
  convolution.pad_value = layer.input_zero;
  const std::vector<Channel> channels = channels_of(layer);
  const auto [lowest, highest] = layer.clamp;

  if (in_whole_steps) {
    const int shift = converter_for(largest_factor(channels), 0).shift;
    const Form form = make_form(layer, channels, {1, shift, lowest}, kTolerance);
    if (form.left_out.empty()) {
      convolution.stages = {.bs = multiplying_stage(layer, form, schedule),
                            .output = {.offset = lowest}};
      convolution.stages.bs.relu = true;
      convolution.stages.bs.ceiling = highest - lowest;
      return {true};
    }
  }

  Form form = choose_form(layer, channels);
  const bool is_per_tensor =
      form.shift == kVendorShift &&
      std::ranges::count(form.multipliers, 1 << kVendorShift) == std::ssize(channels);
  if (is_per_tensor) convolution.weight_offset = -layer.weight_zero;
  convolution.stages = finish(
      is_per_tensor ? Affine{.per_channel = schedule.add_operands({base::bytes_of(form.addends)})}
                    : multiplying_stage(layer, form, schedule),
      form, layer.clamp);
  Arithmetic arithmetic{.idle = std::clamp(layer.output_zero, lowest, highest)};
  while (!form.left_out.empty()) {
    form = choose_form(layer, form.left_out);
    arithmetic.further.push_back(
        finish(multiplying_stage(layer, form, schedule), form, layer.clamp));
  }
  return arithmetic;
}

}  // namespace npuforge::rockchip::compile
