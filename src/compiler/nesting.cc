#include "compiler/nesting.h"

#include <algorithm>
#include <set>

namespace npuforge::compiler {
namespace {

using ir::TensorId;

class Nester {
 public:
  explicit Nester(const runtime::Program& program)
      : program_(program), nesting_(program.tensors.size()) {
    ports_.insert(program.inputs.begin(), program.inputs.end());
    ports_.insert(program.outputs.begin(), program.outputs.end());
  }

  /// Whether the operator has nothing left to do.
  bool nest(const ir::Operator& op) {
    const ir::Node node(program_.tensors, op);
    const auto is_free = [&](TensorId id) {
      return !program_.locations[id] && !program_.tensors[id].is_constant() && !ports_.contains(id);
    };
    if (!std::ranges::all_of(op.inputs, is_free) || !std::ranges::all_of(op.outputs, is_free))
      return false;
    if (node.as<ir::Reshape>()) {
      nesting_.put(op.outputs[0], {op.inputs[0]});
      return true;
    }
    const auto* concatenate = node.as<ir::Concatenate>();
    const auto is_one = [](int32_t size) { return size == 1; };
    return concatenate &&
           std::all_of(node.output().shape.begin(), node.output().shape.begin() + concatenate->axis,
                       is_one) &&
           lay_side_by_side(op);
  }

  Nesting finish() && { return std::move(nesting_); }

 private:
  /// Each part must have its bytes to itself, which it has not if it is joined twice.
  bool lay_side_by_side(const ir::Operator& op) {
    std::set<size_t> owners;
    for (const TensorId id : op.inputs) {
      const size_t owner = nesting_.outermost(id).owner;
      if (program_.tensors[owner].bytes() != program_.tensors[id].bytes() ||
          !owners.insert(owner).second)
        return false;
    }
    uint64_t offset = 0;
    for (const TensorId id : op.inputs) {
      nesting_.put(nesting_.outermost(id).owner, {op.outputs[0], offset});
      offset += program_.tensors[id].bytes();
    }
    return true;
  }

  const runtime::Program& program_;
  Nesting nesting_;
  std::set<TensorId> ports_;
};

}  // namespace

Nesting nest_tensors(runtime::Program& program) {
  Nester nester(program);
  std::vector<runtime::Step> kept;
  for (runtime::Step& step : program.steps) {
    const auto* op = std::get_if<ir::Operator>(&step.work);
    if (!op || !nester.nest(*op)) kept.push_back(std::move(step));
  }
  program.steps = std::move(kept);
  return std::move(nester).finish();
}

}  // namespace npuforge::compiler
