// The checks that span operators: who writes what and when, and what passes in and out of Regions.
#include <algorithm>

#include "base/error.h"
#include "ir/verifier.h"

namespace npuforge::ir {
namespace {

using Ids = std::span<const TensorId>;

class GraphVerifier {
 public:
  explicit GraphVerifier(const Graph& graph) : tensors_(graph.tensors) {
    for (const Tensor& tensor : tensors_) {
      base::within(fmt::format("tensor '{}'", tensor.name), [&] { verify(tensor); });
      states_.push_back(tensor.is_constant() ? State::kReadable : State::kUnwritten);
    }
    for (const auto& [id, initial] : graph.variables) {
      write({&id, 1});
      states_[id] = State::kVariable;
      if (!initial.empty() && initial.size() != tensors_[id].bytes())
        base::reject("the first value of '{}' has the wrong size", tensors_[id].name);
    }
    base::within("the model's inputs", [&] { write(graph.inputs); });
    check(graph.operators);
    if (graph.outputs.empty() && graph.variables.empty()) base::reject("the model has no output");
    base::within("the model's outputs", [&] { read(graph.outputs); });
  }

 private:
  enum class State : uint8_t { kUnwritten, kReadable, kOutOfScope, kVariable };

  void write(Ids ids, bool variables_too = false) {
    verify_ids(ids, states_.size());
    for (const TensorId id : ids) {
      if (variables_too && states_[id] == State::kVariable) continue;
      if (states_[id] != State::kUnwritten)
        base::reject("'{}' already has a value", tensors_[id].name);
      states_[id] = State::kReadable;
      written_.push_back(id);
    }
  }

  void read(Ids ids, bool variables_too = false) const {
    verify_ids(ids, states_.size());
    for (const TensorId id : ids) {
      if (states_[id] != State::kReadable && !(variables_too && states_[id] == State::kVariable))
        base::reject("'{}' is read before it has a value", tensors_[id].name);
    }
  }

  void check(std::span<const Operator> operators) {
    for (size_t index = 0; index < operators.size(); ++index) {
      const Operator& op = operators[index];
      const Node node(tensors_, op);
      base::within(describe_operator(index, name_of(op.operation), op.name), [&] {
        read(op.inputs, node.as<Identity>());
        for (const Region& region : op.regions) check(region);
        write(op.outputs, node.as<Identity>());
        if (node.is_one_of<Label, Jump>()) base::reject("only a compiled program may have it");
        if (node.is_one_of<If, While>()) return verify_regions(node);
        verify(node);
      });
    }
  }

  void check(const Region& region) {
    const size_t outer = written_.size();
    write(region.inputs);
    check(region.operators);
    read(region.outputs);
    for (; written_.size() > outer; written_.pop_back())
      states_[written_.back()] = State::kOutOfScope;
  }

  std::span<const Tensor> tensors_;
  std::vector<State> states_;
  std::vector<TensorId> written_;
};

void expect_alike(std::span<const Tensor> tensors, Ids given, Ids taken, std::string_view what) {
  if (given.size() != taken.size())
    base::reject("{} are {} tensors, not {}", what, taken.size(), given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const Tensor& first = tensors[given[i]];
    const Tensor& second = tensors[taken[i]];
    if (first.type == second.type && first.shape == second.shape) continue;
    base::reject("among {}, '{}' is {}{}, but '{}' is {}{}", what, second.name,
                 name_of(second.type), to_string(second.shape), first.name, name_of(first.type),
                 to_string(first.shape));
  }
}

}  // namespace

void verify_condition(std::span<const Tensor> tensors, Ids ids) {
  if (ids.size() != 1 || tensors[ids[0]].type != ElementType::kBool ||
      tensors[ids[0]].elements() != 1)
    base::reject("its condition is not one bool");
}

void verify_regions(const Node& node) {
  const auto& [name, operation, inputs, outputs, regions, source_type] = node.op();
  const std::span<const Tensor> tensors = node.tensors();
  if (regions.size() != 2) base::reject("it has {} regions, not 2", regions.size());
  if (node.as<If>()) {
    verify_condition(tensors, Ids(inputs).first(std::min<size_t>(inputs.size(), 1)));
    for (const Region& branch : regions) {
      expect_alike(tensors, Ids(inputs).subspan(1), branch.inputs, "a branch's inputs");
      expect_alike(tensors, outputs, branch.outputs, "a branch's outputs");
    }
    return;
  }
  verify_condition(tensors, regions[0].outputs);
  expect_alike(tensors, inputs, outputs, "its outputs");
  expect_alike(tensors, inputs, regions[0].inputs, "the condition's inputs");
  expect_alike(tensors, inputs, regions[1].inputs, "the body's inputs");
  expect_alike(tensors, inputs, regions[1].outputs, "the body's outputs");
}

void verify(const Graph& graph) { const GraphVerifier verifier(graph); }

}  // namespace npuforge::ir
