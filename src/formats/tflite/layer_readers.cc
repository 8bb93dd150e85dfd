// Operators that multiply and add, and pools.
//
// An 8-bit layer with constant weights is one operator, which NPUs take. Any other is bare sums,
// followed for integers by a Requantize.
#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "formats/tflite/litert_arithmetic.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::tflite {
namespace {

using enum ElementType;
using Form = ir::Convolution::Form;
using Pair = std::array<int32_t, 2>;

/// Turns SAME into explicit padding. What is out of range is left for shape inference to name.
ir::Sliding pad_window(ir::Sliding sliding, Padding padding, const ir::Shape& image, Pair taps) {
  if (padding == Padding::kValid) return sliding;
  if (padding != Padding::kSame) base::reject("its padding mode is unknown");
  for (size_t axis = 0; axis < 2 && image.size() == 4 && sliding.stride[axis] > 0; ++axis) {
    const int64_t span = (int64_t{taps[axis]} - 1) * sliding.dilation[axis] + 1;
    const int32_t total = ir::same_padding(image[axis + 1], span, sliding.stride[axis]);
    sliding.pad_before[axis] = total / 2;
    sliding.pad_after[axis] = total - total / 2;
  }
  return sliding;
}

void expect_rank(const Value& value, int32_t rank) {
  if (value.rank() != rank)
    base::reject("'{}' has the shape {}, not {} dimensions", value.name, ir::to_string(value.shape),
                 rank);
}

/// A zero point of bare sums' operands, and the operand, in a signed type.
std::array<Value, 2> as_signed(Lowering& lowering, const Value& value) {
  const int32_t zero_point = value.is_quantized() ? value.zero_point() : 0;
  if (value.type != kUint8) return {lowering.scalar(value.type, zero_point), value};
  return {lowering.scalar(kInt8, zero_point - 128),
          lowering.map(value, bare(kInt8), [](int32_t stored) { return stored - 128; })};
}

/// The operands of sums of products, and how those become the output.
struct Layer {
  Layer(Lowering& lowering, size_t input_index, size_t weight_index, size_t bias_index,
        Activation fused)
      : input(lowering.input(input_index)),
        weights(lowering.input(weight_index)),
        activation(range_of(fused)) {
    if (lowering.has_input(bias_index)) bias = lowering.input(bias_index);
    output = lowering.output();
    expect_type(output, input.type);
    if (input.type == kFloat32) {
      weights = dequantize(lowering, weights);
      return;
    }
    expect_quantized(input);
    expect_quantized(output);
    if (input.type != kInt16 || weights.type != kInt16)
      expect_type(weights, input.type == kInt16 ? kInt8 : input.type);
    if (weights.quantization.scales.empty()) base::reject("'{}' has no scale", weights.name);
    if (bias && (input.type != kInt16 || bias->type != kInt64)) expect_type(*bias, kInt32);
  }

  bool is_one_operator() const {
    return numeric::is_8_bit(input.type) && weights.is_constant() && (!bias || bias->is_constant());
  }

  /// `channel_axis` is that of the weights.
  ir::Epilogue epilogue(int32_t channel_axis) const {
    const auto& [scales, zero_points, axis] = weights.quantization;
    if (scales.size() > 1 && axis != channel_axis)
      base::reject("the scales of '{}' are not along the output channels", weights.name);
    if (std::ranges::count(zero_points, zero_points[0]) != std::ssize(zero_points))
      base::reject("the channels of '{}' have different zero points", weights.name);
    return epilogue_for(output, weighted_rescales(input, weights, output, rescale_of), activation);
  }

  Value apply_whole(Lowering& lowering, ir::Operation operation) const {
    std::vector<Value> inputs{input, weights};
    if (bias) inputs.push_back(*bias);
    return lowering.apply(std::move(operation), inputs, output);
  }

  ElementType sum_type() const {
    return input.type == kFloat32 ? kFloat32 : input.type == kInt16 ? kInt48 : kInt32;
  }

  Value finish(Lowering& lowering, const Value& sums, int32_t channel_axis) const {
    if (input.type == kFloat32) return sums;
    return lowering.apply(ir::Requantize{epilogue(channel_axis)}, {sums}, output);
  }

  /// `image` and `weight_shape` are the operands' shapes as a Convolution wants them.
  Value convolve(Lowering& lowering, Form form, const ir::Sliding& sliding, const ir::Shape& image,
                 const ir::Shape& weight_shape) const {
    const auto list = [](Pair pair) { return std::vector<int32_t>(pair.begin(), pair.end()); };
    ir::Convolution convolution{form, list(sliding.stride), list(sliding.dilation),
                                list(sliding.pad_before), list(sliding.pad_after)};
    if (input.type == kFloat32) {
      convolution.min = activation.min;
      convolution.max = activation.max;
    }
    const auto [input_zero, values] = as_signed(lowering, input);
    const auto [weight_zero, factors] = as_signed(lowering, weights);
    const Value sums =
        lowering.apply(convolution,
                       {lowering.reshape(values, image), lowering.reshape(factors, weight_shape),
                        bias ? lowering.convert(*bias, sum_type()) : lowering.scalar(sum_type(), 0),
                        input_zero, weight_zero},
                       bare(sum_type()));
    return finish(lowering, sums, form == Form::kDepthwise ? 3 : 0);
  }

  Value input;
  Value weights;
  std::optional<Value> bias;
  Value output;
  RealRange activation;
  RescaleOf rescale_of = rounding_twice;
};

Layer convolution_layer(Lowering& lowering, const ConvolutionOptions& options,
                        size_t input_index = 0, size_t bias_index = 2) {
  Layer layer(lowering, input_index, 1, bias_index, options.activation);
  expect_rank(layer.input, 4);
  expect_rank(layer.weights, 4);
  if (layer.input.type == kInt16 && !options.narrow_sums)
    layer.rescale_of = rounding_once_in_15_bits;
  return layer;
}

ir::Sliding sliding_of(const Layer& layer, const ConvolutionOptions& options) {
  return pad_window({options.stride, options.dilation}, options.padding, layer.input.shape,
                    {layer.weights.shape[1], layer.weights.shape[2]});
}

Value dense(Lowering& lowering, const Layer& layer, const ir::Sliding& sliding) {
  if (layer.is_one_operator())
    return layer.apply_whole(lowering, ir::Conv2d{sliding, layer.epilogue(0)});
  return layer.convolve(lowering, Form::kDense, sliding, layer.input.shape, layer.weights.shape);
}

/// One of `groups` equal parts of a constant's first axis, with its scales.
Value group_of(Lowering& lowering, const Value& whole, int32_t group, int32_t groups) {
  if (!whole.is_constant()) base::reject("with groups, '{}' must be a constant", whole.name);
  if (whole.shape.empty() || whole.shape[0] % groups != 0)
    base::reject("the shape {} does not divide into {} groups", ir::to_string(whole.shape), groups);
  ir::Tensor part{whole.name, whole.type, whole.shape, {.axis = whole.quantization.axis}};
  part.shape[0] /= groups;
  part.constant =
      whole.constant.share(whole.constant.view().subspan(group * part.bytes(), part.bytes()));
  const auto share = [&]<typename List>(const List& list) {
    const ptrdiff_t size = std::ssize(list) / groups;
    return list.size() <= 1 ? list
                            : List(list.begin() + group * size, list.begin() + (group + 1) * size);
  };
  part.quantization.scales = share(whole.quantization.scales);
  part.quantization.zero_points = share(whole.quantization.zero_points);
  return lowering.constant(std::move(part));
}

void read_conv(Lowering& lowering) {
  const auto options = lowering.required_options<ConvolutionOptions>();
  const Layer layer = convolution_layer(lowering, options);
  const ir::Sliding sliding = sliding_of(layer, options);
  const int32_t depth = layer.weights.shape[3];
  const int32_t groups = layer.input.shape[3] / depth;
  if (groups <= 1 || layer.input.shape[3] % depth != 0)
    return lowering.give(dense(lowering, layer, sliding));

  constexpr int32_t kMaxGroups = 4096;
  if (groups > kMaxGroups)
    base::reject("{} groups are more than the limit of {}", groups, kMaxGroups);
  std::vector<Value> parts;
  Layer part = layer;
  for (int32_t group = 0; group < groups; ++group) {
    part.input = lowering.slice(layer.input, 3, group * depth, depth);
    part.weights = group_of(lowering, layer.weights, group, groups);
    if (layer.bias) part.bias = group_of(lowering, *layer.bias, group, groups);
    parts.push_back(dense(lowering, part, sliding));
  }
  lowering.give(lowering.apply(ir::Concatenate{3}, parts, layer.output));
}

void read_depthwise(Lowering& lowering) {
  const auto options = lowering.required_options<ConvolutionOptions>();
  const Layer layer = convolution_layer(lowering, options);
  const ir::Sliding sliding = sliding_of(layer, options);
  if (layer.is_one_operator())
    return lowering.give(
        layer.apply_whole(lowering, ir::DepthwiseConv2d{sliding, layer.epilogue(3)}));
  const ir::Shape& weights = layer.weights.shape;
  const int32_t channels = layer.input.shape[3];
  lowering.give(
      layer.convolve(lowering, Form::kDepthwise, sliding, layer.input.shape,
                     {weights[1], weights[2], channels, std::max(weights[3] / channels, 1)}));
}

/// It undoes the shape change of a convolution over an image of the shape `result`.
void transpose_convolution(Lowering& lowering, const Layer& layer,
                           const ConvolutionOptions& options, const ir::Shape& result) {
  if (result.size() != 4)
    base::reject("its output's shape {} is not an image's", ir::to_string(result));
  const Pair taps{layer.weights.shape[1], layer.weights.shape[2]};
  ir::Sliding sliding = pad_window({options.stride}, options.padding, result, taps);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t reached =
        int64_t{layer.input.shape[axis + 1] - 1} * options.stride[axis] + taps[axis];
    sliding.pad_after[axis] = bounded(result[axis + 1] - reached + sliding.pad_before[axis]);
    sliding.pad_before[axis] = -sliding.pad_before[axis];
  }
  lowering.give(
      layer.convolve(lowering, Form::kTransposed, sliding, layer.input.shape, layer.weights.shape));
}

void read_transposed(Lowering& lowering) {
  const auto options = lowering.required_options<ConvolutionOptions>();
  const Layer layer = convolution_layer(lowering, options, 2, 3);
  // Shapes are fixed before a run, so one that only a run gives must be the stored one.
  transpose_convolution(
      lowering, layer, options,
      lowering.input(0).is_constant() ? lowering.integers(0) : layer.output.shape);
}

/// MediaPipe's. Its options are the start of the interpreter's C structure.
void read_transposed_with_bias(Lowering& lowering) {
  struct Parameters {
    Padding padding;
    int32_t column_stride;
    int32_t row_stride;
  };
  const auto stored = base::ByteReader(lowering.required_options<CustomOptions>().bytes)
                          .read<Parameters>("its options");
  const ConvolutionOptions options{stored.padding, {stored.row_stride, stored.column_stride}};
  const Layer layer = convolution_layer(lowering, options);
  // The stored shape is all that there is, and it does not follow an input that was resized.
  const ir::Shape& result = layer.output.shape;
  for (size_t axis = 0; axis < 2 && result.size() == 4 && options.stride[axis] > 0; ++axis) {
    const int32_t overhang =
        options.padding == Padding::kValid ? layer.weights.shape[axis + 1] - 1 : 0;
    if (base::ceil_div(int64_t{result[axis + 1]} - overhang, options.stride[axis]) !=
        layer.input.shape[axis + 1]) {
      base::reject("its output's shape {} does not follow from its input's, {}",
                   ir::to_string(result), ir::to_string(layer.input.shape));
    }
  }
  transpose_convolution(lowering, layer, options, result);
}

void read_fully_connected(Lowering& lowering) {
  const auto options = lowering.options<FullyConnectedOptions>();
  if (options.shuffled_weights) base::reject("shuffled weights are not supported");
  Layer layer(lowering, 0, 1, 2, options.activation);
  layer.rescale_of = rounding_in_float64;
  if (layer.is_one_operator())
    return lowering.give(
        layer.apply_whole(lowering, ir::FullyConnected{options.keep_dims, layer.epilogue(0)}));

  expect_rank(layer.weights, 2);
  const int32_t channels = layer.weights.shape[0];
  const int32_t depth = layer.weights.shape[1];
  const auto rows = static_cast<int32_t>(std::max<int64_t>(layer.input.elements() / depth, 1));
  ir::Shape shape =
      options.keep_dims && layer.input.rank() > 0 ? layer.input.shape : ir::Shape{rows, depth};
  shape.back() = channels;
  lowering.give(lowering.reshape(
      layer.convolve(lowering, Form::kDense, {}, {1, 1, rows, depth}, {channels, 1, 1, depth}),
      shape));
}

/// As [batch, rows, columns], repeated to the leading dimensions `batches`.
Value stack_of_matrices(Lowering& lowering, const Value& value, const ir::Shape& batches,
                        bool transposed) {
  ir::Shape shape = value.shape;
  shape.insert(shape.begin(), batches.size() + 2 - shape.size(), 1);
  ir::Tile tile{ir::Shape(shape.size(), 1)};
  for (size_t axis = 0; axis < batches.size(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != batches[axis])
      base::reject("the shape {} does not broadcast to batches of {}", ir::to_string(value.shape),
                   ir::to_string(batches));
    tile.multiples[axis] = batches[axis] / shape[axis];
  }
  const Value all = ir::element_count(tile.multiples) == 1
                        ? value
                        : lowering.apply(tile, {lowering.reshape(value, shape)});
  const Value stack = lowering.reshape(
      all, {static_cast<int32_t>(ir::element_count(batches)), shape[batches.size()], shape.back()});
  return transposed ? lowering.transpose(stack, {0, 2, 1}) : stack;
}

void read_matrix_product(Lowering& lowering) {
  const auto [transposes] = lowering.options<MatMulOptions>();
  Layer layer(lowering, 0, 1, SIZE_MAX, Activation::kNone);
  if (layer.input.type == kInt16) layer.rescale_of = rounding_once_in_15_bits;
  const size_t rank = std::max(layer.input.rank(), layer.weights.rank());
  if (std::min(layer.input.rank(), layer.weights.rank()) < 2)
    base::reject("an operand is no matrix");
  ir::Shape shape(rank - 2, 1);
  for (const Value* operand : {&layer.input, &layer.weights}) {
    const auto tail = shape.end() - (operand->rank() - 2);
    std::transform(tail, shape.end(), operand->shape.begin(), tail, std::ranges::max);
  }
  const auto [left_zero, left] = as_signed(lowering, layer.input);
  const auto [right_zero, right] = as_signed(lowering, layer.weights);
  const Value sums = lowering.apply(
      ir::MatrixProduct{},
      {stack_of_matrices(lowering, left, shape, transposes[0]),
       stack_of_matrices(lowering, right, shape, transposes[1]), left_zero, right_zero},
      bare(layer.sum_type()));
  shape.insert(shape.end(), sums.shape.begin() + 1, sums.shape.end());
  lowering.give(lowering.reshape(
      layer.finish(lowering, sums, layer.weights.rank() - (transposes[1] ? 2 : 1)), shape));
}

template <bool kAverage>
void read_pool(Lowering& lowering) {
  const auto options = lowering.required_options<PoolOptions>();
  const RealRange activation = range_of(options.activation);
  const Value input = lowering.input();
  const Value output = lowering.output();
  const ir::Sliding sliding =
      pad_window({options.stride}, options.padding, input.shape, options.size);
  if (kAverage && numeric::is_8_bit(input.type)) {
    return lowering.give(lowering.apply(
        ir::AveragePool2d{options.size, sliding, epilogue_for(output, {}, activation)}, {input},
        output));
  }
  ir::Operation pool = ir::Pool2d{kAverage, options.size, sliding};
  std::vector<Value> inputs{input};
  if (kAverage && input.type == kFloat32) {
    pool = ir::AveragePool2d{options.size, sliding};
  } else if (kAverage) {
    inputs.resize(3, lowering.scalar(input.type, 0));
  }
  lowering.give(clamp(lowering, lowering.apply(pool, inputs, output), activation));
}

constexpr NamedReader kReaders[] = {
    {"AVERAGE_POOL_2D", read_pool<true>},
    {"BATCH_MATMUL", read_matrix_product},
    {"CONV_2D", read_conv},
    {"DEPTHWISE_CONV_2D", read_depthwise},
    {"FULLY_CONNECTED", read_fully_connected},
    {"MAX_POOL_2D", read_pool<false>},
    {"TRANSPOSE_CONV", read_transposed},
    {"custom Convolution2DTransposeBias", read_transposed_with_bias},
};

}  // namespace

std::span<const NamedReader> layer_readers() { return kReaders; }

}  // namespace npuforge::tflite
