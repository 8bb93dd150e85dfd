// Two matrix products with a softmax between them become an Attention. It has the heads side by
// side, so its operands and its result get the Transposes that put them so. Those then cancel the
// model's own, however it splits its heads.
#include <algorithm>
#include <cmath>

#include "compiler/rewrites/axes.h"
#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using ir::Function;

/// Of operators in one part of the pattern.
constexpr size_t kMaxSteps = 12;

/// A score that is replaced by less than this might as well have it added.
constexpr float kSwallowsScores = -1e30F;

TensorId before_reshape(const Editor& editor, TensorId id) {
  const Operator* op = editor.sole_producer(id);
  return as<ir::Reshape>(op) ? op->inputs[0] : id;
}

/// A Select, with any negation of its condition undone.
struct Choice {
  TensorId condition;
  TensorId if_true;
  TensorId if_false;
  bool is_sole = true;  ///< nothing else reads the condition

  static std::optional<Choice> of(const Editor& editor, const Operator* op) {
    if (!is_function(op, Function::kSelect)) return std::nullopt;
    const std::vector<TensorId>& inputs = op->inputs;
    const Operator* negation = editor.producer(inputs[0]);
    const bool is_sole = editor.readers(inputs[0]) == 1;
    if (!is_function(negation, Function::kLogicalNot))
      return Choice{inputs[0], inputs[1], inputs[2], is_sole};
    const TensorId condition = negation->inputs[0];
    return Choice{condition, inputs[2], inputs[1], is_sole && editor.readers(condition) == 1};
  }
};

/// What `op` copies with zeros for its NaNs, if nothing else reads that.
std::optional<TensorId> guarded_against_nan(const Editor& editor, const Operator* op) {
  const std::optional<Choice> choice = Choice::of(editor, op);
  if (!choice || !choice->is_sole || scalar_of(editor, choice->if_false) != 0.0F)
    return std::nullopt;
  const TensorId id = choice->if_true;
  const Operator* test = editor.producer(choice->condition);
  if (!is_function(test, Function::kEqual) || test->inputs != std::vector{id, id} ||
      editor.readers(id) != 3) {
    return std::nullopt;
  }
  return id;
}

/// The input of a product with a positive scalar, and that scalar.
std::optional<std::pair<TensorId, float>> scaling_of(const Editor& editor, const Operator* op) {
  const std::optional<Affine> affine = Affine::of(editor, op);
  if (!affine || affine->offsets != std::vector{0.0F} || affine->factors[0] <= 0)
    return std::nullopt;
  return std::pair{affine->input, affine->factors[0]};
}

/// An Add to the scores, or a Select between them and a very low constant.
struct Masking {
  const Operator* op;
  size_t scores;  ///< which of its inputs they are
};

/// The way from the first product to the softmax.
struct Scores {
  const Operator* product = nullptr;
  float scale = 1;
  std::vector<Masking> maskings;

  /// `id` has the rows and the tokens as its last axes, as all results on the way must.
  static std::optional<Scores> of(const Editor& editor, TensorId id, size_t depth = 0) {
    const Operator* op = editor.sole_producer(id);
    if (!op || depth == kMaxSteps) return std::nullopt;
    if (as<ir::MatrixProduct>(op)) return Scores{op};
    const ir::Shape& shape = editor[id].shape;
    const auto before = [&](TensorId input) -> std::optional<Scores> {
      const ir::Shape& earlier = editor[input].shape;
      if (earlier.size() < 2 || editor[input].elements() != editor[id].elements() ||
          !std::equal(shape.end() - 2, shape.end(), earlier.end() - 2)) {
        return std::nullopt;
      }
      return of(editor, input, depth + 1);
    };
    if (as<ir::Reshape>(op)) return before(op->inputs[0]);
    if (const auto scaling = scaling_of(editor, op)) {
      std::optional<Scores> scores = before(scaling->first);
      if (!scores || !scores->maskings.empty()) return std::nullopt;
      scores->scale *= scaling->second;
      return scores;
    }
    const bool selects = is_function(op, Function::kSelect);
    if (!selects && !as<ir::Add>(op)) return std::nullopt;
    for (const size_t side : {0, 1}) {
      if (selects && !(scalar_of(editor, op->inputs[2 - side]).value_or(0) < kSwallowsScores))
        continue;
      const size_t index = selects ? side + 1 : side;
      if (std::optional<Scores> scores = before(op->inputs[index])) {
        scores->maskings.push_back({op, index});
        return scores;
      }
    }
    return std::nullopt;
  }
};

/// The way back from an operand of a product, through moves and scalars that nothing else reads.
struct Operand {
  Operand(const Editor& editor, TensorId id) : source(id) {
    for (size_t step = 0; step < kMaxSteps; ++step) {
      const Operator* op = editor.sole_producer(source);
      if (const auto scaling = scaling_of(editor, op)) {
        source = scaling->first;
        scale *= scaling->second;
      } else if (as<ir::Reshape>(op) || as<ir::Transpose>(op)) {
        moves.insert(moves.begin(), op);
        source = op->inputs[0];
      } else {
        break;
      }
    }
  }

  TensorId unscaled(Editor& editor) const {
    TensorId id = source;
    for (const Operator* move : moves) id = repeat_on(editor, *move, id);
    return id;
  }

  TensorId source;
  float scale = 1;
  std::vector<const Operator*> moves;
};

/// Replaces one pattern. Its products have a matrix for each batch and head.
class Fusion {
 public:
  Fusion(Editor& editor, const Operator& last, const Operator& softmax, Scores scores)
      : editor_(editor),
        last_(last),
        origin_(fused_origin(softmax, "Attention")),
        scores_(std::move(scores)),
        queries_(editor, scores_.product->inputs[0]),
        keys_(editor, scores_.product->inputs[1]) {
    const ir::Shape& stack = editor[scores_.product->outputs[0]].shape;
    const int32_t heads = count_heads(softmax, stack[0]);
    shape_ = {stack[0] / heads, heads, stack[1], stack[2]};
  }

  void apply(float beta, bool ignore_nan) {
    const float scale = beta * scores_.scale * queries_.scale * keys_.scale;
    if (!std::isnormal(scale) || (beta != 1 && !scores_.maskings.empty())) return;
    std::vector inputs{side_by_side(queries_.unscaled(editor_), {0, 2, 1, 3}),
                       side_by_side(keys_.unscaled(editor_), {0, 3, 1, 2}),
                       side_by_side(last_.inputs[1], {0, 2, 1, 3})};
    for (const Masking& masking : scores_.maskings) {
      const std::optional<TensorId> mask = mask_of(masking);
      if (!mask) return;
      if (inputs.size() == 3) {
        inputs.push_back(*mask);
      } else {
        inputs[3] = emit(*masking.op, ir::Add{}, {inputs[3], *mask});
      }
    }
    const ir::Shape& stack = editor_[last_.outputs[0]].shape;
    const TensorId joined = emit(origin_, ir::Attention{shape_[1], scale, ignore_nan}, inputs);
    const TensorId split = reshape(joined, {shape_[0], shape_[2], shape_[1], stack[2]});
    editor_.replace(last_, reshape(emit(origin_, ir::Transpose{{0, 2, 1, 3}}, {split}), stack));
  }

 private:
  /// Any divisor of the matrices gives the same result. The model's own lets the Transposes cancel.
  int32_t count_heads(const Operator& softmax, int32_t matrices) const {
    std::vector<const Operator*> steps{&softmax};
    for (const Masking& masking : scores_.maskings) steps.push_back(masking.op);
    for (const Operator* op : steps) {
      const ir::Shape& shape = editor_[op->outputs[0]].shape;
      if (shape.size() >= 4) return shape[shape.size() - 3];
    }
    int32_t heads = 1;
    for (const Operator* move : queries_.moves) {
      const ir::Shape& shape = editor_[move->outputs[0]].shape;
      if (as<ir::Transpose>(move) && shape.size() >= 3) heads = shape[shape.size() - 3];
    }
    return matrices % heads == 0 ? heads : 1;
  }

  TensorId emit(const Operator& origin, ir::Operation operation, std::vector<TensorId> inputs) {
    return editor_.emit(origin, std::move(operation), std::move(inputs), {origin.name});
  }

  TensorId reshape(TensorId id, const ir::Shape& shape) {
    return reshaped(editor_, origin_, id, shape);
  }

  /// `order` takes a stack's [batch, head, row, column] to [batch, token, head, depth].
  TensorId side_by_side(TensorId stack, const Order& order) {
    const ir::Shape& shape = editor_[stack].shape;
    const ir::Shape split{shape_[0], shape_[1], shape[1], shape[2]};
    const ir::Shape moved = permuted(split, order);
    return reshape(emit(origin_, ir::Transpose{order}, {reshape(stack, split)}),
                   {moved[0], moved[1], moved[2] * moved[3]});
  }

  /// With four dimensions. Empty if it repeats in a way that those cannot say.
  std::optional<TensorId> mask_of(const Masking& masking) {
    const Operator& op = *masking.op;
    TensorId id = op.inputs[masking.scores == 0 ? 1 : 0];
    if (is_function(&op, Function::kSelect)) {
      std::vector<TensorId> inputs = op.inputs;
      inputs[masking.scores] = editor_.add_constant(float_constant(op.name, {}, std::array{0.0F}));
      id = emit(op, op.operation, std::move(inputs));
    }
    const ir::Shape& full = editor_[op.outputs[0]].shape;
    const ir::Shape own = with_rank(editor_[id].shape, full.size());
    ir::Shape shape{1, 1, own[own.size() - 2], own.back()};
    const int64_t matrices = ir::element_count({own.begin(), own.end() - 2});
    if (matrices == int64_t{shape_[0]} * shape_[1]) {
      std::copy_n(shape_.begin(), 2, shape.begin());
    } else if (matrices > 1) {
      if (full.size() < 4 || full[full.size() - 3] != shape_[1]) return std::nullopt;
      shape[1] = own[own.size() - 3];
      shape[0] = static_cast<int32_t>(matrices / shape[1]);
      if (shape[0] != 1 && shape[0] != shape_[0]) return std::nullopt;
    }
    return reshape(id, shape);
  }

  Editor& editor_;
  const Operator& last_;
  Operator origin_;
  Scores scores_;
  Operand queries_;
  Operand keys_;
  ir::Shape shape_;  ///< [batch, heads, rows, tokens]
};

bool multiplies_floats(const Editor& editor, const Operator& op) {
  return as<ir::MatrixProduct>(&op) && is_float32(editor, op);
}

}  // namespace

void find_attention(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    if (!multiplies_floats(editor, op)) return;
    const Operator* last_step = editor.sole_producer(before_reshape(editor, op.inputs[0]));
    const std::optional<TensorId> guarded = guarded_against_nan(editor, last_step);
    const Operator* softmax = guarded ? editor.producer(*guarded) : last_step;
    if (!as<ir::Softmax>(softmax) || editor[softmax->inputs[0]].shape.size() < 2) return;
    std::optional<Scores> scores = Scores::of(editor, softmax->inputs[0]);
    if (!scores || !multiplies_floats(editor, *scores->product) ||
        editor[scores->product->outputs[0]].shape != editor[op.inputs[0]].shape) {
      return;
    }
    Fusion(editor, op, *softmax, std::move(*scores))
        .apply(as<ir::Softmax>(softmax)->beta, guarded.has_value());
  });
}

}  // namespace npuforge::compiler
