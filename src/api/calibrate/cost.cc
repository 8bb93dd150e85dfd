#include "api/calibrate/cost.h"

#include "api/run/descriptions.h"
#include "ir/printer.h"

namespace npuforge::calibration {
namespace {

struct OutputTally {
  std::optional<Mixture> mixture;
  ErrorSums all;
  ErrorSums small;
  size_t same_top_class = 0;

  void add(std::span<const float> exact, std::span<const float> actual) {
    all.add(exact, actual);
    for (size_t i = 0; mixture && i < exact.size(); ++i) {
      if (mixture->holds_small_value(i)) small.add(exact[i], actual[i]);
    }
    if (std::ranges::max_element(exact) - exact.begin() ==
        std::ranges::max_element(actual) - actual.begin()) {
      ++same_top_class;
    }
  }

  OutputCost cost(const TensorInfo& tensor) const {
    OutputCost cost{tensor, all.deviation()};
    if (mixture) cost.small_values = small.deviation();
    if (is_list(tensor) && tensor.elements() > 1) cost.same_top_class = same_top_class;
    return cost;
  }
};

struct LayerTally {
  size_t index;
  Twins twins;
  Grid grid;
  ir::RealRange matters;
  ErrorSums all;
  ErrorSums rounding;

  void add(std::span<const float> exact, std::span<const float> actual) {
    for (size_t i = 0; i < exact.size(); ++i) {
      const float value = std::clamp(exact[i], matters.min, matters.max);
      all.add(value, std::clamp(actual[i], matters.min, matters.max));
      rounding.add(value, grid.rounded(value));
    }
  }
};

std::vector<LayerTally> tallies_of_layers(const FloatGraph& floats,
                                          const QuantizedGraph& quantized) {
  std::vector<LayerTally> layers;
  for (const auto& [index, twins] : quantized.results) {
    const ir::Tensor& stored = quantized.graph.tensors[twins.quantized];
    if (stored.type != ElementType::kInt8 || floats.role(index) == Role::kMove ||
        floats.role(index) == Role::kFloat) {
      continue;
    }
    layers.push_back({index,
                      twins,
                      {stored.scale(), stored.zero_point()},
                      range_that_matters(floats, twins.exact)});
  }
  return layers;
}

}  // namespace

void ErrorSums::add(float exact, float actual) {
  if (!std::isfinite(exact)) return;
  if (!std::isfinite(actual)) actual = 0;
  const double error = double{actual} - exact;
  count_ += 1;
  exact_sum_ += exact;
  exact_squares_ += double{exact} * exact;
  actual_squares_ += double{actual} * actual;
  error_squares_ += error * error;
  max_error_ = std::max(max_error_, std::abs(error));
}

void ErrorSums::add(std::span<const float> exact, std::span<const float> actual) {
  for (size_t i = 0; i < exact.size(); ++i) add(exact[i], actual[i]);
}

Deviation ErrorSums::deviation() const {
  if (error_squares_ == 0) return {};
  const double products = (exact_squares_ + actual_squares_ - error_squares_) / 2;
  const double lengths = std::sqrt(exact_squares_) * std::sqrt(actual_squares_);
  return {lengths > 0 ? std::clamp(products / lengths, -1.0, 1.0) : 0,
          exact_squares_ > 0 ? std::sqrt(error_squares_ / exact_squares_) : 1, max_error_};
}

double ErrorSums::noise() const {
  // Values that hardly vary, such as a single one, are judged by their size.
  constexpr double kLeastShare = 0.01;
  if (exact_squares_ == 0) return 0;
  return error_squares_ /
         std::max(exact_squares_ - exact_sum_ * exact_sum_ / count_, kLeastShare * exact_squares_);
}

Cost measure(const FloatGraph& floats, const QuantizedGraph& quantized,
             std::span<const Extremes> extremes, const Samples& samples,
             kernels::Workspace& workspace, Stage stage) {
  const ir::Graph& graph = floats.graph();
  // Both start afresh, so that their variables have seen the same samples.
  Probe exact(graph, workspace);
  Probe actual(quantized.graph, workspace);
  std::vector<OutputTally> outputs;
  for (const ir::TensorId id : graph.outputs) outputs.push_back({extremes[id].mixture()});
  std::vector<LayerTally> layers = tallies_of_layers(floats, quantized);
  std::vector<std::pair<Twins, ErrorSums>> answers;
  for (const ir::TensorId id : floats.answers()) {
    const auto found = quantized.results.find(*floats.maker(id));
    if (found != quantized.results.end()) answers.emplace_back(found->second, ErrorSums{});
  }

  for (size_t index = 0; index < samples.count; ++index) {
    const Sample sample = samples.read(index);
    exact.run(sample);
    actual.run(sample);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].add(exact.real_values(graph.outputs[i]),
                     actual.real_values(quantized.graph.outputs[i]));
    }
    for (LayerTally& layer : layers)
      layer.add(exact.floats(layer.twins.exact), actual.real_values(layer.twins.quantized));
    for (auto& [twins, sums] : answers)
      sums.add(exact.floats(twins.exact), actual.real_values(twins.quantized));
    stage.advance();
  }

  Cost cost;
  const std::vector<TensorInfo> ports = api::describe_ports(graph, graph.outputs);
  for (size_t i = 0; i < outputs.size(); ++i) cost.outputs.push_back(outputs[i].cost(ports[i]));
  for (const LayerTally& layer : layers) {
    const ir::Operator& op = graph.operators[layer.index];
    cost.layers.push_back({op.name, ir::type_of(op), layer.all.deviation(),
                           layer.rounding.deviation().relative_error});
  }
  for (const auto& [twins, sums] : answers) cost.noise = std::max(cost.noise, sums.noise());
  return cost;
}

}  // namespace npuforge::calibration
