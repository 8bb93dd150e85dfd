// Weak spots in a model's own quantisation, whichever target runs it.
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

  /// Those that the samples so far show.
  std::vector<Cause> warnings() const;

 private:
  std::optional<Cause> saturation() const;
  std::optional<Cause> channel_spread() const;
  std::optional<Cause> mixed_operands() const;
  std::optional<Cause> mixed_channels() const;

  ir::Node node_;
  uint64_t values_ = 0;
  uint64_t clipped_ = 0;
  std::vector<Extent> channels_;  ///< empty unless the layer chooses its output's scale
};

}  // namespace npuforge::api
