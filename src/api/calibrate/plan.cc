#include "api/calibrate/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/weighted_layer.h"

namespace npuforge::calibration {
namespace {

/// A lone layer with a lesser share of the multiply-adds saves less than its conversions cost.
constexpr double kLeastLoneShare = 0.001;

constexpr const char* kLoneLayer = "it is a tiny layer between float operators";

bool is_tiny(const ir::Node& layer, double all_multiply_adds) {
  return static_cast<double>(ir::multiply_adds(layer)) < kLeastLoneShare * all_multiply_adds;
}

std::string describe_mixture(float small, float large) {
  return fmt::format(
      "it mixes ranges: one scale for values up to {:.3g} would leave {:.2g} steps to the part "
      "that is within {:.3g}",
      large, 255 * small / large, small);
}

std::optional<std::string> mixed_parts(const FloatGraph& floats, ir::TensorId id,
                                       std::span<const Extremes> extremes) {
  const std::optional<size_t> maker = floats.maker(id);
  if (!maker || !floats.node(*maker).as<ir::Concatenate>()) return std::nullopt;
  const float large = extremes[id].whole().magnitude();
  for (const ir::TensorId part : floats.operands(*maker)) {
    const float small = extremes[part].whole().magnitude();
    if (small > 0 && small * kMixedRatio <= large) return describe_mixture(small, large);
  }
  return std::nullopt;
}

}  // namespace

Bars find_bars(const FloatGraph& floats, std::span<const Extremes> extremes) {
  Bars bars;
  for (const ir::TensorId id : floats.activations()) {
    if (!extremes[id].is_finite()) {
      bars[id] = "it holds infinite or huge values, or NaN";
    } else if (const std::optional<Mixture> mixture = extremes[id].mixture()) {
      bars[id] = describe_mixture(mixture->small, mixture->large);
    } else if (std::optional<std::string> reason = mixed_parts(floats, id, extremes)) {
      bars[id] = *std::move(reason);
    }
  }
  return bars;
}

Plan::Plan(const FloatGraph& floats, const Bars& bars) : floats_(&floats) {
  for (size_t index = 0; index < floats.size(); ++index)
    multiply_adds_ += static_cast<double>(ir::multiply_adds(floats.node(index)));
  // A move hands on the very values that must not be rounded.
  Bars all = bars;
  for (size_t index = 0; index < floats.size(); ++index) {
    reasons_.push_back(first_objection(index, all));
    if (floats.role(index) != Role::kMove || floats.node(index).as<ir::Slice>()) continue;
    for (const ir::TensorId id : floats.operands(index)) {
      if (all.contains(id)) all.emplace(floats.result(index), reasons_.back());
    }
  }
  for (size_t index = floats.size(); index-- > 0;) {
    if (is_int8(index)) reasons_[index] = later_objection(index);
  }
}

/// From the operator itself and those before it.
std::string Plan::first_objection(size_t index, const Bars& bars) const {
  const ir::Node node = floats_->node(index);
  for (const ir::TensorId id : node.op().outputs) {
    if (bars.contains(id)) return bars.at(id);
  }
  if (node.is_one_of<ir::LayerNormalize, ir::Attention, ir::Softmax, ir::L2Normalize>())
    return "normalisations, softmax and attention lose too much in int8";
  if (floats_->role(index) == Role::kFloat) return "calibration has no int8 form of this operator";
  const std::vector<ir::TensorId> operands = floats_->operands(index);
  for (const ir::TensorId id : operands) {
    if (bars.contains(id)) return "it reads a tensor that has to stay in float";
  }
  if (std::ranges::any_of(operands, [&](ir::TensorId id) { return is_made_in_int8(id); }))
    return {};
  if (floats_->role(index) != Role::kLayer)
    return "its inputs are float, so rounding them would gain nothing";
  // Once the tail has begun, such a layer would only take the rest of it back to int8.
  const bool is_in_tail = floats_->is_exposed(floats_->result(index));
  return is_in_tail && is_tiny(node, multiply_adds_) ? kLoneLayer : "";
}

/// From those after it.
std::string Plan::later_objection(size_t index) const {
  const ir::TensorId result = floats_->result(index);
  const ir::Node node = floats_->node(index);
  const Role role = floats_->role(index);
  if (role == Role::kLayer) {
    const bool is_lone = !is_read_in_int8(result) && !is_made_in_int8(node.op().inputs[0]);
    return is_lone && is_tiny(node, multiply_adds_) ? kLoneLayer : "";
  }
  if (std::ranges::any_of(floats_->readers(result), [&](size_t reader) {
        return floats_->node(reader).as<ir::LayerNormalize>() != nullptr;
      })) {
    return "it belongs to a transformer's residual stream, whose outliers need float";
  }
  // These end a network's body as often as they begin its tail.
  const bool may_end = role == Role::kClamp ||
                       node.is_one_of<ir::Pool2d, ir::AveragePool2d, ir::Mean>() ||
                       (role == Role::kArithmetic && node.as<ir::Add>());
  if (may_end || is_read_in_int8(result)) return {};
  return "no int8 operator reads it, so rounding it would gain nothing";
}

bool Plan::is_made_in_int8(ir::TensorId id) const {
  const std::optional<size_t> maker = floats_->maker(id);
  return maker && is_int8(*maker);
}

bool Plan::is_read_in_int8(ir::TensorId id) const {
  return std::ranges::any_of(floats_->readers(id), [&](size_t reader) { return is_int8(reader); });
}

bool Plan::is_rounded(ir::TensorId id) const {
  if (!is_made_in_int8(id)) return is_read_in_int8(id);
  const std::optional<size_t> reader = floats_->only_reader(id);
  if (!reader || !is_int8(*reader)) return true;
  if (floats_->role(*reader) == Role::kClamp)
    return floats_->role(*floats_->maker(id)) == Role::kMove;
  return floats_->role(*reader) != Role::kFunction || !is_made_by_table(id);
}

/// A clamp that follows a layer or a sum is a part of that instead.
bool Plan::is_made_by_table(ir::TensorId id) const {
  if (!is_made_in_int8(id)) return false;
  const size_t maker = *floats_->maker(id);
  if (floats_->role(maker) != Role::kClamp) return floats_->role(maker) == Role::kFunction;
  const std::optional<size_t> before = floats_->maker(floats_->operands(maker)[0]);
  return before && is_int8(*before) && floats_->role(*before) == Role::kFunction;
}

ir::TensorId Plan::stored_result(size_t index) const {
  ir::TensorId id = floats_->result(index);
  while (!is_rounded(id)) id = floats_->result(floats_->readers(id)[0]);
  return id;
}

double Plan::int8_share() const {
  double in_int8 = 0;
  for (size_t index = 0; index < floats_->size(); ++index) {
    if (is_int8(index)) in_int8 += static_cast<double>(ir::multiply_adds(floats_->node(index)));
  }
  return multiply_adds_ > 0 ? in_int8 / multiply_adds_ : 0;
}

}  // namespace npuforge::calibration
