#include <algorithm>

#include "compiler/byte_functions.h"
#include "targets/rockchip/compile/convolution_works.h"
#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/int8_average.h"
#include "targets/rockchip/compile/int8_pointwise.h"
#include "targets/rockchip/compile/int8_weighted.h"
#include "targets/rockchip/compile/limits.h"

namespace npuforge::rockchip::compile {
namespace {

enum Kinds : uint8_t {
  kWeighted = 1,
  kAverage = 2,
  kBinary = 4,
  kScaling = 8,
  kFunction = 16,
  kUnfused = 32,  ///< a convolution whose sums are its output
  kAll = kWeighted | kAverage | kBinary | kScaling | kFunction,
};

uint32_t kind_of(const ir::Operation& operation) {
  if (is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected>(operation)) return kWeighted;
  if (is_one_of<ir::AveragePool2d, ir::Mean>(operation)) return kAverage;
  if (const auto* pool = std::get_if<ir::Pool2d>(&operation)) return pool->average ? kAverage : 0;
  if (is_one_of<ir::Add, ir::Combine>(operation)) return kBinary;
  if (is_one_of<ir::Quantize, ir::Requantize>(operation)) return kScaling;
  if (is_one_of<ir::Convolution>(operation)) return kUnfused;
  return compiler::is_byte_function(operation) ? kFunction : 0;
}

Violation is_fused(const ir::Node& node) { return compiler::types_of(node); }

Violation is_not_transposed(const ir::Node& node) {
  return unless(node.as<ir::Convolution>()->form != ir::Convolution::Form::kTransposed,
                "weights of {}", ir::to_string(node.input(1).shape));
}

Violation has_8_bits(const ir::Node& node) {
  if (numeric::is_8_bit(node.input().type) && numeric::is_8_bit(node.output().type))
    return std::nullopt;
  return compiler::types_of(node);
}

Violation has_usual_factors(const ir::Node& node) {
  const std::vector<double> factors = factors_of(node);
  const double largest = factors.empty() ? 1 : std::ranges::max(factors);
  return unless(largest <= kLargestFactor, "{:.3g}", largest);
}

Violation has_a_small_kernel(const ir::Node& node) {
  if (const auto layer = ir::WeightedLayer::of(node)) return has_a_small_window(layer->window);
  const Average average = *Average::of(node);
  return average.is_global() ? std::nullopt : has_a_small_window(average.window);
}

Violation fits_the_buffer(const ir::Node& node) {
  return has_room_in_the_cbuf(outline_of(*ir::WeightedLayer::of(node)));
}

Violation has_few_enough_weights(const ir::Node& node) {
  const int64_t bytes = Filter::of(outline_of(*ir::WeightedLayer::of(node))).bytes();
  return unless(bytes <= kMostTensorBytes, "{}", bytes);
}

Violation averages_pixels(const ir::Node& node) {
  if (!node.as<ir::Mean>() || Average::of(node)) return std::nullopt;
  return compiler::axes_of(node);
}

Violation has_little_padding(const ir::Node& node) {
  const auto [rows, columns] = Average::of(node)->window;
  const auto holds = [](const kernels::WindowAxis& axis) {
    return axis.dilation == 1 && axis.pad_before >= 0 &&
           std::max(axis.pad_before, overhang(axis)) <= std::min(axis.taps - 1, 3);
  };
  return unless(holds(rows) && holds(columns), "{}x{} before a window of {}x{}", rows.pad_before,
                columns.pad_before, rows.taps, columns.taps);
}

Violation averages_in_two_stages(const ir::Node& node) {
  const Average average = *Average::of(node);
  return unless(!average.is_global() || average.has_cells(), "{}x{}", average.window.rows.input,
                average.window.columns.input);
}

Violation adds_or_multiplies(const ir::Node& node) {
  if (binary_of(node)) return std::nullopt;
  const ir::Combine::Rule rule = node.as<ir::Combine>()->rule;
  if (rule == ir::Combine::Rule::kQuotient) return "a quotient";
  return rule == ir::Combine::Rule::kLeakyProduct ? "PRELU" : "a squared difference";
}

Violation adds_accurately(const ir::Node& node) {
  const double error = binary_of(node)->worst_error();
  return unless(error < 0.5, "up to {:.1f} steps before rounding", error);
}

Violation broadcasts_images(const ir::Node& node) {
  const ir::Shape& shape = node.output().shape;
  const bool is_plain =
      is_unary(node) ||
      std::min(node.input(0).elements(), node.input(1).elements()) == node.output().elements();
  return unless(is_plain || shape.size() <= 4, "{} and {}", ir::to_string(node.input(0).shape),
                ir::to_string(node.input(1).shape));
}

constexpr auto kLimits = std::to_array<Limit>({
    {kUnfused, is_not_transposed, "no mode of the NPU is known to transpose a convolution"},
    {kUnfused, is_fused,
     "an integer convolution must have 8 bits, two axes and constant parameters; in TOSA it must "
     "also be read only by a RESCALE to int8, and be unable to overflow"},
    {kAll, has_8_bits, "integers must have 8 bits on both sides of a layer",
     "Quantise to uint8 or int8"},
    {kAll, has_small_tensors, kSmallTensors},
    {kAverage | kFunction, compiler::has_fixed_parameters, compiler::kFixedParameters},
    {kAll, has_usual_factors, "one step of an input or a sum may be at most 4,096 of the output"},
    {kScaling, compiler::has_one_factor, compiler::kOneFactor},
    {kAverage, averages_pixels,
     "a mean must be over one dimension or two adjacent ones, and not over the last"},
    {kAverage, has_little_padding,
     "an average may have 3 pixels of padding, and fewer than its window has"},
    {kWeighted | kAverage, has_a_small_kernel, kSmallWindow},
    {kAverage, averages_in_two_stages,
     "a global average may cover 217x217 pixels; if its output is finer than its input, only those "
     "that form a rectangle of up to 105x217"},
    {kWeighted, fits_the_buffer, kRoomInTheCbuf},
    {kWeighted, has_few_enough_weights,
     "weights may take 256 MiB, once a depth multiplier is expanded to a full convolution"},
    {kBinary, adds_or_multiplies, "two tensors can only be added, subtracted or multiplied"},
    {kBinary, adds_accurately,
     "15-bit multipliers must match a sum's input scales to within half a step of the output",
     "Only an output far finer than its inputs fails this"},
    {kBinary, broadcasts_images, "only tensors of up to four dimensions broadcast"},
});

}  // namespace

const Limits& int8_limits() {
  static constexpr Limits kTable{kind_of, "no mode of the NPU is known to compute this on integers",
                                 kLimits};
  return kTable;
}

}  // namespace npuforge::rockchip::compile
