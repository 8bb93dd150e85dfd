#include "targets/vivante/compile/addition.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace npuforge::vivante {
namespace {

constexpr int64_t kMaxImageSide = 8191;

/// Any rectangle of the right area would do. This is the one that has run on boards, or, where that
/// is too wide for its field, the flattest that fits.
ImageSize fold(const ir::Tensor& tensor) {
  const int64_t count = tensor.elements();
  const int64_t pixels = count / (tensor.shape.empty() ? 1 : tensor.shape.back());
  int64_t rows = 128;
  while (rows >= 32 && pixels % rows != 0) rows /= 2;
  if (rows < 32) {
    for (rows = 63; pixels % rows != 0;) --rows;
  }
  for (int64_t other = 1; count / rows > kMaxImageSide && other <= kMaxImageSide; ++other) {
    if (count % other == 0 && other > rows) rows = other;
  }
  return {rows, count / rows, 1};
}

/// One 2x2 kernel on two planes.
NnJob job_on_planes(const ir::Tensor& tensor) {
  const ImageSize plane = fold(tensor);
  return {.input = {plane.rows, plane.columns, 2},
          .output = plane,
          .kernel_rows = 2,
          .kernel_columns = 2};
}

/// The forms that have run on version 8, with a kernel for each line of the output. Their weights
/// grow with the square of the lines, so they serve only where those are few.
std::optional<NnJob> job_on_lines(const ir::Tensor& tensor) {
  constexpr int64_t kMostLines = 256;
  const auto [rows, columns, channels] = image_size(tensor);
  const auto in_bands = [&](int64_t lines, int band) -> std::optional<NnJob> {
    const int64_t length = tensor.elements() / lines;
    if (2 * lines % band != 0 || lines > kMostLines || length > kMaxImageSide) return {};
    return NnJob{.input = {band, length, 2 * lines / band},
                 .output = {1, length, lines},
                 .kernel_rows = band};
  };
  if (auto job = in_bands(rows, 4)) return job;
  if (auto job = in_bands(channels, 3)) return job;
  if (channels > kMostLines || std::max(rows, columns) > kMaxImageSide) return {};
  return NnJob{.input = {rows, columns, 2 * channels}, .output = {rows, columns, channels}};
}

struct Weighting {
  int first = 0;
  int second = 0;  ///< negative in a difference
  int32_t bias = 0;
  float scale = 0;
  double worst_error = 0;
};

/// Gives the operand with the larger scale the weight `heavier`. The job removes the first
/// operand's zero point from both, and the bias makes that right for the second.
Weighting weigh(const ir::Node& node, int heavier, const Chip& chip) {
  const float first_scale = node.input(0).scale();
  const auto* combine = node.as<ir::Combine>();
  const bool subtracts = combine && combine->rule == ir::Combine::Rule::kDifference;
  const float second_scale = subtracts ? -node.input(1).scale() : node.input(1).scale();
  const int first_zero = unsigned_zero_point(node.input(0));
  const int second_zero = unsigned_zero_point(node.input(1));
  const float ratio = second_scale / first_scale;
  if (!std::isnormal(ratio)) return {.worst_error = INFINITY};
  const float step = std::max(std::abs(ratio), 1.0F) / static_cast<float>(heavier);

  Weighting weighting{.first = static_cast<int>(std::lround(1.0 / step)),
                      .second = static_cast<int>(std::lround(double{ratio} / step)),
                      .bias = static_cast<int32_t>(
                          std::lround((first_zero - second_zero) * (double{ratio} / step))),
                      .scale = first_scale * step / node.output().scale()};
  // Both weights must fit one byte, around one zero point.
  if (weighting.first - weighting.second > 255) return {.worst_error = INFINITY};
  if (chip.is_v8()) weighting.bias = (first_zero - second_zero) * weighting.second;
  // The error is linear in both inputs, so it peaks at a corner.
  for (const int a : {0, 255}) {
    for (const int b : {0, 255}) {
      const double exact =
          double{first_scale} * (a - first_zero) + double{second_scale} * (b - second_zero);
      const int sum =
          weighting.first * (a - first_zero) + weighting.second * (b - first_zero) + weighting.bias;
      const double error = sum * double{weighting.scale} - exact / node.output().scale();
      weighting.worst_error = std::max(weighting.worst_error, std::abs(error));
    }
  }
  return weighting;
}

/// The full range of weights is usually good enough. If not, a smaller pair may be nearer the
/// ratio.
Weighting best_weighting(const ir::Node& node, const Chip& chip) {
  Weighting best = weigh(node, 255, chip);
  if (best.worst_error < kMaxAdditionError) return best;
  for (int heavier = 254; heavier > 0; --heavier) {
    const Weighting candidate = weigh(node, heavier, chip);
    if (candidate.worst_error < best.worst_error) best = candidate;
  }
  return best;
}

}  // namespace

AdditionPlan plan_addition(const ir::Node& node, const Chip& chip) {
  const Weighting weighting = best_weighting(node, chip);
  const std::optional<NnJob> on_lines = chip.is_v8() ? job_on_lines(node.output()) : std::nullopt;
  AdditionPlan plan{.job = on_lines ? *on_lines : job_on_planes(node.output()),
                    .worst_error = weighting.worst_error};

  // In every form, the first half of a kernel reads the first operand.
  const int64_t kernels = plan.job.output.channels;
  const int64_t half = plan.job.input.channels * plan.job.kernel_rows * plan.job.kernel_columns / 2;
  const int zero = std::max(-weighting.second, 0);
  plan.job.weight_zero_point = zero;
  plan.bank = {.kernels = std::vector(kernels, KernelBank::Kernel{weighting.bias}),
               .planes_per_kernel = plan.job.input.channels,
               .weights = std::vector<uint8_t>(kernels * 2 * half, zero)};
  for (int64_t kernel = 0; kernel < kernels; ++kernel) {
    plan.bank.weights[kernel * 2 * half + kernel] = zero + weighting.first;
    plan.bank.weights[kernel * 2 * half + half + kernel] = zero + weighting.second;
  }
  plan.job.input_zero_point = unsigned_zero_point(node.input(0));
  plan.job.scale = weighting.scale;
  plan.job.end_like(node);
  return plan;
}

}  // namespace npuforge::vivante
