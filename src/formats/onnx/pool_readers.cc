// Pools. A window that a Graph's pools lack, such as a dilated one, is folded tap by tap.
#include <algorithm>
#include <cmath>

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

Value fold_windows(Value value, const Window& window, Fold fold) {
  constexpr int32_t kMaxTaps = 1024;
  for (int32_t axis = 2; axis < value.rank(); ++axis) {
    const ir::Reach& reach = window[axis - 2];
    if (reach.taps > kMaxTaps)
      base::reject("a window of {} is larger than the limit of {}", reach.taps, kMaxTaps);
    const int32_t size = ir::window_axis(value.shape[axis], reach).output;
    const Value padded =
        pad(value, axis, reach.pad_before, reach.pad_after, fold == Fold::kSum ? 0 : -HUGE_VAL);
    value = slice(padded, axis, 0, size, reach.stride);
    for (int32_t tap = 1; tap < reach.taps; ++tap) {
      const Value next = slice(padded, axis, tap * reach.dilation, size, reach.stride);
      value = fold == Fold::kSum ? value + next : compute(kMaximum, {value, next});
    }
  }
  return value;
}

Value read_max_pool(Call& call) {
  const Pool pool(call);
  return is_plain(pool.window) ? plain_pool(pool.image, pool.window, false)
                               : fold_windows(pool.image, pool.window, Fold::kMaximum);
}

Value read_average_pool(Call& call) {
  auto [image, padded, window] = Pool(call);
  expect_float(image);
  if (call.flag("count_include_pad")) {
    ir::Pad amounts{{0, 0}, {0, 0}};
    for (size_t i = 0; i < window.size(); ++i) {
      amounts.before.push_back(std::exchange(window[i].pad_before, 0));
      amounts.after.push_back(padded[i].pad_after);
      window[i].pad_after -= padded[i].pad_after;
    }
    image = pad(image, amounts.before, amounts.after, scalar_like(image, 0));
  }
  if (is_plain(window)) return plain_pool(image, window, true);
  const Value sums = fold_windows(image, window, Fold::kSum);
  const Value ones =
      expand(scalar_like(image, 1), joined({1, 1}, {image.shape.begin() + 2, image.shape.end()}));
  return sums / fold_windows(ones, window, Fold::kSum);
}

Value power(const Value& value, double exponent) {
  return compute(kPower, {value, scalar_like(value, exponent)});
}

Value read_norm_pool(Call& call) {
  const Pool pool(call);
  const auto order = static_cast<double>(call.integer("p", 2));
  return power(fold_windows(power(compute(kAbs, {pool.image}), order), pool.window, Fold::kSum),
               1 / order);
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
      fold_windows(squares, {{size, 1, 1, (size - 1) / 2, size / 2}, {1, 1, 1, 0, 0}}, Fold::kSum);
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

std::span<const NamedReader> pool_readers() { return kReaders; }

}  // namespace npuforge::onnx
