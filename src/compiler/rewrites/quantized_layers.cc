// Sums, products of elements, pools, means, resizes and softmax, between Dequantizes and a
// Quantize.
#include "compiler/rewrites/quantized_layers.h"

#include <algorithm>
#include <cmath>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"
#include "ir/rescales.h"

namespace npuforge::compiler {
namespace {

using ir::Function;
using Rule = ir::Combine::Rule;
using Joined = std::optional<TensorId>;

/// Past it, a product of two 8-bit values could leave 32 bits on its way through a rescale.
constexpr double kMaxFactor = 1 << 14;

/// It leaves room for 2^23 values of 8 bits in a 32-bit sum.
constexpr int64_t kMaxSummed = 1 << 23;

bool cuts_nothing(const ir::Epilogue& clamp, ElementType type) {
  return clamp.min <= numeric::lowest_8_bit(type) && clamp.max >= numeric::highest_8_bit(type);
}

ir::Epilogue with_rescale(ir::Epilogue clamp, numeric::Rescale rescale) {
  clamp.rescales = {rescale};
  return clamp;
}

/// For operators that have no rescale. Their own rounding must stay within a step of the result.
bool has_fine_steps(const ir::Tensor& tensor, const Group& group) {
  return tensor.scale() <= 1.01 * group.result.scale();
}

Joined finish(const Group& group, TensorId id) {
  return requantized(group.editor, group.op, id, group.result, group.clamp);
}

Joined join_pair(const Group& group, TensorId first_id, Rule rule) {
  const Joined second_id = group.operand(1, group.result.type);
  if (!second_id) return std::nullopt;
  const ir::Tensor& first = group.editor[first_id];
  const ir::Tensor& second = group.editor[*second_id];
  const double step = group.result.scale();
  const double larger = std::max(first.scale(), second.scale());
  const double product = double{first.scale()} * second.scale() / step;
  if (std::max(larger / step, product) > kMaxFactor) return std::nullopt;

  ir::Combine combine{rule, 0, {}, with_rescale(group.clamp, ir::rounding_twice(product))};
  if (rule == Rule::kLeakyProduct) {
    combine.input_rescales = {ir::input_to_output(first, group.result)};
  } else if (rule != Rule::kProduct) {
    combine = ir::at_common_scale(first, second, group.result, rule, {});
    combine.epilogue = with_rescale(group.clamp, combine.epilogue.rescales[0]);
  }
  if (rule != Rule::kSum) return group.emit(combine, {first_id, *second_id});
  return group.emit(ir::Add{combine.headroom_bits, combine.input_rescales, combine.epilogue},
                    {first_id, *second_id});
}

Joined join_mean(const Group& group, TensorId id, ir::Mean mean) {
  const ir::Tensor& input = group.editor[id];
  const int64_t count = input.elements() / group.result.elements();
  const auto epilogue = group.epilogue(
      std::array{input.scale() / (static_cast<double>(count) * group.result.scale())});
  if (!epilogue || count > kMaxSummed) return std::nullopt;
  mean.epilogue = *epilogue;
  return group.emit(mean, {id});
}

/// A pool has no rescale, which a depthwise layer with weights of one has.
Joined pool_by_weights(const Group& group, TensorId id, const ir::AveragePool2d& pool) {
  const ir::Tensor& input = group.editor[id];
  const ir::Shape shape{1, pool.size[0], pool.size[1], input.shape[3]};
  const float share = 1 / static_cast<float>(pool.size[0] * pool.size[1]);
  const auto epilogue =
      group.epilogue(std::array{double{input.scale()} * share / group.result.scale()});
  if (!epilogue || !group.editor.can_spend(ir::element_count(shape))) return std::nullopt;
  const TensorId ones = group.editor.add_constant(
      {group.op.name,
       input.type,
       shape,
       {{share}, {0}},
       base::SharedBytes(std::vector<uint8_t>(ir::element_count(shape), 1))});
  return group.emit(ir::DepthwiseConv2d{pool.sliding, *epilogue}, {id, ones});
}

Joined join_pool(const Group& group, TensorId id, ir::AveragePool2d pool) {
  const ir::Tensor& input = group.editor[id];
  if (same_encoding(input, group.result)) {
    pool.epilogue = group.clamp;
    return group.emit(pool, {id});
  }
  constexpr std::array kNone{0, 0};
  if (pool.sliding.pad_before == kNone && pool.sliding.pad_after == kNone) {
    if (pool.size != std::array{input.shape[1], input.shape[2]})
      return pool_by_weights(group, id, pool);
    return join_mean(group, id, {{1, 2}, true});
  }
  if (!has_fine_steps(input, group)) return std::nullopt;
  pool.epilogue = ir::epilogue_for(input, {});
  return finish(group, group.editor.emit(group.op, pool, {id}, input));
}

/// Whether every position is a multiple of 1/1024, which is all that int8 resizes can hold.
bool has_exact_positions(const ir::Shape& image, const ir::Interpolate& resize) {
  const auto is_exact = [&](size_t axis) {
    const int64_t ends = resize.align_corners && resize.size[axis] > 1 ? 1 : 0;
    return (image[axis + 1] - ends) * 512 % (resize.size[axis] - ends) == 0;
  };
  return is_exact(0) && is_exact(1);
}

Joined join_bilinear(const Group& group, TensorId id, ir::Interpolate resize) {
  const ir::Tensor& input = group.editor[id];
  if (resize.method != ir::Interpolate::Method::kBilinear || !has_fine_steps(input, group))
    return std::nullopt;
  if (input.type == ElementType::kInt8) {
    if (!has_exact_positions(input.shape, resize)) return std::nullopt;
    resize.method = ir::Interpolate::Method::kBilinearFixed;
  }
  return finish(group, group.editor.emit(group.op, resize, {id}, input));
}

Joined join_softmax(const Group& group, TensorId id, const ir::Softmax& softmax) {
  // The fixed-point sum of the exponentials has 12 integer bits.
  constexpr int32_t kMaxLength = 4095;
  const ir::Tensor& input = group.editor[id];
  const ir::Tensor shares{
      group.op.name, input.type, {}, {{1.0F / 256}, {numeric::lowest_8_bit(input.type)}}};
  const double step = double{softmax.beta} * input.scale();
  if (!has_fine_steps(shares, group) || !(step > 0x1p-20 && step < 4) || input.shape.empty() ||
      input.shape.back() > kMaxLength) {
    return std::nullopt;
  }
  return finish(group, group.editor.emit(group.op, softmax, {id}, shares));
}

Joined join(const Group& group) {
  const Operator* op = &group.op;
  if (as<ir::Convolution>(op) || as<ir::MatrixProduct>(op)) return join_products(group);
  const Joined id = group.operand(0, group.result.type);
  if (!id) return std::nullopt;
  if (as<ir::Add>(op)) return join_pair(group, *id, Rule::kSum);
  if (is_function(op, Function::kSubtract)) return join_pair(group, *id, Rule::kDifference);
  if (is_function(op, Function::kMultiply)) return join_pair(group, *id, Rule::kProduct);
  if (is_function(op, Function::kLeakyRelu)) return join_pair(group, *id, Rule::kLeakyProduct);
  if (const auto* mean = as<ir::Mean>(op)) return join_mean(group, *id, *mean);
  if (const auto* pool = as<ir::AveragePool2d>(op)) return join_pool(group, *id, *pool);
  if (const auto* pool = as<ir::Pool2d>(op); pool && pool->average)
    return join_pool(group, *id, {pool->size, pool->sliding});
  if (const auto* resize = as<ir::Interpolate>(op)) return join_bilinear(group, *id, *resize);
  if (const auto* softmax = as<ir::Softmax>(op)) return join_softmax(group, *id, *softmax);
  return std::nullopt;
}

}  // namespace

std::optional<ir::Epilogue> Group::epilogue(std::span<const double> factors) const {
  ir::Epilogue epilogue = clamp;
  for (const double factor : factors) {
    if (!(factor >= 0 && factor <= kMaxFactor)) return std::nullopt;
    // Rounding once comes closest to the float arithmetic that the group stands for.
    epilogue.rescales.push_back(numeric::Rescale::from_factor(factor, numeric::Rounding::kHalfUp));
  }
  return epilogue;
}

std::optional<TensorId> Group::operand(size_t index, ElementType type) const {
  const std::optional<TensorId> id = stored_form(editor, op.inputs[index]);
  if (!id) return std::nullopt;
  const ir::Tensor& tensor = editor[*id];
  const ir::Tensor like{op.name,
                        type,
                        {},
                        {{tensor.scale()}, {tensor.zero_point() + type_offset(tensor.type, type)}}};
  return requantized(editor, op, *id, like, ir::epilogue_for(like, {}));
}

TensorId Group::emit(ir::Operation operation, std::vector<TensorId> inputs) const {
  return editor.emit(op, std::move(operation), std::move(inputs), result);
}

int32_t type_offset(ElementType from, ElementType to) {
  return numeric::lowest_8_bit(to) - numeric::lowest_8_bit(from);
}

std::optional<TensorId> requantized(Editor& editor, const Operator& origin, TensorId id,
                                    const ir::Tensor& like, const ir::Epilogue& clamp) {
  if (same_encoding(editor[id], like) && cuts_nothing(clamp, like.type)) return id;
  const Group group{editor, origin, like, clamp};
  const auto epilogue = group.epilogue(std::array{double{editor[id].scale()} / like.scale()});
  if (!epilogue) return std::nullopt;
  return group.emit(ir::Quantize{*epilogue}, {id});
}

void join_layers(Editor& editor) {
  editor.sweep([&](const Operator& quantize) {
    if (!quantizes_floats(editor, quantize)) return;
    const Operator* op = editor.sole_producer(quantize.inputs[0]);
    if (!op || op->inputs.empty()) return;
    const Group group{editor, *op, editor[quantize.outputs[0]],
                      as<ir::Quantize>(&quantize)->epilogue};
    if (const Joined id = join(group)) editor.replace(quantize, *id);
  });
}

}  // namespace npuforge::compiler
