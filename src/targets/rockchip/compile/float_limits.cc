#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/constant_parameters.h"
#include "kernels/drivers/support.h"
#include "targets/rockchip/compile/float_chain.h"
#include "targets/rockchip/compile/float_convolutions.h"
#include "targets/rockchip/compile/float_layers.h"
#include "targets/rockchip/compile/float_operands.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

using ir::Function;
using ir::Node;
using ir::Tensor;

enum Kind : uint32_t {
  kConvolution = 1,
  kProduct = 2,
  kAttention = 4,
  kElementwise = 8,
  kAverage = 16,
  kMovement = 32,
  kAll = 63
};

/// Each has tasks of its own.
constexpr int64_t kMostMatrices = 4096;
constexpr int64_t kMostBytes = ir::kMaxElements;
constexpr int64_t kMostRowPixels = 4096;

uint32_t kind_of(const ir::Operation& operation) {
  if (std::holds_alternative<ir::Convolution>(operation)) return kConvolution;
  if (std::holds_alternative<ir::MatrixProduct>(operation)) return kProduct;
  if (std::holds_alternative<ir::Attention>(operation)) return kAttention;
  if (std::holds_alternative<ir::Add>(operation)) return kElementwise;
  if (std::holds_alternative<ir::Mean>(operation)) return kAverage;
  if (const auto* pool = std::get_if<ir::Pool2d>(&operation); pool && pool->average)
    return kAverage;
  if (const auto* elementwise = std::get_if<ir::Elementwise>(&operation))
    return has_stages(elementwise->function) ? kElementwise : 0U;
  return std::holds_alternative<ir::Reshape>(operation) ? kMovement : 0U;
}

bool applies(const Node& node, Function function) {
  const auto* elementwise = node.as<ir::Elementwise>();
  return elementwise && elementwise->function == function;
}

/// NaN if any value is. Magnitudes rise with their bits.
float largest_magnitude(const Tensor& constant) {
  const bool is_single = constant.type == ElementType::kFloat32;
  const std::vector<float> decoded = is_single ? std::vector<float>() : floats_in(constant);
  const base::ByteView bytes = is_single ? constant.constant.view() : base::bytes_of(decoded);
  uint32_t largest = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof largest)
    largest = std::max(largest, base::load<uint32_t>(&bytes[at]) << 1);
  return std::bit_cast<float>(largest >> 1);
}

Violation unless_normal(float magnitude) {
  return unless(magnitude == 0 || (magnitude >= kLeastNormalHalf && magnitude <= kLargestHalf),
                "{}", magnitude);
}

Violation types(const Node& node) {
  const auto is_taken = [](ElementType type) {
    return type == ElementType::kFloat32 || type == ElementType::kFloat16;
  };
  for (size_t i = 0; i < node.op().inputs.size(); ++i) {
    const Tensor& input = node.input(i);
    // An integer constant is the shift of a multiplication.
    const bool is_parameter = input.is_constant() && !numeric::is_float(input.type);
    if (!is_taken(input.type) && !(is_parameter && i > 0 && largest_magnitude(input) == 0))
      return std::string(name_of(input.type));
  }
  return unless(is_taken(node.output().type), "{}", name_of(node.output().type));
}

Violation sizes(const Node& node) {
  const int64_t bytes = std::max(cube_of(node.input()).bytes(), cube_of(node.output()).bytes());
  return unless(bytes <= kMostBytes, "{} bytes", bytes);
}

Violation form(const Node& node) {
  if (node.as<ir::Convolution>()->form == ir::Convolution::Form::kTransposed) return "transposed";
  return unless(node.input().shape.size() == 4, "{} axes", node.input().shape.size() - 2);
}

Violation constant_weights(const Node& node) {
  return unless(node.input(1).is_constant() && node.input(2).is_constant(), "computed at run time");
}

Violation weight_range(const Node& node) {
  if (!node.input(1).is_constant()) return std::nullopt;
  return unless_normal(largest_magnitude(node.input(1)));
}

Violation constant_range(const Node& node) {
  // A clamp's bounds may be anything, and a mask stays on the host.
  const size_t count = node.as<ir::Attention>() ? 3 : node.op().inputs.size();
  for (size_t i = 0; i < count && !applies(node, Function::kClamp); ++i) {
    // Weights have a limit of their own.
    if (!node.input(i).is_constant() || (i == 1 && kind_of(node.op().operation) <= kProduct))
      continue;
    if (const float largest = largest_magnitude(node.input(i)); !(largest <= kLargestHalf))
      return fmt::format("{}", largest);
  }
  return std::nullopt;
}

Violation factor_range(const Node& node) {
  if (const auto* attention = node.as<ir::Attention>())
    return unless_normal(std::abs(attention->scale));
  const bool divides = applies(node, Function::kDivide);
  for (size_t i = 0; i < 2 && (divides || applies(node, Function::kMultiply)); ++i) {
    if (!node.input(i).is_constant()) continue;
    float largest = 0;
    for (const float value : floats_in(node.input(i)))
      largest = std::max(largest, std::abs(divides ? 1 / value : value));
    if (Violation violation = unless_normal(largest)) return violation;
  }
  return std::nullopt;
}

Violation unless_window_fits(const kernels::WindowAxis& axis) {
  const auto most = [](const Field& field) { return field.value(~uint32_t{0}); };
  return unless(
      axis.taps <= most(cna::kernel_width) && axis.stride <= most(cna::stride_x) &&
          axis.dilation <= most(cna::dilation_x) && axis.pad_before >= 0 &&
          axis.pad_before <= most(cna::pad_left) &&
          axis.position(axis.output - 1, axis.taps - 1) - axis.input < most(cna::pad_left) &&
          axis.position(0, axis.taps - 1) >= 0 && axis.position(axis.output - 1, 0) < axis.input,
      "{} taps, stride {}, dilation {}, padding {}", axis.taps, axis.stride, axis.dilation,
      axis.pad_before);
}

Violation window(const Node& node) {
  const auto [rows, columns] = float_window(node);
  const Violation violation = unless_window_fits(rows);
  return violation ? violation : unless_window_fits(columns);
}

Violation row_length(const Node& node) {
  const ir::Shape& image = node.input().shape;
  if (node.as<ir::Convolution>() && is_pointwise(float_window(node))) return std::nullopt;
  return unless(
      std::max(image[2], node.as<ir::Mean>() ? 1 : node.output().shape[2]) <= kMostRowPixels &&
          image[0] <= kMostMatrices,
      "{}", ir::to_string(image));
}

Violation cbuf(const Node& node) {
  const kernels::Window layer = float_window(node);
  const int32_t inputs = node.input().shape.back();
  const int32_t outputs = node.output().shape.back();
  const bool depthwise = node.as<ir::Convolution>()->form == ir::Convolution::Form::kDepthwise;
  return unless(channels_per_sum(layer, inputs, depthwise && inputs == outputs) > 0,
                "{}x{} taps, dilation {}x{}", layer.rows.taps, layer.columns.taps,
                layer.rows.dilation, layer.columns.dilation);
}

Violation multiplier(const Node& node) {
  constexpr int32_t kMostChannels = 64;
  const int32_t inputs = node.input().shape.back();
  const int32_t outputs = node.output().shape.back();
  return unless(node.as<ir::Convolution>()->form != ir::Convolution::Form::kDepthwise ||
                    inputs == outputs || inputs <= kMostChannels,
                "{} to {} channels", inputs, outputs);
}

Violation matrices(const Node& node) {
  const auto* attention = node.as<ir::Attention>();
  const int64_t count = int64_t{node.input().shape[0]} * (attention ? attention->heads : 1);
  return unless(count <= kMostMatrices, "{}", count);
}

/// The three sides of every product, each padded to whole tiles, bound all that is arranged for it.
Violation arranged_operands(const Node& node) {
  const auto* attention = node.as<ir::Attention>();
  if (!attention && node.input(1).is_constant()) return std::nullopt;
  const auto padded = [](int64_t size) { return base::round_up(size, int64_t{32}); };
  const int64_t heads = attention ? attention->heads : 1;
  const int64_t rows = padded(node.input().shape[1]);
  const int64_t columns = padded(node.input(1).shape[attention ? 1 : 2]);
  const int64_t depth =
      padded(std::max(node.input().shape[2], attention ? node.output().shape[2] : 1) / heads);
  const int64_t longest_sum = attention ? std::max(depth, columns) : depth;
  const double elements = static_cast<double>(node.input().shape[0] * heads) *
                          std::max({rows * columns, rows * depth, columns * depth});
  return unless(longest_sum * 2 <= kMostKernelBytes && elements * sizeof(float) <= kMostBytes,
                "sums of {} and {:.0f} elements", longest_sum, elements);
}

Violation broadcast(const Node& node) {
  const std::optional<size_t> main = main_operand(node);
  if (!main) return fmt::format("no computed operand of {}", ir::to_string(node.output().shape));
  if (operand_count(node) == 1) return std::nullopt;
  const Tensor& other = node.input(1 - *main);
  const Spread spread = spread_of(other, node.output());
  // A computed row that is added may be a mask, which float16 cannot hold.
  const bool may_repeat = other.is_constant() ||
                          (applies(node, Function::kMultiply) && spread == Spread::kEveryChannel);
  return unless(spread == Spread::kEveryElement || (spread != Spread::kOther && may_repeat),
                "{} over {}", ir::to_string(other.shape), ir::to_string(node.output().shape));
}

Violation parameters(const Node& node) {
  const bool leaks = applies(node, Function::kLeakyRelu);
  if (!leaks && !applies(node, Function::kDivide) && !applies(node, Function::kClamp))
    return std::nullopt;
  if (!ir::has_constant_parameters(node)) return "computed at run time";
  const Tensor& first = node.input(1);
  if (first.elements() > 1 && first.elements() != first.shape.back())
    return ir::to_string(first.shape);
  const float slope = std::ranges::max(floats_in(first));
  return unless(!leaks || slope <= 1, "a slope of {}", slope);
}

Violation square(const Node& node) {
  const std::vector<ir::TensorId>& inputs = node.op().inputs;
  return unless(!applies(node, Function::kMultiply) || inputs[0] != inputs[1], "a square");
}

Violation average(const Node& node) {
  const auto* pool = node.as<ir::Pool2d>();
  if (!pool)
    return unless(averages_all_pixels(node), "axes {}", ir::to_string(node.as<ir::Mean>()->axes));
  const ir::Sliding& sliding = pool->sliding;
  constexpr std::array kNone{0, 0};
  if (sliding.pad_before != kNone || sliding.pad_after != kNone) return "padding";
  for (size_t i = 0; i < 2 && !averages_all_pixels(node); ++i) {
    if (Violation violation =
            unless_window_fits({node.input().shape[i + 1], node.output().shape[i + 1],
                                pool->size[i], sliding.stride[i]}))
      return violation;
  }
  return std::nullopt;
}

constexpr Limit kList[] = {
    {kAll, types, "floats must be float32 or float16"},
    {kAll, sizes, "a tensor may take 1 GiB on the NPU", "use a smaller batch"},
    {kConvolution, form, "a convolution must be over two axes, and not transposed"},
    {kConvolution, constant_weights, "a convolution's weights and biases must be constants"},
    {kConvolution | kProduct, weight_range,
     "the largest weight must lie in FP16's normal range, from 6.1e-5 to 65504",
     "scale the layer's weights and its neighbour's against each other"},
    {kAll, constant_range, "constants must lie in FP16's range, up to 65504"},
    {kConvolution, window,
     "a window may have 31 taps, a stride of 7, a dilation of 32 and 15 pixels of padding, and "
     "must "
     "touch the image; windows side by side may be larger"},
    {kConvolution, multiplier, "a depthwise multiplier needs an input of at most 64 channels"},
    {kConvolution, cbuf, "32 channels under one window must fit the CBUF"},
    {kProduct | kAttention, matrices, "batches times heads may be at most 4,096"},
    {kProduct | kAttention, arranged_operands,
     "a product of two activations may sum 16,384 terms, and have 2^28 elements in a tensor"},
    {kElementwise, broadcast,
     "only a constant, or a factor for each channel, may be broadcast, and only over all pixels"},
    {kElementwise, parameters,
     "bounds, divisors and slopes must be constants for all pixels, and slopes at most 1"},
    {kElementwise | kAttention, factor_range, "the largest factor must lie in FP16's normal range"},
    {kElementwise, square, "squares stay in float32, since FP16 would overflow from 256 on"},
    {kAverage, average,
     "an average must be over a whole image, or over unpadded windows of a convolution's size"},
    {kConvolution | kAverage, row_length, "windows may slide over 4,096 images of 4,096 columns"},
    {kMovement,
     [](const Node& node) {
       return unless(cube_of(node.input()).channels == cube_of(node.output()).channels, "x");
     },
     "a reshape must keep the last dimension"},
};

}  // namespace

const Limits& float_limits() {
  static constexpr Limits kLimits{
      kind_of, "no FP16 mode for this operator is known to work on a chip", kList};
  return kLimits;
}

}  // namespace npuforge::rockchip::compile
