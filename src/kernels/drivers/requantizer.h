#pragma once

#include <optional>
#include <vector>

#include "kernels/micro/micro_kernels.h"
#include "kernels/quantized.h"

namespace npuforge::kernels {

/// An Epilogue reduced to the cheapest form of the `requantize` micro-kernel that is exact for all
/// of its channels and every sum.
class Requantizer {
 public:
  /// What turning one sum into a byte costs, in multiply-adds.
  static constexpr double kWork = 12;

  /// `channels` says whether the rows or the columns of a block are the epilogue's channels.
  Requantizer(const Epilogue& epilogue, ScaleAxis channels, const MicroKernels& micro);
  Requantizer(const Requantizer&) = delete;
  Requantizer& operator=(const Requantizer&) = delete;

  void operator()(SumBlock block) const;

 private:
  const MicroKernels& micro_;
  std::vector<ScaleGroup> scales_;
  Requantization requantization_;
  std::optional<Epilogue> plain_;  ///< set if a channel has no integer form
};

}  // namespace npuforge::kernels
