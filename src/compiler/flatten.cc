#include "compiler/flatten.h"

#include <numeric>

namespace npuforge::compiler {
namespace {

using Ids = std::span<const ir::TensorId>;

class Flattener {
 public:
  Flattener(std::span<const ir::Tensor> tensors, int32_t max_iterations)
      : tensors_(tensors), holders_(tensors.size()), max_iterations_(max_iterations) {
    std::iota(holders_.begin(), holders_.end(), 0);
  }

  void add(std::span<const ir::Operator> operators) {
    for (const ir::Operator& op : operators) {
      if (std::holds_alternative<ir::If>(op.operation)) {
        add_branch(op);
      } else if (std::holds_alternative<ir::While>(op.operation)) {
        add_loop(op);
      } else {
        emit(op.name, op.operation, op.inputs, op.outputs);
        flat_.back().source_type = op.source_type;
      }
    }
  }

  std::vector<ir::Operator> finish() { return std::move(flat_); }

 private:
  void emit(const std::string& name, ir::Operation operation, Ids inputs = {}, Ids outputs = {}) {
    flat_.push_back({name, std::move(operation), {}, {outputs.begin(), outputs.end()}});
    for (const ir::TensorId id : inputs) flat_.back().inputs.push_back(holders_[id]);
  }

  void copy(const std::string& name, Ids from, Ids to) {
    for (size_t i = 0; i < to.size(); ++i) emit(name, ir::Identity{}, {&from[i], 1}, {&to[i], 1});
  }

  /// The Region reads `arguments` where they are, unless it gives their bytes another meaning.
  void add_in_place(const std::string& name, const ir::Region& region, Ids arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const ir::TensorId input = region.inputs[i];
      if (tensors_[input].encoding() == tensors_[arguments[i]].encoding() &&
          tensors_[input].quantization.scales == tensors_[arguments[i]].quantization.scales) {
        holders_[input] = holders_[arguments[i]];
      } else {
        copy(name, arguments.subspan(i, 1), {&input, 1});
      }
    }
    add(region.operators);
  }

  void add_branch(const ir::Operator& op) {
    const int32_t otherwise = labels_++;
    const int32_t end = labels_++;
    const auto add_arm = [&](const ir::Region& arm) {
      add_in_place(op.name, arm, Ids(op.inputs).subspan(1));
      copy(op.name, arm.outputs, op.outputs);
    };
    emit(op.name, ir::Jump{otherwise}, Ids(op.inputs).first(1));
    add_arm(op.regions[0]);
    emit(op.name, ir::Jump{end});
    emit(op.name, ir::Label{otherwise});
    add_arm(op.regions[1]);
    emit(op.name, ir::Label{end});
  }

  /// The outputs hold the loop's state. The body works on a copy, since it may swap two of them.
  void add_loop(const ir::Operator& op) {
    const int32_t top = labels_++;
    const int32_t end = labels_++;
    const ir::Region& condition = op.regions[0];
    const ir::Region& body = op.regions[1];
    copy(op.name, op.inputs, op.outputs);
    emit(op.name, ir::Label{top});
    add_in_place(op.name, condition, op.outputs);
    emit(op.name, ir::Jump{end}, condition.outputs);
    copy(op.name, op.outputs, body.inputs);
    add(body.operators);
    copy(op.name, body.outputs, op.outputs);
    emit(op.name, ir::Jump{top, max_iterations_});
    emit(op.name, ir::Label{end});
  }

  std::span<const ir::Tensor> tensors_;
  std::vector<ir::TensorId> holders_;  ///< for each tensor, the one that has its value
  std::vector<ir::Operator> flat_;
  int32_t labels_ = 0;
  int32_t max_iterations_;
};

}  // namespace

std::vector<ir::Operator> flatten(const ir::Graph& graph, int32_t max_loop_iterations) {
  Flattener flattener(graph.tensors, max_loop_iterations);
  flattener.add(graph.operators);
  return flattener.finish();
}

}  // namespace npuforge::compiler
