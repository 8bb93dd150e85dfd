#include "api/calibrate/insertion.h"

#include "api/calibrate/weights.h"
#include "compiler/simplify.h"
#include "ir/verifier.h"
#include "targets/reference/evaluation.h"

namespace npuforge::calibration {
namespace {

using ir::TensorId;

/// Joining renumbers everything but keeps names, so meanwhile each operator is named by its index.
constexpr std::string_view kMark{"\0#", 2};

class Inserter {
 public:
  Inserter(const FloatGraph& floats, const Plan& plan, const Grids& grids,
           std::span<const Extremes> extremes, bool per_channel)
      : floats_(floats),
        plan_(plan),
        grids_(grids),
        extremes_(extremes),
        per_channel_(per_channel),
        graph_(floats.graph()) {
    graph_.operators.clear();
  }

  ir::Graph run() && {
    for (size_t index = 0; index < floats_.size(); ++index) {
      ir::Operator op = floats_.node(index).op();
      op.name = std::string(kMark) + std::to_string(index);
      if (plan_.is_int8(index)) {
        add_group(index, std::move(op));
      } else {
        graph_.operators.push_back(std::move(op));
      }
    }
    return std::move(graph_);
  }

 private:
  TensorId add(ir::Tensor tensor) {
    graph_.tensors.push_back(std::move(tensor));
    return graph_.tensors.size() - 1;
  }

  TensorId add_float_like(TensorId id) {
    return add({graph_.tensors[id].name, ElementType::kFloat32, graph_.tensors[id].shape});
  }

  TensorId apply(ir::Operation operation, TensorId from, TensorId to, const std::string& name) {
    graph_.operators.push_back({name, std::move(operation), {from}, {to}});
    return to;
  }

  /// Rounds `from` to the grid of the float graph's tensor `id`, and leaves real values in `to`.
  TensorId add_pair(TensorId id, TensorId from, TensorId to) {
    const ir::Tensor& source = floats_.graph().tensors[id];
    ir::Tensor stored{source.name, ElementType::kInt8, source.shape, grids_.at(id).quantization()};
    const ir::Quantize quantize{ir::epilogue_for(stored, {}), true};
    return apply(ir::Dequantize{}, apply(quantize, from, add(std::move(stored)), source.name), to,
                 source.name);
  }

  TensorId add_dequantized(ir::Tensor constant) {
    const std::string name = constant.name;
    const TensorId stored = add(std::move(constant));
    return apply(ir::Dequantize{}, stored, add_float_like(stored), name);
  }

  TensorId add_rounded_constant(ir::Tensor constant) {
    const std::vector<float> values = base::values_of<float>(constant.constant.view());
    Interval range;
    for (const float value : values) range.include({value, value});
    const Grid grid = Grid::covering(range);
    std::vector<uint8_t> stored(values.size());
    std::ranges::transform(values, stored.begin(), [&](float value) { return grid.stored(value); });
    constant.type = ElementType::kInt8;
    constant.quantization = grid.quantization();
    constant.constant = base::SharedBytes(std::move(stored));
    return add_dequantized(std::move(constant));
  }

  /// Float readers keep the exact values of what is made in float.
  TensorId operand(TensorId id) {
    if (plan_.is_made_in_int8(id) || !grids_.contains(id)) return id;
    if (!rounded_.contains(id)) rounded_[id] = add_pair(id, id, add_float_like(id));
    return rounded_[id];
  }

  void round_weights(size_t index, ir::Operator& op) {
    const TensorId input = floats_.node(index).op().inputs[0];
    const TensorId result = plan_.stored_result(index);
    const std::vector<float> means = extremes_[input].means();
    auto [weights, biases] =
        Weights(floats_.node(index))
            .quantize({grids_.at(input).scale, grids_.at(result).scale, means, per_channel_});
    op.inputs[1] = add_dequantized(std::move(weights));
    op.inputs[2] = add_dequantized(std::move(biases));
  }

  void add_group(size_t index, ir::Operator op) {
    const Role role = floats_.role(index);
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const ir::Tensor& input = floats_.node(index).input(i);
      const bool is_rounded_constant = input.is_constant() && role == Role::kArithmetic && i < 2 &&
                                       !floats_.node(index).as<ir::Pool2d>();
      op.inputs[i] = is_rounded_constant ? add_rounded_constant(input) : operand(op.inputs[i]);
    }
    if (role == Role::kLayer) round_weights(index, op);
    const TensorId result = floats_.result(index);
    const TensorId exact = grids_.contains(result) ? add_float_like(result) : result;
    op.outputs = {exact};
    graph_.operators.push_back(std::move(op));
    if (exact != result) add_pair(result, exact, result);
  }

  const FloatGraph& floats_;
  const Plan& plan_;
  const Grids& grids_;
  std::span<const Extremes> extremes_;
  bool per_channel_;
  ir::Graph graph_;
  std::map<TensorId, TensorId> rounded_;
};

}  // namespace

QuantizedGraph quantize(const FloatGraph& floats, const Plan& plan, const Grids& grids,
                        std::span<const Extremes> extremes, bool per_channel) {
  QuantizedGraph result{compiler::join_quantized_groups(
      Inserter(floats, plan, grids, extremes, per_channel).run(), reference::evaluate_constants)};
  const auto index_in = [](const std::string& name) {
    return name.starts_with(kMark) ? std::optional(std::stoul(name.substr(kMark.size())))
                                   : std::nullopt;
  };
  for (ir::Operator& op : result.graph.operators) {
    const std::optional<size_t> index = index_in(op.name);
    if (!index) continue;
    const ir::Node source = floats.node(*index);
    op.name = source.op().name;
    if (op.outputs.empty() || source.output().type != ElementType::kFloat32) continue;
    const ir::Tensor& twin = result.graph.tensors[op.outputs[0]];
    const bool is_joined = plan.is_int8(*index) && twin.type == ElementType::kInt8;
    if (twin.elements() == source.output().elements()) {
      result.results[*index] = {is_joined ? plan.stored_result(*index) : floats.result(*index),
                                op.outputs[0]};
    }
  }
  for (ir::Tensor& tensor : result.graph.tensors) {
    if (const auto index = index_in(tensor.name)) tensor.name = floats.node(*index).op().name;
  }
  ir::verify(result.graph);
  return result;
}

}  // namespace npuforge::calibration
