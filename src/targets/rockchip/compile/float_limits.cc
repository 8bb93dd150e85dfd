#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/constant_parameters.h"
#include "kernels/drivers/support.h"
#include "numeric/float16.h"
#include "targets/rockchip/compile/convolution_works.h"
#include "targets/rockchip/compile/float_averages.h"
#include "targets/rockchip/compile/float_chain.h"
#include "targets/rockchip/compile/float_convolutions.h"
#include "targets/rockchip/compile/float_operands.h"
#include "targets/rockchip/compile/float_sums.h"
#include "targets/rockchip/compile/limits.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

using ir::Function;
using ir::Node;
using ir::Tensor;

enum Kind : uint8_t {
  kConvolution = 1,
  kProduct = 2,
  kAttention = 4,
  kElementwise = 8,
  kAverage = 16,
  kAll = 31
};

/// Each has tasks of its own.
constexpr int64_t kMostMatrices = 4096;
constexpr int64_t kMostBytes = ir::kMaxElements;
constexpr int64_t kMostRowPixels = 4096;

uint32_t kind_of(const ir::Operation& operation) {
  if (is_one_of<ir::Convolution>(operation)) return kConvolution;
  if (is_one_of<ir::MatrixProduct>(operation)) return kProduct;
  if (is_one_of<ir::Attention>(operation)) return kAttention;
  if (is_one_of<ir::Add>(operation)) return kElementwise;
  if (is_one_of<ir::Mean, ir::AveragePool2d>(operation)) return kAverage;
  if (const auto* pool = std::get_if<ir::Pool2d>(&operation); pool && pool->average)
    return kAverage;
  if (const auto* elementwise = std::get_if<ir::Elementwise>(&operation))
    return has_stages(elementwise->function) ? kElementwise : 0;
  return 0;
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
  return unless(
      magnitude == 0 || (magnitude >= kLeastNormalHalf && magnitude <= numeric::kLargestFloat16),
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

Violation form(const Node& node) {
  return unless(node.input().shape.size() == 4, "{} axes", node.input().shape.size() - 2);
}

Violation phases(const Node& node) {
  constexpr int32_t kMostStride = 8;
  const auto& convolution = *node.as<ir::Convolution>();
  return unless(convolution.form != ir::Convolution::Form::kTransposed ||
                    std::ranges::max(convolution.stride) <= kMostStride,
                "{}", ir::to_string(convolution.stride));
}

Violation constant_weights(const Node& node) {
  return unless(node.input(1).is_constant() && node.input(2).is_constant(), "computed at run time");
}

Violation weight_range(const Node& node) {
  if (!node.input(1).is_constant()) return std::nullopt;
  return unless_normal(largest_magnitude(node.input(1)));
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

/// Such a constant keeps a divisor or a logarithm's argument from zero, and would itself become 0.
Violation epsilon(const Node& node) {
  const bool scales = applies(node, Function::kMultiply) || applies(node, Function::kDivide) ||
                      applies(node, Function::kLeakyRelu);
  for (size_t i = 0; i < node.op().inputs.size() && !scales; ++i) {
    if (!node.input(i).is_constant()) continue;
    if (const float largest = largest_magnitude(node.input(i));
        largest > 0 && largest < kLeastNormalHalf)
      return fmt::format("{}", largest);
  }
  return std::nullopt;
}

Violation window(const Node& node) {
  if (node.as<ir::Convolution>()) return has_a_small_window(float_window(node));
  const kernels::Window averaged = averaged_window(node).value_or(kernels::Window{});
  return is_global(averaged) ? std::nullopt : has_a_small_window(averaged);
}

Violation row_length(const Node& node) {
  if (node.as<ir::Convolution>() && is_pointwise(float_window(node)) &&
      node.input().shape[2] == node.output().shape[2]) {
    return std::nullopt;
  }
  const int32_t columns = std::max(node.input().shape[2], cube_of(node.output()).width);
  return unless(columns <= kMostRowPixels && node.input().shape[0] <= kMostMatrices, "{}",
                compiler::shapes_of(node));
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
  const ir::Shape& shape = node.output().shape;
  if (other.elements() == node.output().elements()) return std::nullopt;
  // A computed addend may be a mask, which float16 cannot hold.
  const bool may_repeat = other.is_constant() || applies(node, Function::kMultiply);
  const Spread spread = spread_of(other);
  const bool is_expanded =
      spread == Spread::kOther || (spread == Spread::kOneValue && !other.is_constant());
  const bool is_image = shape.size() <= 4 && shape[0] <= kMostMatrices &&
                        cube_of(node.output()).width <= kMostRowPixels;
  return unless(may_repeat && (!is_expanded || is_image), "{} over {}", ir::to_string(other.shape),
                ir::to_string(shape));
}

Violation parameters(const Node& node) {
  const bool leaks = applies(node, Function::kLeakyRelu);
  if (!leaks && !applies(node, Function::kDivide) && !applies(node, Function::kClamp))
    return std::nullopt;
  if (!ir::has_constant_parameters(node)) return "computed at run time";
  const Tensor& first = node.input(1);
  if (spread_of(first) == Spread::kOther) return ir::to_string(first.shape);
  const float slope = std::ranges::max(floats_in(first));
  return unless(!leaks || slope <= 1, "a slope of {}", slope);
}

Violation square(const Node& node) {
  const std::vector<ir::TensorId>& inputs = node.op().inputs;
  return unless(!applies(node, Function::kMultiply) || inputs[0] != inputs[1], "a square");
}

Violation average(const Node& node) {
  const std::optional<kernels::Window> averaged = averaged_window(node);
  if (!averaged) return fmt::format("axes {}", ir::to_string(node.as<ir::Mean>()->axes));
  const auto touches = [](const kernels::WindowAxis& axis) {
    return axis.dilation == 1 && axis.pad_before < axis.taps &&
           axis.position(axis.output - 1, 0) < axis.input;
  };
  return unless(touches(averaged->rows) && touches(averaged->columns), "{}x{} pixels of padding",
                averaged->rows.pad_before, averaged->columns.pad_before);
}

constexpr Limit kList[] = {
    {kAll, types, "floats must be float32 or float16"},
    {kAll, has_small_tensors, kSmallTensors},
    {kConvolution, form, "a convolution must be over two axes"},
    {kConvolution, phases, "a transposed convolution may have a stride of 8"},
    {kConvolution, constant_weights, "a convolution's weights and biases must be constants"},
    {kConvolution | kProduct, weight_range,
     "the largest weight must lie in FP16's normal range, from 6.1e-5 to 65504",
     "Scale the layer's weights and its neighbour's against each other"},
    {kAll, has_constants_in_range, kConstantsInRange},
    {kAverage, average,
     "an average must be over an image's rows or columns, with pixels in every window"},
    {kConvolution | kAverage, window, kSmallWindow,
     "Global averages, and patches that lie side by side, may have any size"},
    {kConvolution, multiplier, "a depthwise multiplier needs an input of at most 64 channels"},
    {kConvolution, cbuf, "32 channels under one window must fit the CBUF"},
    {kProduct | kAttention, matrices, "batches times heads may be at most 4,096"},
    {kProduct | kAttention, arranged_operands,
     "a product of two activations may sum 16,384 terms, and have 2^28 elements in a tensor"},
    {kElementwise, broadcast,
     "only a constant or a factor may be broadcast, over up to four dimensions; a computed addend "
     "could be a mask that FP16 cannot hold"},
    {kElementwise, parameters,
     "bounds, divisors and slopes must be constants for all pixels, and slopes at most 1"},
    {kElementwise | kAttention, factor_range, "the largest factor must lie in FP16's normal range"},
    {kElementwise, epsilon, "an addend or a bound below 6.1e-5, such as an epsilon, would be lost"},
    {kElementwise, square, "squares stay in float32, since FP16 would overflow from 256 on"},
    {kConvolution | kAverage, row_length, "windows may slide over 4,096 images of 4,096 columns"},
};

}  // namespace

Violation has_constants_in_range(const Node& node) {
  // A clamp's bounds may be anything, and a mask stays on the host.
  const size_t count = node.as<ir::Attention>() ? 3 : node.op().inputs.size();
  for (size_t i = 0; i < count && !applies(node, Function::kClamp); ++i) {
    // Weights have a limit of their own.
    if (!node.input(i).is_constant() || !numeric::is_float(node.input(i).type) ||
        (i == 1 && node.is_one_of<ir::Convolution, ir::MatrixProduct>()))
      continue;
    if (const float largest = largest_magnitude(node.input(i));
        !(largest <= numeric::kLargestFloat16))
      return fmt::format("{}", largest);
  }
  return std::nullopt;
}

const Limits& float_limits() {
  static constexpr Limits kLimits{
      kind_of, "no FP16 mode for this operator is known to work on a chip", kList};
  return kLimits;
}

}  // namespace npuforge::rockchip::compile
