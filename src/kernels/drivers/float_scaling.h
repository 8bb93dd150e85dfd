#pragma once

#include <optional>
#include <span>

#include "kernels/drivers/support.h"
#include "kernels/micro/fused_kernels.h"

namespace npuforge::kernels {

/// The least and the greatest sum that any input can give a channel.
struct SumRange {
  int32_t least = INT32_MIN;
  int32_t greatest = INT32_MAX;
};

/// An Epilogue as FloatScales that give its bytes exactly, in half the instructions of integers.
class FloatScaling {
 public:
  /// Nothing if some channel has no such form. Channel c of the result is channel
  /// c % ranges.size() of the epilogue.
  static std::optional<FloatScaling> of(const Epilogue& epilogue, std::span<const SumRange> ranges,
                                        size_t channels);

  /// Valid as long as this object.
  FloatScales scales() const;

 private:
  explicit FloatScaling(size_t channels)
      : high_(channels), low_(channels), offsets_(channels), negative_offsets_(channels) {}

  PackedArray<float> high_;
  PackedArray<float> low_;
  PackedArray<float> offsets_;
  PackedArray<float> negative_offsets_;
  bool sign_matters_ = false;
};

}  // namespace npuforge::kernels
