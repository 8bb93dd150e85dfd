#include "formats/onnx/window.h"

#include <algorithm>

namespace npuforge::onnx {

std::vector<ir::Reach> stated_window(const Call& call, const ir::Shape& taps) {
  const size_t axes = taps.size();
  const auto list = [&](const char* name, size_t size, int32_t least) {
    std::vector<int32_t> values = call.integers(name);
    if (values.empty()) values.assign(size, least);
    if (values.size() != size || std::ranges::min(values) < least ||
        std::ranges::max(values) > ir::kMaxReach)
      base::reject("its {} do not fit a window of {}", name, ir::to_string(taps));
    return values;
  };
  if (std::ranges::min(taps) < 1 || std::ranges::max(taps) > ir::kMaxReach)
    base::reject("a window of {} is out of range", ir::to_string(taps));
  const auto strides = list("strides", axes, 1);
  const auto dilations = list("dilations", axes, 1);
  const auto pads = list("pads", 2 * axes, 0);
  std::vector<ir::Reach> window;
  for (size_t i = 0; i < axes; ++i) {
    window.push_back({taps[i], strides[i], dilations[i], pads[i], pads[axes + i]});
    if (span_of(window.back()) > ir::kMaxReach) base::reject("its dilations are out of range");
  }
  return window;
}

std::vector<ir::Reach> window_over(const Call& call, const Value& image, const ir::Shape& taps) {
  expect_rank(image, 3, 5);
  if (std::ssize(taps) != image.rank() - 2) {
    base::reject("a window of {} does not fit an input of shape {}", ir::to_string(taps),
                 ir::to_string(image.shape));
  }
  std::vector<ir::Reach> window = stated_window(call, taps);
  const auto mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (size_t i = 0; i < window.size() && mode != "NOTSET"; ++i) {
    ir::Reach& reach = window[i];
    const int32_t total =
        mode == "VALID" ? 0 : ir::same_padding(image.shape[i + 2], span_of(reach), reach.stride);
    reach.pad_before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    reach.pad_after = total - reach.pad_before;
  }
  return window;
}

Value with_a_row(const Value& value) {
  if (value.rank() != 3) return value;
  return reshape(value, {value.shape[0], value.shape[1], 1, value.shape[2]});
}

std::vector<ir::Reach> with_a_row(std::vector<ir::Reach> window) {
  if (window.size() == 1) window.insert(window.begin(), {1, 1, 1, 0, 0});
  return window;
}

Value to_channels_last(const Value& image) { return move_axis(with_a_row(image), 1, -1); }

Value to_channels_first(const Value& image, int32_t rank) {
  const Value result = move_axis(image, -1, 1);
  return rank == 3 ? reshape(result, {result.shape[0], result.shape[1], result.shape[3]}) : result;
}

}  // namespace npuforge::onnx
