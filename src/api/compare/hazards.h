// Weak spots in a model's own numbers, whichever target runs it.
#pragma once

#include <optional>
#include <vector>

#include "api/compare/values.h"
#include "ir/graph.h"
#include "npuforge/compare.h"

namespace npuforge::api {

/// Watches the reference's values of one layer's first output.
class Hazards {
 public:
  /// What `node` refers to must outlive it.
  explicit Hazards(const ir::Node& node);

  void observe(const Values& output);
  /// For a layer on an NPU, which narrows its float inputs too.
  void observe_input(size_t index, const Values& input);

  /// Those that the samples so far show.
  std::vector<Cause> warnings() const;

 private:
  void look_for_overflow(const ir::Tensor& tensor, const Values& values, double above);

  std::optional<Cause> overflow() const;
  std::optional<Cause> saturation() const;
  std::optional<Cause> channel_spread() const;
  std::optional<Cause> mixed_operands() const;
  std::optional<Cause> mixed_channels() const;

  ir::Node node_;
  const ir::Tensor* overflowing_ = nullptr;  ///< the one with the largest value past FP16's range
  double largest_ = 0;
  uint64_t values_ = 0;
  uint64_t clipped_ = 0;
  std::vector<Extent> channels_;  ///< empty unless the layer chooses its output's scale
};

}  // namespace npuforge::api
