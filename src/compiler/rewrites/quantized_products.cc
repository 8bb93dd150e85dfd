// Convolutions and matrix products between Dequantizes and a Quantize.
#include <algorithm>
#include <cmath>

#include "compiler/layers.h"
#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/quantized_layers.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using enum ElementType;
using Form = ir::Convolution::Form;
using Joined = std::optional<TensorId>;

/// Of an 8-bit value less its zero point.
constexpr int64_t kMaxMagnitude = 255;

/// The weights of a Convolution over two axes, as a quantised layer has them.
class Weights {
 public:
  Weights(const ir::Tensor& stored, bool depthwise) : tensor_(stored), depthwise_(depthwise) {
    const ir::Shape& shape = stored.shape;
    if (depthwise) tensor_.shape = {1, shape[0], shape[1], shape[2] * shape[3]};
    tensor_.quantization.axis = depthwise ? 3 : 0;
    const int32_t axis = stored.quantization.axis;
    along_channels_ = stored.quantization.per_tensor() ||
                      ((depthwise ? axis >= 2 : axis == 0) && shape[axis] == channels());
  }

  const ir::Tensor& tensor() const { return tensor_; }
  int32_t channels() const { return tensor_.shape[tensor_.quantization.axis]; }
  double scale(size_t channel) const { return of_channel(tensor_.quantization.scales, channel); }

  /// Gives them this type and one zero point, without changing their real values. False if they
  /// then do not fit, or if their scales are not along the output channels.
  bool convert(ElementType type) {
    if (!along_channels_) return false;
    std::vector<int32_t>& zero_points = tensor_.quantization.zero_points;
    const bool shared = std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
    if (shared && type == tensor_.type) return true;
    const int32_t zero_point =
        shared ? zero_points[0] + type_offset(tensor_.type, type) : type_offset(kInt8, type);
    std::vector<uint8_t> bytes(tensor_.constant.size());
    bool fits = true;
    for (int32_t channel = 0; channel < channels(); ++channel) {
      for_each_in(channel, [&](size_t index, int32_t steps) {
        bytes[index] = static_cast<uint8_t>(steps + zero_point);
        fits = fits && numeric::value_of_byte(bytes[index], type) == steps + zero_point;
      });
    }
    std::ranges::fill(zero_points, zero_point);
    tensor_.type = type;
    tensor_.constant = base::SharedBytes(std::move(bytes));
    return fits;
  }

  /// The largest bias with which no sum of the channel can leave 32 bits. Negative if none is safe.
  /// The weights themselves are looked at only if `bias` comes near it.
  double bias_limit(size_t channel, double bias) const {
    const int64_t any_weights = tensor_.elements() / channels() * kMaxMagnitude * kMaxMagnitude;
    int64_t room = INT32_MAX - any_weights;
    if (std::abs(bias) > static_cast<double>(room)) {
      room = INT32_MAX;
      for_each_in(channel, [&](size_t /*index*/, int32_t steps) {
        room -= std::abs(steps) * kMaxMagnitude;
      });
    }
    return static_cast<double>(room);
  }

 private:
  template <typename T>
  static T of_channel(const std::vector<T>& values, size_t channel) {
    return values[values.size() == 1 ? 0 : channel];
  }

  /// Gives the index of each weight, and its value less the zero point.
  void for_each_in(size_t channel, const auto& visit) const {
    const size_t count = channels();
    const size_t taps = tensor_.constant.size() / count;
    const int32_t zero_point = of_channel(tensor_.quantization.zero_points, channel);
    for (size_t tap = 0; tap < taps; ++tap) {
      const size_t index = depthwise_ ? tap * count + channel : channel * taps + tap;
      visit(index,
            numeric::value_of_byte(tensor_.constant.data()[index], tensor_.type) - zero_point);
    }
  }

  ir::Tensor tensor_;
  bool depthwise_;
  bool along_channels_;
};

/// In steps of the sums. Empty if a sum could then leave 32 bits.
///
/// A channel that training has switched off has tiny weights, and so a bias at the very end of
/// int32. That is cut to leave room for the products, if the result loses only a part of a step.
std::optional<ir::Tensor> stored_biases(const Group& group, double input_scale,
                                        const Weights& weights) {
  constexpr double kMaxLoss = 0.25;
  const Editor& editor = group.editor;
  const TensorId id = group.op.inputs[2];
  const std::vector<float> reals = known_values(editor, id);
  std::vector<int32_t> biases;
  for (int32_t channel = 0; channel < weights.channels(); ++channel) {
    const double real = reals[channel % reals.size()];
    const double step = input_scale * weights.scale(channel);
    const double steps = real == 0 ? 0 : real / step;
    const double limit = weights.bias_limit(channel, steps);
    if (limit < 0 || !(std::abs(real) - limit * step <= kMaxLoss * group.result.scale()))
      return std::nullopt;
    biases.push_back(static_cast<int32_t>(std::lround(std::clamp(steps, -limit, limit))));
  }
  return ir::Tensor{editor[id].name,
                    kInt32,
                    {weights.channels()},
                    {},
                    base::SharedBytes::copy_of(base::bytes_of(biases))};
}

/// Bare sums take int8 operands, and their zero points as inputs.
TensorId zero_point_of(const Group& group, TensorId id) {
  const base::SharedBytes stored(std::vector{static_cast<uint8_t>(group.editor[id].zero_point())});
  return group.editor.add_constant({group.op.name, kInt8, {}, {}, stored});
}

TensorId requantized_sums(const Group& group, ir::Operation sums, std::vector<TensorId> inputs,
                          const ir::Epilogue& epilogue) {
  return group.emit(
      ir::Requantize{epilogue},
      {group.editor.emit(group.op, std::move(sums), std::move(inputs), {group.op.name, kInt32})});
}

Joined join_convolution(Group group, ir::Convolution convolution) {
  Editor& editor = group.editor;
  const bool transposed = convolution.form == Form::kTransposed;
  const ElementType type = transposed ? kInt8 : group.result.type;
  const Joined input = group.operand(0, type);
  const ir::Tensor* stored = quantized_constant(editor, group.op.inputs[1]);
  if (!input || !stored || !numeric::is_8_bit(stored->type) || convolution.stride.size() != 2 ||
      !is_known(editor, group.op.inputs[2]) || !editor.can_spend(stored->bytes())) {
    return std::nullopt;
  }
  Weights weights(*stored, convolution.form == Form::kDepthwise);
  if (!weights.convert(type)) return std::nullopt;

  const double input_scale = editor[*input].scale();
  std::vector<double> factors;
  for (const double scale : weights.tensor().quantization.scales)
    factors.push_back(input_scale * scale / group.result.scale());
  group.clamp = narrowed(group.clamp, group.result, {convolution.min, convolution.max});
  const auto epilogue = group.epilogue(factors);
  const auto biases = stored_biases(group, input_scale, weights);
  if (!epilogue || !biases) return std::nullopt;

  std::vector inputs{*input, editor.add_constant(weights.tensor()), editor.add_constant(*biases)};
  if (transposed) {
    inputs.insert(inputs.end(), {zero_point_of(group, *input), zero_point_of(group, inputs[1])});
    convolution.min = -HUGE_VALF;
    convolution.max = HUGE_VALF;
    return requantized_sums(group, convolution, inputs, *epilogue);
  }
  return group.emit(quantized_layer_of(convolution, *epilogue), inputs);
}

Joined join_matrices(const Group& group) {
  const Joined left = group.operand(0, kInt8);
  const Joined right = group.operand(1, kInt8);
  if (!left || !right) return std::nullopt;
  const ir::Tensor& rows = group.editor[*left];
  const auto epilogue = group.epilogue(
      std::array{double{rows.scale()} * group.editor[*right].scale() / group.result.scale()});
  if (!epilogue || rows.shape[2] * kMaxMagnitude * kMaxMagnitude > INT32_MAX) return std::nullopt;
  return requantized_sums(
      group, ir::MatrixProduct{},
      {*left, *right, zero_point_of(group, *left), zero_point_of(group, *right)}, *epilogue);
}

}  // namespace

Joined join_products(const Group& group) {
  const auto* convolution = as<ir::Convolution>(&group.op);
  return convolution ? join_convolution(group, *convolution) : join_matrices(group);
}

void find_fully_connected(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    const Operator* layer = editor.sole_producer(op.inputs[0]);
    const auto* convolution = as<ir::Conv2d>(layer);
    if (!convolution || !is_plain<ir::Reshape>(editor, &op)) return;
    TensorId input = layer->inputs[0];
    const ir::Shape& image = editor[input].shape;
    const ir::Shape& weights = editor[layer->inputs[1]].shape;
    const ir::Shape& shape = editor[op.outputs[0]].shape;
    const auto& [stride, dilation, before, after] = convolution->sliding;
    constexpr std::array kNone{0, 0};
    if (image[0] * image[1] != 1 || weights[1] * weights[2] != 1 || stride != std::array{1, 1} ||
        before != kNone || after != kNone || shape.empty() || shape.back() != weights[0]) {
      return;
    }
    ir::Shape rows = shape;
    rows.back() = weights[3];
    const bool keep_dims = shape.size() != 2;
    const Operator* reshape = editor.producer(input);
    if (keep_dims || is_plain<ir::Reshape>(editor, reshape))
      input = reshaped(editor, reshape ? *reshape : op, input, rows);
    ir::Tensor matrix = editor[layer->inputs[1]];
    matrix.shape = {weights[0], weights[3]};
    std::vector<TensorId> inputs = layer->inputs;
    inputs[0] = input;
    inputs[1] = editor.add_constant(std::move(matrix));
    editor.rewrite(op, *layer, ir::FullyConnected{keep_dims, convolution->epilogue}, inputs);
  });
}

}  // namespace npuforge::compiler
