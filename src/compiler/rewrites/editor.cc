#include "compiler/rewrites/editor.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "ir/importing.h"
#include "ir/shape_inference.h"

namespace npuforge::compiler {
namespace {

/// A weight may be dequantised to four times its size, and then be moved and scaled a few times.
constexpr size_t kAllowancePerByte = 32;

using VisitId = std::function<void(TensorId&)>;

void for_each_read(Operator& op, const VisitId& visit) {
  std::ranges::for_each(op.inputs, visit);
  for (ir::Region& region : op.regions) {
    for (Operator& inner : region.operators) for_each_read(inner, visit);
    std::ranges::for_each(region.outputs, visit);
  }
}

void for_each_write(Operator& op, const VisitId& visit) {
  std::ranges::for_each(op.outputs, visit);
  for (ir::Region& region : op.regions) {
    std::ranges::for_each(region.inputs, visit);
    for (Operator& inner : region.operators) for_each_write(inner, visit);
  }
}

/// One operator with copies of its tensors, since a Node needs them in one array.
struct LoneOperator {
  LoneOperator(ir::Operation operation, std::vector<ir::Tensor> inputs, const ir::Tensor& like)
      : tensors(std::move(inputs)), op{.operation = std::move(operation)} {
    op.inputs.resize(tensors.size());
    std::iota(op.inputs.begin(), op.inputs.end(), 0);
    op.outputs = {static_cast<TensorId>(tensors.size())};
    tensors.push_back({like.name, like.type, {}, like.quantization});
    tensors.back().shape = ir::infer_shape(node());
  }

  ir::Node node() const { return {tensors, op}; }

  std::vector<ir::Tensor> tensors;
  Operator op;
};

std::vector<ir::Tensor> inputs_of(const Editor& editor, const Operator& op) {
  std::vector<ir::Tensor> inputs;
  for (const TensorId id : op.inputs) inputs.push_back(editor[id]);
  return inputs;
}

}  // namespace

bool has_effects(const Operator& op) {
  return ir::Node({}, op).is_one_of<ir::Identity, ir::Custom, ir::If, ir::While>();
}

Editor::Editor(ir::Graph graph, ir::Evaluator evaluator)
    : ports_{{}, {}, std::move(graph.inputs), std::move(graph.outputs), std::move(graph.variables)},
      evaluator_(std::move(evaluator)) {
  for (ir::Tensor& tensor : graph.tensors) {
    allowance_ += kAllowancePerByte * tensor.constant.size();
    add_tensor(std::move(tensor));
  }
  for (Operator& op : graph.operators) append(std::move(op));
  for (const TensorId id : ports_.outputs) ++values_[id].readers;
  for (Entry* entry : order_) remove_if_unread(*entry);
}

void Editor::sweep(const std::function<void(const Operator&)>& visit) {
  const std::vector<Entry*> order = std::exchange(order_, {});
  order_.reserve(order.size());
  // Most sweeps replace nothing, and in a large Graph each look at an operand misses the cache.
  bool has_replaced = false;
  for (Entry* entry : order) {
    if (entry->removed) continue;
    if (has_replaced) for_each_read(entry->op, [&](TensorId& id) { id = resolve(id); });
    first_new_ = values_.size();
    const size_t first_emitted = order_.size();
    if (!has_effects(entry->op) && entry->op.outputs.size() == 1) visit(entry->op);
    for (size_t i = first_emitted; i < order_.size(); ++i) remove_if_unread(*order_[i]);
    free_unread_constants();
    has_replaced = has_replaced || entry->removed;
    order_.push_back(entry);
  }
}

const Operator* Editor::producer(TensorId id) const {
  const Entry* entry = values_[id].producer;
  return entry && !entry->removed ? &entry->op : nullptr;
}

const Operator* Editor::sole_producer(TensorId id) const {
  return readers(id) == 1 ? producer(id) : nullptr;
}

TensorId Editor::emit(const Operator& origin, ir::Operation operation, std::vector<TensorId> inputs,
                      const ir::Tensor& like) {
  Operator op{origin.name, std::move(operation), std::move(inputs), {}, {}, origin.source_type};
  op.outputs = {add_tensor(LoneOperator(op.operation, inputs_of(*this, op), like).tensors.back())};
  if (const auto folded = fold(op)) return *folded;
  const TensorId result = op.outputs[0];
  append(std::move(op));
  return result;
}

TensorId Editor::add_constant(ir::Tensor tensor) {
  return maybe_unread_.emplace_back(add_tensor(std::move(tensor)));
}

void Editor::replace(const Operator& op, TensorId id) {
  Value& old = values_[op.outputs[0]];
  if (id >= first_new_) values_[id].tensor.name = old.tensor.name;
  values_[id].readers += std::exchange(old.readers, 0);
  old.replacement = id;
  remove_if_unread(*old.producer);
}

void Editor::rewrite(const Operator& op, const Operator& origin, ir::Operation operation,
                     std::vector<TensorId> inputs) {
  replace(op, emit(origin, std::move(operation), std::move(inputs), (*this)[op.outputs[0]]));
}

ir::Tensor Editor::evaluate(const ir::Operation& operation, std::vector<ir::Tensor> inputs,
                            const ir::Tensor& like) const {
  const LoneOperator lone(operation, std::move(inputs), like);
  ir::Tensor result = lone.tensors.back();
  result.constant = evaluator_(lone.node());
  return result;
}

std::optional<TensorId> Editor::fold(const Operator& op) {
  if (!std::ranges::all_of(op.inputs, [&](TensorId id) { return (*this)[id].is_constant(); }))
    return std::nullopt;
  const LoneOperator lone(op.operation, inputs_of(*this, op), (*this)[op.outputs[0]]);
  const ir::Node node = lone.node();
  ir::Tensor result = node.output();
  if (node.as<ir::Reshape>()) {
    result.constant = node.input().constant;
  } else if (const auto cost = ir::folding_cost(node);
             cost && !node.as<ir::Dequantize>() && can_spend(*cost)) {
    result.constant = evaluator_(node);
  }
  if (!result.is_constant()) return std::nullopt;
  return add_constant(std::move(result));
}

bool Editor::can_spend(size_t bytes) {
  if (bytes > allowance_) return false;
  allowance_ -= bytes;
  return true;
}

ir::Graph Editor::finish() && {
  restore_outputs();
  ir::Graph graph = std::move(ports_);
  std::vector<std::optional<TensorId>> new_ids(values_.size());
  const VisitId renumber = [&](TensorId& id) {
    if (!new_ids[id]) {
      new_ids[id] = graph.tensors.size();
      graph.tensors.push_back(std::move(values_[id].tensor));
    }
    id = *new_ids[id];
  };
  std::ranges::for_each(graph.inputs, renumber);
  for (ir::Variable& variable : graph.variables) renumber(variable.tensor);
  for (Entry* entry : order_) {
    if (entry->removed) continue;
    for_each_read(entry->op, renumber);
    for_each_write(entry->op, renumber);
    graph.operators.push_back(std::move(entry->op));
  }
  std::ranges::for_each(graph.outputs, renumber);
  return graph;
}

TensorId Editor::add_tensor(ir::Tensor tensor) {
  values_.push_back({std::move(tensor)});
  return values_.size() - 1;
}

void Editor::append(Operator op) {
  Entry& entry = entries_.emplace_back(Entry{std::move(op)});
  for_each_read(entry.op, [&](TensorId id) { ++values_[id].readers; });
  for (const TensorId id : entry.op.outputs) values_[id].producer = &entry;
  order_.push_back(&entry);
}

TensorId Editor::resolve(TensorId id) const {
  while (const auto next = values_[id].replacement) id = *next;
  return id;
}

void Editor::remove_if_unread(Entry& entry) {
  std::vector<Entry*> pending{&entry};
  while (!pending.empty()) {
    Entry& next = *pending.back();
    pending.pop_back();
    if (next.removed || has_effects(next.op) ||
        std::ranges::any_of(next.op.outputs, [&](TensorId id) { return readers(id) > 0; })) {
      continue;
    }
    next.removed = true;
    for (const TensorId id : next.op.inputs) {
      if (--values_[id].readers > 0) continue;
      maybe_unread_.push_back(id);
      if (values_[id].producer) pending.push_back(values_[id].producer);
    }
  }
}

void Editor::free_unread_constants() {
  for (const TensorId id : std::exchange(maybe_unread_, {})) {
    if (readers(id) == 0) values_[id].tensor.constant = {};
  }
}

/// What has replaced an output takes its name. If that is a port or a constant, it is copied.
void Editor::restore_outputs() {
  std::set<TensorId> ports(ports_.inputs.begin(), ports_.inputs.end());
  ports.insert(ports_.outputs.begin(), ports_.outputs.end());
  for (TensorId& output : ports_.outputs) {
    const TensorId id = resolve(output);
    if (id == output) continue;
    const ir::Tensor& port = (*this)[output];
    if (producer(id) && ports.insert(id).second) {
      values_[id].tensor = port;
      output = id;
    } else {
      const Operator& origin = values_[output].producer->op;
      output = add_tensor(port);
      append({origin.name, ir::Reshape{port.shape}, {id}, {output}, {}, origin.source_type});
    }
  }
}

}  // namespace npuforge::compiler
