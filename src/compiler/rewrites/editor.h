// What all rewrites share: a Graph that knows who makes each tensor and how often it is read.
//
// A rewrite is a sweep over the operators in their order. At each it looks back through producers
// for its pattern, emits new operators, which take their place just before the current one, and
// replaces the current one's result. Whatever then has no reader disappears. So the order stays
// valid without sorting, and a sweep takes time in proportion to the Graph.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "ir/evaluator.h"

namespace npuforge::compiler {

using ir::Operator;
using ir::TensorId;

/// It may write a variable, or do what only the user knows.
bool has_effects(const Operator& op);

/// References to its tensors and operators stay valid for as long as it lives.
class Editor {
 public:
  Editor(ir::Graph graph, ir::Evaluator evaluator);

  /// Does not visit what `visit` emits, nor operators with effects or with several outputs.
  void sweep(const std::function<void(const Operator&)>& visit);

  const ir::Tensor& operator[](TensorId id) const { return values_[id].tensor; }
  /// Null for a constant, an input of the model, and a result that has disappeared.
  const Operator* producer(TensorId id) const;
  /// Null also if the tensor is read more than once.
  const Operator* sole_producer(TensorId id) const;
  /// Each mention counts, and so does being an output of the model.
  int64_t readers(TensorId id) const { return values_[id].readers; }

  /// Adds an operator with the name and source type of `origin`. Its result has the type and
  /// quantisation of `like`, and is a constant instead if that is cheap to compute.
  TensorId emit(const Operator& origin, ir::Operation operation, std::vector<TensorId> inputs,
                const ir::Tensor& like);
  TensorId add_constant(ir::Tensor tensor);

  /// The readers of the visited operator's result read `id` from now on.
  void replace(const Operator& op, TensorId id);
  /// Replaces the visited operator's result by that of a new operator.
  void rewrite(const Operator& op, const Operator& origin, ir::Operation operation,
               std::vector<TensorId> inputs);

  /// The result for these constants, described by `like` but for its shape. It is no constant if
  /// computing it is a fault.
  ir::Tensor evaluate(const ir::Operation& operation, std::vector<ir::Tensor> inputs,
                      const ir::Tensor& like) const;
  /// The result as a constant, if all inputs are constants and it costs little time and memory. A
  /// Dequantize is never folded, since it marks the weights of a quantised layer.
  std::optional<TensorId> fold(const Operator& op);

  /// Whether this many more bytes of constants may be computed. The allowance grows with the
  /// model's own constants, so that a small file cannot ask for any amount of work.
  bool can_spend(size_t bytes);

  /// Without the tensors that nothing uses.
  ir::Graph finish() &&;

 private:
  struct Entry {
    Operator op;
    bool removed = false;
  };
  struct Value {
    ir::Tensor tensor;
    Entry* producer = nullptr;
    int64_t readers = 0;
    std::optional<TensorId> replacement;
  };

  TensorId add_tensor(ir::Tensor tensor);
  void append(Operator op);
  TensorId resolve(TensorId id) const;
  void remove_if_unread(Entry& entry);
  void free_unread_constants();
  void restore_outputs();

  ir::Graph ports_;  ///< the inputs, outputs and variables as they came
  ir::Evaluator evaluator_;
  std::deque<Value> values_;
  std::deque<Entry> entries_;
  std::vector<Entry*> order_;
  std::vector<TensorId> maybe_unread_;
  TensorId first_new_ = 0;  ///< tensors from here on were made during the current visit
  size_t allowance_ = size_t{1} << 28;
};

}  // namespace npuforge::compiler
