// Operators that multiply and add.
#include <algorithm>

#include "formats/onnx/window.h"

namespace npuforge::onnx {
namespace {

using Form = ir::Convolution::Form;

/// The operands of a convolution, of which the image has its channels last.
struct Layer {
  Form form;
  std::vector<ir::Reach> window;
  Value image;
  Value weights;
  std::optional<Value> bias;
  ZeroPoints zero_points;
};

/// The weights are as the layer's form wants them.
Value apply_convolution(const Layer& layer) {
  ir::Convolution convolution{layer.form};
  for (const ir::Reach& reach : with_a_row(layer.window)) {
    convolution.stride.push_back(reach.stride);
    convolution.dilation.push_back(reach.dilation);
    convolution.pad_before.push_back(reach.pad_before);
    convolution.pad_after.push_back(reach.pad_after);
  }
  const ElementType sums = sum_type(layer.image);
  const Value bias = layer.bias.value_or(layer.image.builder->scalar(sums, 0));
  const auto [image_zero, weight_zero] = or_zeros(layer.zero_points, layer.image);
  return operate(convolution, {layer.image, layer.weights, bias, image_zero, weight_zero}, sums);
}

/// The weights are as ONNX has them, and their first axis is divided among the groups.
Value convolve_groups(const Layer& layer, int32_t groups) {
  constexpr int32_t kMaxGroups = 4096;
  if (groups > kMaxGroups)
    base::reject("{} groups are more than the limit of {}", groups, kMaxGroups);
  const int32_t channels = layer.image.rank() - 1;
  std::vector<Value> results;
  for (int32_t group = 0; group < groups; ++group) {
    const auto share = [&](const Value& whole, int32_t axis) {
      if (whole.shape[axis] % groups != 0)
        base::reject("'{}' does not divide into {} groups", whole.name, groups);
      const int32_t size = whole.shape[axis] / groups;
      return slice(whole, axis, group * size, size);
    };
    Layer part = layer;
    part.image = share(layer.image, channels);
    part.weights =
        move_axis(with_a_row(share(layer.weights, 0)), layer.form == Form::kTransposed ? 0 : 1, -1);
    if (layer.bias) part.bias = share(*layer.bias, 0);
    results.push_back(apply_convolution(part));
  }
  return concatenate(results, channels);
}

int32_t groups_of(const Call& call, const Value& image, const Value& weights,
                  const std::optional<Value>& bias) {
  expect_rank(image, 3, 5);
  expect_rank(weights, image.rank(), image.rank());
  if (bias) expect_rank(*bias, 1, 1);
  const int32_t groups = bounded(call.integer("group", 1));
  if (groups < 1) base::reject("it cannot have {} groups", groups);
  return groups;
}

/// With zeros between the taps, since a Graph's transposed windows are not dilated.
Value dilate(const Value& weights, int32_t axis, const ir::Reach& reach) {
  if (reach.dilation == 1) return weights;
  ir::Shape shape = weights.shape;
  shape.insert(shape.begin() + axis + 1, 1);
  const Value spread = pad(reshape(weights, shape), axis + 1, 0, reach.dilation - 1, 0);
  shape = weights.shape;
  shape[axis] *= reach.dilation;
  return slice(reshape(spread, shape), axis, 0, bounded(span_of(reach)));
}

Value read_transposed(Call& call) {
  const Value image = call.input();
  Value weights = call.input(1);
  const std::optional<Value> bias = call.optional_input(2);
  const int32_t groups = groups_of(call, image, weights, bias);
  expect_float(image);
  std::vector<ir::Reach> window =
      stated_window(call, {weights.shape.begin() + 2, weights.shape.end()});
  const auto mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  std::vector<int32_t> extra = call.integers("output_padding");
  extra.resize(window.size());
  const std::vector<int32_t> sizes = call.integers("output_shape");
  if (!sizes.empty() && sizes.size() < window.size()) base::reject("its output_shape is too short");

  // The Graph crops less than a window at each end, and a slice takes the rest.
  std::vector<std::array<int32_t, 2>> kept;
  for (int32_t i = 0; i < std::ssize(window); ++i) {
    ir::Reach& reach = window[i];
    weights = dilate(weights, i + 2, reach);
    const int32_t taps = weights.shape[i + 2];
    const int64_t input = image.shape[i + 2];
    const int32_t reached = bounded((input - 1) * reach.stride + taps);
    int32_t size = bounded(int64_t{reached} + extra[i] - reach.pad_before - reach.pad_after);
    int32_t start = reach.pad_before;
    if (!sizes.empty() || mode.starts_with("SAME")) {
      size =
          sizes.empty() ? bounded(input * reach.stride) : sizes[sizes.size() - window.size() + i];
      const int32_t total = std::max(bounded(int64_t{reached} + extra[i] - size), 0);
      start = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    }
    if (size < 1) base::reject("its output would be empty");
    reach = {taps, reach.stride, 1, std::max(-start, 1 - taps),
             std::max(bounded(int64_t{start} + size - reached), 1 - taps)};
    kept.push_back({start + reach.pad_before, size});
  }
  const Layer layer{Form::kTransposed, window, to_channels_last(image), weights, bias};
  Value result = to_channels_first(convolve_groups(layer, groups), image.rank());
  for (int32_t i = 0; i < std::ssize(kept); ++i)
    result = slice(result, i + 2, kept[i][0], kept[i][1]);
  return result;
}

Value read_matrix_product(Call& call) { return multiply_matrices(call.input(0), call.input(1)); }

Value read_fused_product(Call& call) {
  if (call.flag("transBatchA") || call.flag("transBatchB"))
    base::reject("transposed batches are not supported");
  const auto operand = [&](size_t index, const char* transposed) {
    return call.flag(transposed) ? move_axis(call.input(index), -1, -2) : call.input(index);
  };
  const Value left = operand(0, "transA");
  return multiply_matrices(left, operand(1, "transB")) * call.real("alpha", 1);
}

constexpr NamedReader kReaders[] = {
    {"Conv",
     [](Call& call) {
       expect_float(call.input());
       return convolve(call, call.input(0), call.input(1), call.optional_input(2));
     }},
    {"ConvTranspose", read_transposed},
    {"Gemm",
     [](Call& call) {
       return general_product(call, call.input(0), call.input(1), call.optional_input(2));
     }},
    {"MatMul", read_matrix_product},
    {"com.microsoft.FusedMatMul", read_fused_product},
};

}  // namespace

Value convolve(const Call& call, const Value& image, const Value& weights,
               const std::optional<Value>& bias, const ZeroPoints& zero_points) {
  const int32_t groups = groups_of(call, image, weights, bias);
  if (int64_t{weights.shape[1]} * groups != image.shape[1] || weights.shape[0] % groups != 0) {
    base::reject("weights of shape {} in {} groups do not match an input of shape {}",
                 ir::to_string(weights.shape), groups, ir::to_string(image.shape));
  }
  const auto window = window_over(call, image, {weights.shape.begin() + 2, weights.shape.end()});
  Layer layer{Form::kDense, window, to_channels_last(image), weights, bias, zero_points};
  if (groups == 1 || groups != image.shape[1])
    return to_channels_first(convolve_groups(layer, groups), image.rank());
  const Value taps_first = move_axis(with_a_row(weights), 0, -1);
  const ir::Shape taps(taps_first.shape.begin() + 1, taps_first.shape.end() - 1);
  layer.form = Form::kDepthwise;
  layer.weights = reshape(taps_first, joined(taps, {groups, weights.shape[0] / groups}));
  return to_channels_first(apply_convolution(layer), image.rank());
}

Value general_product(const Call& call, const Value& left, const Value& right,
                      const std::optional<Value>& addend) {
  expect_rank(left, 1, ir::kMaxRank);
  expect_rank(right, 2, 2);
  expect_float(left);
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  const Value rows = call.flag("transA") && left.rank() > 1 ? move_axis(left, -1, -2) : left;
  const bool is_transposed = call.flag("transB");
  const bool adds = addend && beta != 0;
  if (!right.is_known()) {
    const Value product =
        multiply_matrices(rows, is_transposed ? transpose(right, {1, 0}) : right) * alpha;
    return adds ? product + *addend * beta : product;
  }
  const Value weights = (is_transposed ? right : transpose(right, {1, 0})) * alpha;
  if (!adds) return project(rows, weights);
  const int32_t channels = weights.shape[0];
  const bool is_bias =
      addend->is_known() && (addend->shape == ir::Shape{channels} ||
                             (addend->shape == ir::Shape{1, channels} && left.rank() > 1));
  if (is_bias) return project(rows, weights, reshape(*addend, {channels}) * beta);
  const Value product = project(rows, weights);
  return product + *addend * beta;
}

std::span<const NamedReader> layer_readers() { return kReaders; }

}  // namespace npuforge::onnx
