// What the passes that join operators into layers share.
#pragma once

#include <algorithm>

#include "ir/operations.h"

namespace npuforge::compiler {

/// Makes the clamp of a Convolution or an Epilogue do the work of another that follows it.
template <typename Clamp>
void narrow(Clamp& clamp, decltype(Clamp::min) min, decltype(Clamp::max) max) {
  clamp.min = std::clamp(clamp.min, min, max);
  clamp.max = std::clamp(clamp.max, min, max);
}

/// The same, if the operation has an Epilogue.
inline bool narrow_epilogue(ir::Operation& operation, int32_t min, int32_t max) {
  return std::visit(
      [&](auto& kind) {
        constexpr bool kHasOne = requires { kind.epilogue; };
        if constexpr (kHasOne) narrow(kind.epilogue, min, max);
        return kHasOne;
      },
      operation);
}

/// The quantised layer for a dense or depthwise Convolution over two axes.
inline ir::Operation quantized_layer_of(const ir::Convolution& sums, const ir::Epilogue& epilogue) {
  const auto pair = [](const std::vector<int32_t>& list) { return std::array{list[0], list[1]}; };
  const ir::Sliding sliding{pair(sums.stride), pair(sums.dilation), pair(sums.pad_before),
                            pair(sums.pad_after)};
  if (sums.form == ir::Convolution::Form::kDepthwise) return ir::DepthwiseConv2d{sliding, epilogue};
  return ir::Conv2d{sliding, epilogue};
}

}  // namespace npuforge::compiler
