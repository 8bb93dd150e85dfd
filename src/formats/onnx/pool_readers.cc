// Pools. A window that a Graph's pools lack, such as a dilated one, is folded tap by tap.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "formats/onnx/window.h"

namespace npuforge::onnx {
namespace {

using enum ir::Function;
using Fold = ir::Reduce::Fold;
using Window = std::vector<ir::Reach>;

struct Pool {
  explicit Pool(const Call& call)
      : image(call.input()), padded(window_over(call, image, call.integers("kernel_shape"))) {
    window = padded;
    for (size_t i = 0; i < window.size() && call.flag("ceil_mode"); ++i) {
      ir::Reach& reach = window[i];
      const int64_t end = int64_t{image.shape[i + 2]} + reach.pad_before;
      const int64_t room = std::max<int64_t>(end + reach.pad_after - span_of(reach), 0);
      // A window that would start past the image is left out.
      const int64_t last_start = base::round_up(room, reach.stride);
      if (last_start < end)
        reach.pad_after = std::max(reach.pad_after, bounded(last_start + span_of(reach) - end));
    }
  }

  Value image;
  Window padded;  ///< as the node says
  Window window;  ///< with what `ceil_mode` adds
};

bool is_plain(const Window& window) {
  return window.size() <= 2 && std::ranges::all_of(window, [](const ir::Reach& reach) {
           return reach.dilation == 1 && std::max(reach.pad_before, reach.pad_after) < reach.taps;
         });
}

Value plain_pool(const Value& image, const Window& window, bool average) {
  const Window both = with_a_row(window);
  const auto pair = [&](int32_t ir::Reach::*field) {
    return std::array{both[0].*field, both[1].*field};
  };
  const ir::Sliding sliding{
      pair(&ir::Reach::stride), {1, 1}, pair(&ir::Reach::pad_before), pair(&ir::Reach::pad_after)};
  const auto size = pair(&ir::Reach::taps);
  const ir::Operation pool = average ? ir::Operation(ir::AveragePool2d{size, sliding})
                                     : ir::Operation(ir::Pool2d{false, size, sliding});
  return to_channels_first(rearrange(pool, {to_channels_last(image)}), image.rank());
}

/// What each tap of a window along `axis` sees.
std::vector<Value> taps_along(const Value& value, int32_t axis, const ir::Reach& reach,
                              double filler) {
  constexpr int32_t kMaxTaps = 1024;
  if (reach.taps > kMaxTaps)
    base::reject("a window of {} is larger than the limit of {}", reach.taps, kMaxTaps);
  const int32_t size = ir::window_axis(value.shape[axis], reach).output;
  const Value padded = pad(value, axis, reach.pad_before, reach.pad_after, filler);
  std::vector<Value> taps;
  for (int32_t tap = 0; tap < reach.taps; ++tap)
    taps.push_back(slice(padded, axis, tap * reach.dilation, size, reach.stride));
  return taps;
}

Value sum_windows(Value value, const Window& window) {
  for (int32_t axis = 2; axis < value.rank(); ++axis) {
    const std::vector<Value> taps = taps_along(value, axis, window[axis - 2], 0);
    value = std::accumulate(taps.begin() + 1, taps.end(), taps[0]);
  }
  return value;
}

/// The number of each element. With `columns_first` the spatial axes count in reverse order.
Value element_numbers(const Value& image, bool columns_first) {
  Axes order = sequence(0, image.rank());
  ir::Shape shape = image.shape;
  if (columns_first) {
    std::reverse(order.begin() + 2, order.end());
    std::reverse(shape.begin() + 2, shape.end());
  }
  return transpose(reshape(counting(image, bounded(image.count()), ElementType::kInt64), shape),
                   order);
}

Value read_max_pool(Call& call) {
  auto [largest, padded, window] = Pool(call);
  if (is_plain(window) && !call.wants(1)) return plain_pool(largest, window, false);
  std::optional<Value> places;
  if (call.wants(1)) places = element_numbers(largest, call.flag("storage_order"));
  // From the last axis to the first, so that among equals the first in row order wins.
  for (int32_t axis = largest.rank() - 1; axis >= 2; --axis) {
    const std::vector<Value> taps = taps_along(largest, axis, window[axis - 2], -HUGE_VAL);
    const auto numbers = places ? taps_along(*places, axis, window[axis - 2], -1) : taps;
    largest = taps[0];
    if (places) places = numbers[0];
    for (size_t tap = 1; tap < taps.size(); ++tap) {
      if (places) {
        const Value is_padding = greater(scalar_like(*places, 0), *places);
        places =
            select(compute(kOr, {is_padding, greater(taps[tap], largest)}), numbers[tap], *places);
      }
      largest = compute(kMaximum, {largest, taps[tap]});
    }
  }
  if (places) call.give(1, *places);
  return largest;
}

/// With `whole_windows`, `count_include_pad` also counts what `ceil_mode` adds.
Value average_pool(const Call& call, bool whole_windows) {
  auto [image, padded, window] = Pool(call);
  expect_float(image);
  if (call.flag("count_include_pad")) {
    if (whole_windows) padded = window;
    ir::Pad amounts{{0, 0}, {0, 0}};
    for (size_t i = 0; i < window.size(); ++i) {
      amounts.before.push_back(std::exchange(window[i].pad_before, 0));
      amounts.after.push_back(padded[i].pad_after);
      window[i].pad_after -= padded[i].pad_after;
    }
    image = pad(image, amounts.before, amounts.after, scalar_like(image, 0));
  }
  if (is_plain(window)) return plain_pool(image, window, true);
  const Value sums = sum_windows(image, window);
  const Value ones =
      expand(scalar_like(image, 1), joined({1, 1}, {image.shape.begin() + 2, image.shape.end()}));
  return sums / sum_windows(ones, window);
}

/// What `ceil_mode` adds does not count in PyTorch or ONNX Runtime. ONNX's own test counts it, of a
/// dilated window, which PyTorch lacks.
Value read_average_pool(Call& call) {
  const auto is_dilated = [](int32_t dilation) { return dilation > 1; };
  return average_pool(call, std::ranges::any_of(call.integers("dilations"), is_dilated));
}

Value power(const Value& value, double exponent) {
  return compute(kPower, {value, scalar_like(value, exponent)});
}

Value read_norm_pool(Call& call) {
  const Pool pool(call);
  const auto order = static_cast<double>(call.integer("p", 2));
  return power(sum_windows(power(compute(kAbs, {pool.image}), order), pool.window), 1 / order);
}

Value read_global_average(Call& call) {
  const Value image = call.input();
  expect_rank(image, 3, ir::kMaxRank);
  expect_float(image);
  const Value input = to_channels_last(image);
  return to_channels_first(operate(ir::Mean{sequence(1, input.rank() - 1), true}, {input}),
                           image.rank());
}

Value read_global_max(Call& call) {
  const Value image = call.input();
  expect_rank(image, 3, ir::kMaxRank);
  if (image.rank() > 4) return reduce(image, Fold::kMaximum, sequence(2, image.rank()));
  Window window;
  for (int32_t axis = 2; axis < image.rank(); ++axis)
    window.push_back({image.shape[axis], 1, 1, 0, 0});
  return plain_pool(image, window, false);
}

Value read_local_response(Call& call) {
  const Value image = call.input();
  expect_rank(image, 2, ir::kMaxRank);
  const int32_t size = bounded(call.integer("size"));
  const Value squares =
      reshape(image * image, {1, image.shape[0], image.shape[1], image.volume(2, image.rank())});
  const Value sums =
      sum_windows(squares, {{size, 1, 1, (size - 1) / 2, size / 2}, {1, 1, 1, 0, 0}});
  const Value base =
      reshape(sums, image.shape) * (call.real("alpha", 1e-4) / size) + call.real("bias", 1);
  return image / power(base, call.real("beta", 0.75));
}

constexpr NamedReader kReaders[] = {
    {"AveragePool", read_average_pool}, {"GlobalAveragePool", read_global_average},
    {"GlobalMaxPool", read_global_max}, {"LRN", read_local_response},
    {"LpPool", read_norm_pool},         {"MaxPool", read_max_pool},
};

}  // namespace

Value average_whole_windows(Call& call) { return average_pool(call, true); }

std::span<const NamedReader> pool_readers() { return kReaders; }

}  // namespace npuforge::onnx
