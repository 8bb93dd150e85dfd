// Each Transpose sinks below the operators that can work in either order of the axes, until it
// meets its inverse or an operator that cannot.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/rewrites/axes.h"
#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

/// An operation on inputs that are yet to be transposed, and how its result is then transposed.
struct Sunk {
  ir::Operation operation;
  Order order;
};

/// The order of the axes that remain. `dropped` are axes of the input before its transpose.
Order without_axes(Order order, const std::vector<int32_t>& dropped) {
  std::erase_if(order, [&](int32_t axis) { return std::ranges::count(dropped, axis) > 0; });
  for (int32_t& axis : order)
    axis -= static_cast<int32_t>(std::ranges::count_if(dropped, [&](auto a) { return a < axis; }));
  return order;
}

/// It treats each pixel alone, so any axes but the channels may change places.
bool is_pointwise(const Editor& editor, const Operator& op) {
  const auto* convolution = as<ir::Convolution>(&op);
  if (!convolution || convolution->form != ir::Convolution::Form::kDense) return false;
  const ir::Shape& weights = editor[op.inputs[1]].shape;
  const size_t axes = convolution->stride.size();
  return editor[op.inputs[1]].elements() == int64_t{weights.front()} * weights.back() &&
         convolution->stride == ir::Shape(axes, 1) &&
         convolution->pad_before == ir::Shape(axes, 0) &&
         convolution->pad_after == ir::Shape(axes, 0);
}

/// Empty if the operator needs its inputs as they are.
std::optional<Sunk> sunk(const Editor& editor, const Operator& op, const Order& order) {
  Sunk result{op.operation, order};
  const Order back = inverse(order);
  const auto each_list = [&](auto&... lists) {
    ((lists = lists.empty() ? lists : permuted(lists, back)), ...);
  };
  const auto adjust = [&]<typename Kind>(Kind& kind) {
    if constexpr (std::is_same_v<Kind, ir::Pad>) {
      each_list(kind.before, kind.after);
    } else if constexpr (std::is_same_v<Kind, ir::Slice>) {
      each_list(kind.start, kind.size, kind.step);
    } else if constexpr (std::is_same_v<Kind, ir::Tile>) {
      each_list(kind.multiples);
    } else if constexpr (std::is_same_v<Kind, ir::Mean>) {
      kind.axes = permuted(order, kind.axes);
      std::ranges::sort(kind.axes);
      if (!kind.keep_dims) result.order = without_axes(order, kind.axes);
    } else if constexpr (requires { kind.axis; }) {
      kind.axis = order[kind.axis];
      if (std::is_same_v<Kind, ir::ArgMax>) result.order = without_axes(order, {kind.axis});
    } else {
      return false;
    }
    return true;
  };
  if (std::visit(adjust, result.operation) || broadcast_operands(op) > 0) return result;
  const bool by_rows =
      is_pointwise(editor, op) ||
      ir::Node({}, op).is_one_of<ir::Softmax, ir::LayerNormalize, ir::L2Normalize>();
  if (by_rows && order.back() + 1 == std::ssize(order)) return result;
  return std::nullopt;
}

class Sinker {
 public:
  explicit Sinker(Editor& editor) : editor_(editor) {}

  void visit(const Operator& op) {
    if (is_plain<ir::Transpose>(editor_, &op)) return merge(op);
    if (is_plain<ir::Reshape>(editor_, &op) ? sink_below_reshape(op) : sink_below(op)) return;
    needed_.insert(op.inputs.begin(), op.inputs.end());
  }

 private:
  /// A tensor as the transpose of another, or of itself.
  struct View {
    TensorId source;
    Order order;
    const Operator* transpose = nullptr;
  };

  View view_of(TensorId id) const {
    const Operator* op = editor_.producer(id);
    if (!is_plain<ir::Transpose>(editor_, op))
      return {id, identity_order(editor_[id].shape.size())};
    return {op->inputs[0], as<ir::Transpose>(op)->permutation, op};
  }

  /// The tensor with `order`'s rank and transposed by it, from what lies before its own Transpose.
  View view_of(TensorId id, const Order& order) const {
    View view = view_of(id);
    const auto added = static_cast<int32_t>(order.size() - view.order.size());
    Order widened = identity_order(added);
    for (const int32_t axis : view.order) widened.push_back(axis + added);
    view.order = permuted(widened, order);
    return view;
  }

  ir::Shape source_shape(const View& view) const {
    return with_rank(editor_[view.source].shape, view.order.size());
  }

  std::optional<TensorId> existing(const View& view) const {
    const auto found = made_.find({view.source, view.order});
    if (found == made_.end() || !editor_.producer(found->second)) return std::nullopt;
    return found->second;
  }

  TensorId make(const Operator& origin, const View& view) {
    const ir::Shape shape = source_shape(view);
    if (moves_nothing(shape, view.order))
      return reshaped(editor_, origin, view.source, permuted(shape, view.order));
    if (const auto id = existing(view)) return *id;
    return made_[{view.source, view.order}] =
               editor_.emit(origin, ir::Transpose{view.order},
                            {reshaped(editor_, origin, view.source, shape)}, editor_[view.source]);
  }

  /// Leaves the Transpose even where it moves nothing: it tells the readers which order to work in.
  void replace_by_transpose(const Operator& op, const Operator& origin, TensorId id, Order order) {
    if (std::ranges::is_sorted(order)) return editor_.replace(op, id);
    editor_.rewrite(op, origin, ir::Transpose{std::move(order)}, {id});
  }

  void merge(const Operator& op) {
    const View view = view_of(op.inputs[0], as<ir::Transpose>(&op)->permutation);
    if (const auto id = existing(view)) return editor_.replace(op, *id);
    if (view.transpose || std::ranges::is_sorted(view.order))
      return replace_by_transpose(op, op, view.source, view.order);
    made_[{view.source, view.order}] = op.outputs[0];
  }

  bool sink_below_reshape(const Operator& op) {
    const View view = view_of(op.inputs[0]);
    if (!view.transpose) return false;
    const ir::Shape& source = editor_[view.source].shape;
    const ir::Shape& shape = editor_[op.outputs[0]].shape;
    if (moves_nothing(source, view.order)) {
      editor_.replace(op, reshaped(editor_, op, view.source, shape));
      return true;
    }
    const auto first = reshape_first(source, view.order, shape);
    if (!first || needed_.contains(op.inputs[0])) return false;
    replace_by_transpose(op, *view.transpose, reshaped(editor_, op, view.source, first->shape),
                         first->order);
    return true;
  }

  /// How many more elements move if the operands are taken before a transpose by `order`.
  int64_t cost(std::span<const TensorId> operands, const Order& order) const {
    const bool as_they_are = std::ranges::is_sorted(order);
    int64_t elements = 0;
    for (const TensorId id : operands) {
      const View view = view_of(id, inverse(order));
      const bool is_there = as_they_are ? needed_.contains(id) : existing(view).has_value();
      if (!is_there && !is_known(editor_, id) && !moves_nothing(source_shape(view), view.order))
        elements += editor_[id].elements();
    }
    return elements;
  }

  /// The view of an operand whose order is the cheapest for all, unless it is cheaper to stay.
  std::optional<View> cheapest_view(std::span<const TensorId> operands, size_t rank) const {
    constexpr size_t kMaxCandidates = 4;
    std::optional<View> best;
    int64_t least = cost(operands, identity_order(rank)) + 1;
    std::set<Order> tried;
    for (const TensorId id : operands) {
      const View view = view_of(id, identity_order(rank));
      if (!view.transpose || tried.size() == kMaxCandidates || !tried.insert(view.order).second)
        continue;
      if (const int64_t elements = cost(operands, view.order); elements < least) {
        least = elements;
        best = view;
      }
    }
    return best;
  }

  /// A result that grows would take a larger Transpose than any operand has.
  bool enlarges_transpose(const Operator& op, const View& view) const {
    const ir::Tensor& result = editor_[op.outputs[0]];
    const bool broadcasts = broadcast_operands(op) > 0 || as<ir::Tile>(&op);
    return broadcasts && editor_[view.source].elements() < result.elements() &&
           std::ranges::none_of(op.inputs, [&](TensorId id) {
             return editor_[id].shape == result.shape && view_of(id).order == view.order;
           });
  }

  bool sink_below(const Operator& op) {
    const size_t count =
        as<ir::Concatenate>(&op) ? op.inputs.size() : std::max<size_t>(broadcast_operands(op), 1);
    const std::span operands = std::span(op.inputs).first(count);
    const ir::Tensor& result = editor_[op.outputs[0]];
    size_t rank = 0;
    for (const TensorId id : operands) {
      if (editor_[id].quantization.scales.size() > 1) return false;
      rank = std::max(rank, editor_[id].shape.size());
    }
    const std::optional<View> view = cheapest_view(operands, rank);
    if (!view || std::ranges::is_sorted(view->order) || enlarges_transpose(op, *view)) return false;
    std::optional<Sunk> moved = sunk(editor_, op, view->order);
    if (!moved) return false;

    std::vector<TensorId> inputs = op.inputs;
    for (TensorId& id : std::span(inputs).first(count)) {
      if (editor_[id].elements() > 1 || editor_[id].shape.size() == rank)
        id = make(*view->transpose, view_of(id, inverse(view->order)));
      needed_.insert(id);
    }
    const TensorId id = editor_.emit(op, std::move(moved->operation), std::move(inputs), result);
    replace_by_transpose(op, *view->transpose, id, std::move(moved->order));
    return true;
  }

  Editor& editor_;
  std::map<std::pair<TensorId, Order>, TensorId> made_;
  std::set<TensorId> needed_;  ///< read by an operator that stays
};

/// A Transpose that moves nothing is a Reshape. One after a Pad rises above it, so that the Pad
/// meets the layer that can take it over.
void settle(Editor& editor, const Operator& op) {
  if (!is_plain<ir::Transpose>(editor, &op)) return;
  const Order& order = as<ir::Transpose>(&op)->permutation;
  const Operator* pad = editor.sole_producer(op.inputs[0]);
  if (moves_nothing(editor[op.inputs[0]].shape, order)) {
    editor.replace(op, reshaped(editor, op, op.inputs[0], editor[op.outputs[0]].shape));
  } else if (is_plain<ir::Pad>(editor, pad)) {
    Operator moved = *pad;
    moved.operation = sunk(editor, *pad, inverse(order))->operation;
    rewrite_on(editor, op, moved, repeat_on(editor, op, pad->inputs[0]));
  }
}

}  // namespace

void cancel_transposes(Editor& editor) {
  Sinker sinker(editor);
  editor.sweep([&](const Operator& op) { sinker.visit(op); });
  editor.sweep([&](const Operator& op) { settle(editor, op); });
}

}  // namespace npuforge::compiler
