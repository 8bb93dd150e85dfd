// The operators of transformers that are whole stages.
#include <cmath>

#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;
using enum ir::Function;

/// [batch, tokens, heads * depth] as [batch, heads, tokens, depth], which a value of four
/// dimensions is already.
Value split_heads(const Value& value, int64_t heads) {
  expect_rank(value, 3, 4);
  expect_float(value);
  if (value.rank() == 4) return value;
  const ir::Shape& shape = value.shape;
  if (heads < 1 || shape[2] % heads != 0)
    base::reject("rows of {} values do not make {} heads", shape[2], heads);
  return move_axis(reshape(value, {shape[0], shape[1], bounded(heads), bounded(shape[2] / heads)}),
                   2, 1);
}

Value join_heads(const Value& value) {
  const ir::Shape& shape = value.shape;
  return reshape(move_axis(value, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

/// Several heads of the queries may share one of the keys or values.
Value repeat_heads(const Value& value, int32_t heads) {
  const ir::Shape& shape = value.shape;
  if (shape[1] == heads) return value;
  if (heads % shape[1] != 0) base::reject("{} heads cannot share {}", heads, shape[1]);
  const Value copies = expand(reshape(value, {shape[0], shape[1], 1, shape[2], shape[3]}),
                              {shape[0], shape[1], heads / shape[1], shape[2], shape[3]});
  return reshape(copies, {shape[0], heads, shape[2], shape[3]});
}

Value as_addend(const Value& allowed) {
  Builder& builder = *allowed.builder;
  return select(allowed, builder.scalar(kFloat32, 0), builder.scalar(kFloat32, -HUGE_VAL));
}

/// What is added to the scores of `rows` queries and `tokens` keys, of which `past` were cached.
std::optional<Value> mask_of(const Call& call, int32_t rows, int32_t tokens, int32_t past) {
  std::optional<Value> mask;
  const auto add = [&](const Value& term) { mask = with_rank(mask ? *mask + term : term, 4); };
  if (call.has_input(3)) {
    const Value stated = call.input(3).type == kBool ? as_addend(call.input(3)) : call.input(3);
    expect_rank(stated, 1, 4);
    add(pad(convert(stated, kFloat32), stated.rank() - 1, 0, tokens - stated.shape.back(),
            -HUGE_VAL));
  }
  const Value keys = counting(call.input(), tokens, kInt64);
  Value queries = along(counting(keys, rows, kInt64), 0, 2) + past;
  if (call.has_input(6)) {
    const Value lengths = along(call.input(6), 0, 4);
    add(as_addend(greater(lengths, keys)));
    queries = queries + (lengths + -rows);
  }
  if (const int32_t back = bounded(call.integer("left_window_size", -1)); back >= 0)
    add(as_addend(compute(kGreaterEqual, {keys + back, queries})));
  const int32_t ahead = call.flag("is_causal") ? 0 : bounded(call.integer("right_window_size", -1));
  if (ahead >= 0) add(as_addend(compute(kGreaterEqual, {queries + ahead, keys})));
  return mask;
}

/// For what the Graph's Attention lacks: a cap on the scores, or the scores as an output.
Value attend_in_steps(Call& call, const Value& queries, const Value& keys, const Value& values,
                      const std::optional<Value>& mask, double scale) {
  std::vector<Value> stages{multiply_matrices(queries, move_axis(keys, -1, -2)) * scale};
  const double cap = call.real("softcap", 0);
  stages.push_back(cap > 0 ? compute(kTanh, {stages.back() / cap}) * cap : stages.back());
  stages.push_back(mask ? stages.back() + *mask : stages.back());
  const Value weights = softmax(stages.back(), -1);
  stages.push_back(select(compute(kEqual, {weights, weights}), weights, scalar_like(weights, 0)));
  const int64_t shown = call.integer("qk_matmul_output_mode", 0);
  if (shown >= 0 && shown < std::ssize(stages)) call.give(3, stages[shown]);
  return multiply_matrices(stages.back(), values);
}

Value read_attention(Call& call) {
  const Value queries = split_heads(call.input(0), call.integer("q_num_heads", 0));
  const int32_t heads = queries.shape[1];
  int32_t past = 0;
  const auto with_cache = [&](size_t index) {
    Value all = split_heads(call.input(index), call.integer("kv_num_heads", 0));
    if (call.has_input(index + 3)) {
      past = call.input(index + 3).shape[call.input(index + 3).axis(2)];
      all = concatenate({call.input(index + 3), all}, 2);
    }
    call.give(index, all);
    return repeat_heads(all, heads);
  };
  const Value keys = with_cache(1);
  const Value values = with_cache(2);
  const std::optional<Value> mask = mask_of(call, queries.shape[2], keys.shape[2], past);
  const double scale = call.real("scale", 1 / std::sqrt(queries.shape[3]));
  const bool has_rows = call.input().rank() == 3;
  if (call.wants(3) || call.real("softcap", 0) > 0) {
    const Value result = attend_in_steps(call, queries, keys, values, mask, scale);
    return has_rows ? join_heads(result) : result;
  }
  std::vector<Value> operands{join_heads(queries), join_heads(keys), join_heads(values)};
  if (mask) operands.push_back(*mask);
  const Value result =
      operate(ir::Attention{heads, static_cast<float>(scale), mask.has_value()}, operands);
  return has_rows ? result : split_heads(result, heads);
}

/// ONNX Runtime's, with the projections. Its optimiser puts it into BERT.
Value read_projected_attention(Call& call) {
  if (call.flag("unidirectional") || call.flag("do_rotary") || call.has_input(4))
    base::reject("only the attention of an encoder is supported");
  const Value weights = call.input(1);
  expect_rank(call.input(), 3, 3);
  expect_rank(weights, 2, 2);
  std::vector<int32_t> sizes = call.integers("qkv_hidden_sizes");
  sizes.resize(3, weights.shape[1] / 3);
  std::vector<Value> operands;
  int32_t start = 0;
  for (const int32_t size : sizes) {
    const Value part = transpose(slice(weights, 1, start, size), {1, 0});
    std::optional<Value> bias = call.optional_input(2);
    if (bias) bias = slice(*bias, bias->axis(0), start, size);
    operands.push_back(project(call.input(), part, bias));
    start += size;
  }
  if (call.has_input(3)) {
    const Value stated = call.input(3);
    expect_rank(stated, 1, 3);
    const Value allowed =
        stated.rank() == 1 ? greater(along(stated, 0, 2), counting(stated, call.input().shape[1]))
                           : convert(stated, kBool);
    const Value mask = select(allowed, scalar_like(weights, 0),
                              scalar_like(weights, call.real("mask_filter_value", -10000)));
    operands.push_back(
        reshape(mask, {mask.shape[0], 1, mask.volume(1, mask.rank() - 1), mask.shape.back()}));
  }
  if (call.has_input(5)) {
    if (operands.size() == 4) operands[3] = operands[3] + call.input(5);
    operands.resize(4, call.input(5));
  }
  const int32_t heads = bounded(call.integer("num_heads"));
  double scale = call.real("scale", 0);
  if (scale == 0) scale = std::sqrt(1.0 * heads / sizes[0]);
  return operate(ir::Attention{heads, static_cast<float>(scale)}, operands);
}

Value read_rotary_embedding(Call& call) {
  const Value heads = split_heads(call.input(), call.integer("num_heads", 0));
  const int32_t depth = heads.shape[3];
  const int32_t stated = bounded(call.integer("rotary_embedding_dim", 0));
  const int32_t pairs = (stated == 0 ? depth : stated) / 2;
  if (pairs < 1 || 2 * pairs > depth)
    base::reject("it cannot rotate {} of {} values", stated, depth);
  const auto table = [&](size_t index) {
    expect_rank(call.input(index), 2, 3);
    const Value rows =
        call.has_input(3) ? gather(call.input(index), 0, call.input(3)) : call.input(index);
    expect_rank(rows, 3, 3);
    return reshape(slice(rows, 2, 0, pairs), {rows.shape[0], 1, rows.shape[1], pairs});
  };
  const Value cosines = table(1);
  const Value sines = table(2);
  const bool interleaved = call.flag("interleaved");
  const Value first = slice(heads, 3, 0, pairs, interleaved ? 2 : 1);
  const Value second = slice(heads, 3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  std::vector<Value> parts{first * cosines - second * sines, first * sines + second * cosines};
  if (interleaved) {
    for (Value& part : parts) part = reshape(part, joined(first.shape, {1}));
    parts = {reshape(concatenate(parts, 4),
                     {first.shape[0], first.shape[1], first.shape[2], 2 * pairs})};
  }
  parts.push_back(slice(heads, 3, 2 * pairs, depth - 2 * pairs));
  const Value result = concatenate(parts, 3);
  return call.input().rank() == 3 ? join_heads(result) : result;
}

constexpr NamedReader kReaders[] = {
    {"Attention", read_attention},
    {"RotaryEmbedding", read_rotary_embedding},
    {"com.microsoft.Attention", read_projected_attention},
};

}  // namespace

std::span<const NamedReader> attention_readers() { return kReaders; }

}  // namespace npuforge::onnx
