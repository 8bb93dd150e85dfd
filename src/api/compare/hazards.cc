#include "api/compare/hazards.h"

#include <fmt/core.h>

#include "ir/weighted_layer.h"
#include "numeric/float16.h"

namespace npuforge::api {
namespace {

/// A range this many times narrower than the one that sets the scale has lost five bits.
constexpr double kWideRatio = 32;
constexpr double kClippedShare = 0.05;
/// Fewer values than these say nothing about a range.
constexpr uint64_t kLeastValues = 16;
/// Masks use the lowest float32 for minus infinity, and are made on the CPU.
constexpr double kMaskValue = -1e38;

/// Other layers only move values, or have a fixed range, as a softmax does.
bool chooses_its_scale(const ir::Node& node) {
  return !node.op().outputs.empty() && is_quantized(node.output()) &&
         ir::epilogue_of(node.op().operation) != nullptr;
}

/// A range that ends where RELU, RELU6 or RELU_N1_TO_1 does is meant to be reached.
bool ends_an_activation(double rail, const ir::Tensor& tensor) {
  return std::ranges::any_of(std::array{0.0, 6.0, -1.0, 1.0}, [&](double end) {
    return std::abs(rail - end / tensor.scale()) <= 1 && (end == 0 || tensor.scale() < 0.1);
  });
}

/// The largest real weight of each output channel.
std::vector<double> weight_ranges(const ir::Tensor& weights, const ir::WeightedLayer& layer) {
  const std::vector<float>& scales = weights.quantization.scales;
  const Values values(weights, weights.constant.view());
  std::vector<double> ranges(layer.output_channels);
  const size_t each = values.size() / ranges.size();
  for (size_t channel = 0; channel < ranges.size(); ++channel) {
    double largest = 0;
    for (size_t i = 0; i < each; ++i) {
      const size_t index = layer.depthwise ? i * ranges.size() + channel : channel * each + i;
      largest = std::max(largest, std::abs(values[index]));
    }
    ranges[channel] = largest * scales[channel % scales.size()];
  }
  return ranges;
}

/// How many ranges are far narrower than the widest. Those of zero are dead, and lose nothing.
struct Spread {
  explicit Spread(const std::vector<double>& ranges) : widest(std::ranges::max(ranges)) {
    for (const double range : ranges) {
      live += range > 0 ? 1 : 0;
      narrow += range > 0 && range * kWideRatio <= widest ? 1 : 0;
    }
  }

  bool is_wide() const { return narrow > 0 && 4 * narrow >= live; }

  double widest;
  size_t live = 0;
  size_t narrow = 0;
};

}  // namespace

Hazards::Hazards(const ir::Node& node)
    : node_(node), channels_(chooses_its_scale(node) ? channels_of(node.output()) : 0) {}

void Hazards::observe(const Values& output) {
  look_for_overflow(node_.output(), output, kMaskValue);
  if (channels_.empty()) return;
  const Rails rails = rails_of(node_.output());
  const double low = ends_an_activation(rails.low, node_.output()) ? -HUGE_VAL : rails.low;
  const double high = ends_an_activation(rails.high, node_.output()) ? HUGE_VAL : rails.high;
  uint64_t clipped = 0;
  for (size_t i = 0; i < output.size();) {
    for (Extent& channel : channels_) {
      const double value = output[i++];
      channel.include(value);
      clipped += value == low || value == high ? 1 : 0;
    }
  }
  values_ += output.size();
  clipped_ += clipped;
}

void Hazards::observe_input(size_t index, const Values& input) {
  constexpr size_t kMask = 3;  // which never leaves the host
  if (index != kMask || !node_.as<ir::Attention>())
    look_for_overflow(node_.input(index), input, -HUGE_VAL);
}

void Hazards::look_for_overflow(const ir::Tensor& tensor, const Values& values, double above) {
  if (tensor.type != ElementType::kFloat32) return;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = base::load<float>(&values.bytes()[i * sizeof(float)]);
    if (std::abs(value) > std::max<double>(numeric::kLargestFloat16, std::abs(largest_)) &&
        value > above && std::isfinite(value)) {
      overflowing_ = &tensor;
      largest_ = value;
    }
  }
}

std::vector<Cause> Hazards::warnings() const {
  std::vector<Cause> causes;
  std::optional<Cause> mixed = mixed_operands();
  if (!mixed) mixed = mixed_channels();
  for (const std::optional<Cause>& cause : {overflow(), saturation(), channel_spread(), mixed}) {
    if (cause) causes.push_back(*cause);
  }
  return causes;
}

std::optional<Cause> Hazards::overflow() const {
  if (!overflowing_) return std::nullopt;
  return Cause{
      Cause::Kind::kFloat16Overflow,
      fmt::format("its {} '{}' overflows FP16: it reaches {:.4g}, and past {} an NPU holds "
                  "infinity; scale the values down before it, or use --calibrate",
                  overflowing_ == &node_.output() ? "output" : "input", overflowing_->name,
                  largest_, numeric::kLargestFloat16)};
}

std::optional<Cause> Hazards::saturation() const {
  const double share = static_cast<double>(clipped_) / static_cast<double>(values_);
  // One value at each end is just a range that fits.
  if (clipped_ <= 2 || share < kClippedShare) return std::nullopt;
  const Rails rails = rails_of(node_.output());
  const double scale = node_.output().scale();
  return Cause{Cause::Kind::kSaturation,
               fmt::format("{:.0f}% of its values saturate at an end of its range, {:.4g} to "
                           "{:.4g}; check the input's mean and std, or calibrate on inputs like "
                           "these",
                           100 * share, rails.low * scale, rails.high * scale)};
}

std::optional<Cause> Hazards::channel_spread() const {
  const std::optional<ir::WeightedLayer> layer = ir::WeightedLayer::of(node_);
  if (!layer) return std::nullopt;
  const ir::Tensor& weights = node_.input(1);
  if (!weights.is_constant() || weights.quantization.scales.empty()) return std::nullopt;
  const Spread spread(weight_ranges(weights, *layer));
  if (!spread.is_wide()) return std::nullopt;
  return Cause{
      Cause::Kind::kChannelSpread,
      fmt::format("its channel scales spread widely: the weights of {} of {} channels are {} or "
                  "more times smaller than the largest, {}; equalise the channels before "
                  "quantising",
                  spread.narrow, spread.live, kWideRatio,
                  weights.quantization.per_tensor() ? "and their one scale leaves them few steps"
                                                    : "so one scale for all would lose them")};
}

std::optional<Cause> Hazards::mixed_operands() const {
  if (!node_.is_one_of<ir::Add, ir::Concatenate>()) return std::nullopt;
  Extent scales;
  for (size_t i = 0; i < node_.op().inputs.size(); ++i) {
    const ir::Tensor& input = node_.input(i);
    if (is_quantized(input) && !input.is_constant()) scales.include(input.scale());
  }
  if (scales.high < scales.low * kWideRatio) return std::nullopt;
  return Cause{Cause::Kind::kMixedRanges,
               fmt::format("it mixes ranges: its inputs' scales go from {:.3g} to {:.3g}, so the "
                           "finest is mostly rounded away; bring them to like ranges, or keep them "
                           "apart",
                           scales.low, scales.high)};
}

std::optional<Cause> Hazards::mixed_channels() const {
  if (channels_.empty() || values_ < kLeastValues * channels_.size()) return std::nullopt;
  std::vector<double> ranges(channels_.size());
  std::ranges::transform(channels_, ranges.begin(), &Extent::width);
  const Spread spread(ranges);
  if (!spread.is_wide()) return std::nullopt;
  return Cause{Cause::Kind::kMixedRanges,
               fmt::format("its output mixes ranges: {} of {} channels span at most {:.0f} steps, "
                           "while the widest spans {:.0f}; bring them to like ranges, or split the "
                           "tensor",
                           spread.narrow, spread.live, std::floor(spread.widest / kWideRatio),
                           spread.widest)};
}

}  // namespace npuforge::api
