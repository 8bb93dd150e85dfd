#include "targets/vivante/compile/limits.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "targets/vivante/compile/addition.h"
#include "targets/vivante/compile/averages.h"
#include "targets/vivante/compile/channel_groups.h"
#include "targets/vivante/compile/convolution.h"
#include "targets/vivante/compile/kinds.h"
#include "targets/vivante/compile/padding.h"
#include "targets/vivante/compile/ranges.h"
#include "targets/vivante/compile/table.h"
#include "targets/vivante/hw/coefficient_format.h"

namespace npuforge::vivante {

struct Subject {
  const ir::Node& node;
  const Chip& chip;
  Kinds kind = kind_of(node.op().operation);
  std::optional<ir::WeightedLayer> layer = ir::WeightedLayer::of(node);

  /// The first inputs; the others are parameters.
  size_t operands() const { return (kind & (kAdd | kRanges)) != 0 ? node.op().inputs.size() : 1; }
  kernels::Window pooling_window() const {
    const ir::Pool2d& pool = *node.as<ir::Pool2d>();
    return ir::window_over(node.input().shape, pool.size, pool.sliding);
  }
  ConvolutionPlan convolution() const { return plan_convolution(node, *layer, chip); }
  std::optional<NnJob> nn_job() const {
    if (layer) return convolution().job;
    if (kind == kAdd) return plan_addition(node, chip).job;
    return std::nullopt;
  }
};

namespace {

using compiler::unless;
using compiler::Violation;

/// For a predicate that needs no chip.
template <Violation (*kPredicate)(const ir::Node&)>
Violation on_any_chip(const Subject& subject) {
  return kPredicate(subject.node);
}

Violation is_quantized(const Subject& subject) {
  for (size_t i = 0; i <= subject.operands(); ++i) {
    const ir::Tensor* tensor =
        i < subject.operands() ? &subject.node.input(i) : &subject.node.output();
    if (!numeric::is_8_bit(tensor->type)) return std::string(name_of(tensor->type));
    if (!tensor->quantization.per_tensor()) return "no single scale";
  }
  return std::nullopt;
}

Violation reads_activations(const Subject& subject) {
  for (size_t i = 0; i < subject.operands(); ++i) {
    if (subject.node.input(i).is_constant()) return fmt::format("'{}'", subject.node.input(i).name);
  }
  return std::nullopt;
}

Violation is_one_image(const Subject& subject) {
  const ir::Shape& shape = subject.node.output().shape;
  const bool holds =
      subject.layer ? subject.layer->batches == 1 : shape.size() == 4 && shape[0] == 1;
  return unless(holds, "an output of {}", ir::to_string(shape));
}

Violation does_not_broadcast(const Subject& subject) {
  const ir::Node& node = subject.node;
  return unless(
      std::min(node.input(0).elements(), node.input(1).elements()) == node.output().elements(),
      "{} and {}", ir::to_string(node.input(0).shape), ir::to_string(node.input(1).shape));
}

Violation clamps_like_relu(const Subject& subject) {
  const ir::Epilogue* epilogue = ir::epilogue_of(subject.node.op().operation);
  const ir::Tensor& output = subject.node.output();
  const bool low_end =
      epilogue->min == numeric::lowest_8_bit(output.type) || epilogue->min == output.zero_point();
  return unless(low_end && epilogue->max == numeric::highest_8_bit(output.type),
                "a clamp from {} to {} in {}", epilogue->min, epilogue->max, name_of(output.type));
}

Violation has_a_small_stride(const Subject& subject) {
  const auto& [rows, columns] = subject.layer->window;
  return unless(std::max(rows.stride, columns.stride) <= 32, "{}x{}", rows.stride, columns.stride);
}

Violation has_a_small_kernel(const Subject& subject) {
  const ConvolutionPlan plan = subject.convolution();
  return unless(plan.folded || plan.job.kernel_rows <= kMaxKernelSize, "{}", plan.job.kernel_rows);
}

Violation starts_near_the_image(const Subject& subject) {
  const NnJob job = subject.convolution().job;
  const int offset = std::max(job.rows_before, job.columns_before);
  return unless(offset <= kMaxOffset, "{}", offset);
}

Violation has_few_enough_weights(const Subject& subject) {
  const NnJob job = subject.convolution().job;
  const double weights = 1.0 * job.output.channels * (job.depthwise ? 1 : job.input.channels) *
                         job.kernel_rows * job.kernel_columns;
  return unless(weights <= kMaxJobWeights, "{:.0f}", weights);
}

Violation adds_accurately(const Subject& subject) {
  const double error = plan_addition(subject.node, subject.chip).worst_error;
  return unless(error < kMaxAdditionError, "up to {:.1f} steps before rounding", error);
}

Violation has_a_usual_scale(const Subject& subject) {
  float scale = subject.nn_job().value().scale;
  // A channel with a smaller factor than the range allows is a constant.
  if (subject.layer && has_channel_scales(subject.node))
    scale = static_cast<float>(std::max(std::ranges::max(channel_factors(subject.node)), 1.0));
  return unless(numeric::Rescale{0, scale_shift(scale)}.is_valid(), "{:.3g}", scale);
}

Violation pads_with_the_zero_point(const Subject& subject) {
  if (subject.node.op().inputs.size() == 1) return std::nullopt;
  return fmt::format("'{}'", subject.node.input(1).name);
}

Violation pads_one_outer_axis(const Subject& subject) {
  const auto* pad = subject.node.as<ir::Pad>();
  const PaddingPlan plan = plan_padding(subject.node, subject.chip);
  return unless(plan.interleaved || plan.planar, "{} before and {} after",
                ir::to_string(pad->before), ir::to_string(pad->after));
}

Violation is_smooth(const Subject& subject) {
  const int error = plan_table(subject.node).worst_error;
  return unless(error <= 1, "{} steps", error);
}

Violation averages_pixels(const Subject& subject) {
  if (!subject.node.as<ir::Mean>() || Average::of(subject.node)) return std::nullopt;
  return compiler::axes_of(subject.node);
}

Violation averages_inside_the_image(const Subject& subject) {
  return unless(!Average::of(subject.node)->is_padded(), "{}", compiler::shapes_of(subject.node));
}

Violation has_a_square_window(const Subject& subject) {
  constexpr int kLargest = 13;
  const auto [rows, columns] = subject.pooling_window();
  const auto holds = [&, first = rows](const kernels::WindowAxis& axis) {
    return axis.taps == first.taps && axis.stride == first.stride && axis.dilation == 1 &&
           axis.taps >= 2 && axis.taps <= kLargest && axis.stride <= 2 &&
           axis.pad_before < axis.taps && axis.position(axis.output - 1, 0) < axis.input;
  };
  return unless(holds(rows) && holds(columns), "{}x{} with a stride of {}x{}", rows.taps,
                columns.taps, rows.stride, columns.stride);
}

Violation is_made_of_ranges(const Subject& subject) {
  const auto [interleaved, planar] = range_layouts(subject.node);
  return unless(interleaved || planar, "{}", compiler::shapes_of(subject.node));
}

/// Every TP job that the operator may come to need, whatever layout its neighbours have.
std::vector<std::optional<TpJob>> tp_jobs(const Subject& subject) {
  std::vector<std::optional<TpJob>> jobs;
  std::vector<ImageSize> images;
  if (subject.layer) {
    const ConvolutionPlan plan = subject.convolution();
    jobs = {plan.reshuffle};
    images = {plan.input, plan.job.output};
  } else if (subject.node.as<ir::Pad>()) {
    const PaddingPlan plan = plan_padding(subject.node, subject.chip);
    jobs = {plan.interleaved, plan.planar};
    images = {image_size(subject.node.input()), image_size(subject.node.output())};
  } else if (subject.kind == kMaximum) {
    images = {image_size(subject.node.input()), image_size(subject.node.output())};
    for (TpJob& job : max_pool(subject.pooling_window(), images[0].channels))
      jobs.emplace_back(std::move(job));
  } else if (subject.kind == kTable) {
    jobs = {look_up(as_interleaved(image_size(subject.node.input())), {}, subject.chip)};
  } else if (subject.kind == kAverage) {
    images = {image_size(subject.node.input())};
  } else if (subject.kind == kRanges) {
    for (size_t i = 0; i < subject.operands(); ++i)
      jobs.emplace_back(copy(images.emplace_back(image_size(subject.node.input(i))), subject.chip));
    images.push_back(image_size(subject.node.output()));
    if (range_layouts(subject.node).interleaved) images.clear();
  }
  for (const ImageSize& image : images) {
    if (image.pixels() > 1) jobs.insert(jobs.end(), {transpose(image, 0), detranspose(image, 0)});
  }
  return jobs;
}

Violation fits_the_descriptors(const Subject& subject) {
  try {
    if (const std::optional<NnJob> job = subject.nn_job()) pack(describe(*job, subject.chip));
    for (const std::optional<TpJob>& job : tp_jobs(subject)) {
      if (job) std::ranges::for_each(job->parts, pack<TpDescriptor>);
    }
  } catch (const Error& overflow) {
    return overflow.what();
  }
  return std::nullopt;
}

constexpr std::string_view kWithoutJobs =
    "only weighted layers, sums, differences, pooling, functions of one value, PAD, RESHAPE, "
    "concatenations and slices have NPU jobs";
constexpr std::string_view kNotALayer =
    "a TOSA convolution must be an int8 CONV2D or DEPTHWISE_CONV2D with constant parameters, read "
    "only by a RESCALE to int8, and unable to overflow";

constexpr auto kList = std::to_array<compiler::Limit<Subject>>({
    {kAll, is_quantized, "the NPU computes only on quantised 8-bit tensors",
     "Quantise to uint8 or int8"},
    {kAll, reads_activations, "only weights and biases may be constants",
     "Fold the constant into a bias"},
    {kTable | kAverage, on_any_chip<compiler::has_fixed_parameters>, compiler::kFixedParameters},
    {kAverage, averages_pixels, "a mean must be over all the pixels of one image"},
    {kAverage, averages_inside_the_image, "an average's windows must lie inside the image",
     "Use VALID padding"},
    {kWeighted | kPad | kMaximum, is_one_image, "a job works on one image, so the batch must be 1",
     "Export with a batch of 1. A fully connected layer may have any"},
    {kAdd, does_not_broadcast, "ADD and SUB cannot broadcast"},
    {kWeighted | kAdd, clamps_like_relu,
     "the only activation is RELU; RELU6 works if the output's range ends at 6",
     "Calibrated RELU6 layers have such a range"},
    {kWeighted, has_a_small_stride, "a stride may be at most 32"},
    {kWeighted, has_a_small_kernel,
     "a kernel may span at most 9 pixels, after dilation and division by its stride"},
    {kWeighted, starts_near_the_image, "a window may start at most 4 pixels outside the image"},
    {kWeighted, has_few_enough_weights,
     "a layer may have at most 2^28 weights once it is expanded to a full convolution"},
    {kAdd, adds_accurately,
     "8-bit weights must match a sum's input scales to within one step of the output",
     "Only an output far finer than its inputs fails this"},
    {kWeighted | kAdd, has_a_usual_scale,
     "the factor from sums to outputs must lie between 2^-47 and 2^15"},
    {kPad, pads_with_the_zero_point, "PAD can add only the zero point"},
    {kPad, pads_one_outer_axis,
     "PAD may add more than 3 to the rows or to the channels, but not to both", "Pad in two steps"},
    {kTable, on_any_chip<compiler::has_one_factor>, compiler::kOneFactor},
    {kTable, is_smooth,
     "a function must be within one step of straight lines between the entries of the chip's "
     "table"},
    {kMaximum, has_a_square_window,
     "max pooling needs a square window of 2 to 13 pixels, and a stride of 1 or 2"},
    {kRanges, is_made_of_ranges,
     "a concatenation or a slice must be along the channels or the outermost axis alone, with no "
     "steps"},
    {kAll & ~kReshape, fits_the_descriptors,
     "every size must fit its field in the job's descriptor",
     "Stay within 8,191 rows and columns, and 16,383 output channels"},
});

}  // namespace

const compiler::Limits<Subject>& limits() {
  static constexpr compiler::Limits<Subject> kLimits{
      [](const ir::Operation& operation) -> uint32_t { return kind_of(operation); }, kWithoutJobs,
      kList};
  return kLimits;
}

uint32_t limited_as(const ir::Operation& operation) {
  const uint32_t kind = kind_of(operation);
  return kind == kAverage ? kind | kWeighted : kind;
}

std::optional<compiler::Refusal> find_broken_limit(const ir::Node& node, const Chip& chip) {
  if (node.as<ir::Convolution>()) return compiler::Refusal{kNotALayer, compiler::types_of(node)};
  const Subject subject{node, chip};
  std::optional<compiler::Refusal> refusal = limits().find_broken(node.op().operation, subject);
  if (refusal || subject.kind != kAverage) return refusal;
  return find_broken_limit(Average::of(node)->layer(), chip);
}

}  // namespace npuforge::vivante
