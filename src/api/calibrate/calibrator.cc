#include "api/calibrate/calibrator.h"

#include <set>

#include "api/calibrate/cost.h"
#include "api/calibrate/equalization.h"
#include "api/calibrate/sensitivity.h"
#include "api/run/targets.h"
#include "base/error.h"
#include "compiler/simplify.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "ir/weighted_layer.h"
#include "targets/reference/evaluation.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::calibration {
namespace {

/// Harms do not quite add up, so barring aims this far below the limit, and may need another go.
constexpr double kAim = 0.8;
constexpr int kMostRounds = 3;

/// With fewer, ranges tend to be too narrow for other inputs.
constexpr size_t kFewSamples = 8;

/// One choice of what stays in float, and what came of it.
struct Attempt {
  Bars bars;
  Plan plan;
  Grids grids;
  QuantizedGraph quantized;
  Cost cost;
};

ir::Graph float_graph_of(const Model& model) {
  ir::Graph graph = compiler::simplify(model.graph(), reference::evaluate_constants);
  ir::verify(graph);
  const FloatGraph floats(graph);
  bool has_integer_layers = false;
  for (size_t index = 0; index < floats.size(); ++index) {
    const ir::Node node = floats.node(index);
    if (floats.role(index) == Role::kLayer) return graph;
    has_integer_layers |= ir::multiply_adds(node) > 0 && !numeric::is_float(node.input().type);
  }
  if (has_integer_layers)
    base::reject("{}: this model is quantised already; compile it as it is", model.path());
  base::reject(
      "{}: there is nothing to calibrate: this model has no float32 convolution or matrix product "
      "with constant weights; compile it as it is",
      model.path());
}

std::vector<Extremes> find_extremes(const FloatGraph& floats, Probe& probe, const Samples& samples,
                                    kernels::Workspace& workspace, Stage stage) {
  const ir::Graph& graph = floats.graph();
  std::vector<Extremes> extremes(graph.tensors.size());
  for (const ir::TensorId id : floats.activations())
    extremes[id] = Extremes(graph.tensors[id].shape, floats.is_exposed(id));
  const std::vector<ir::TensorId>& ids = floats.activations();
  for (size_t index = 0; index < samples.count; ++index) {
    probe.run(samples.read(index));
    workspace.pool().parallel_for(
        ids.size(), [&](size_t i, int /*worker*/) { extremes[ids[i]].add(probe.floats(ids[i])); });
    stage.advance();
  }
  return extremes;
}

std::vector<Histogram> count_values(const FloatGraph& floats, Probe& probe,
                                    std::span<const Extremes> extremes, const Samples& samples,
                                    kernels::Workspace& workspace, Stage stage) {
  std::vector<ir::TensorId> ids = floats.activations();
  std::erase_if(ids, [&](ir::TensorId id) { return !extremes[id].is_finite(); });
  std::vector<Histogram> histograms(extremes.size());
  for (const ir::TensorId id : ids) {
    const Interval whole = extremes[id].whole();
    const ir::RealRange matters = range_that_matters(floats, id);
    histograms[id] =
        Histogram({std::max(whole.low, matters.min), std::min(whole.high, matters.max)});
  }
  for (size_t index = 0; index < samples.count; ++index) {
    probe.run(samples.read(index));
    workspace.pool().parallel_for(ids.size(), [&](size_t i, int /*worker*/) {
      histograms[ids[i]].add(probe.floats(ids[i]));
    });
    stage.advance();
  }
  return histograms;
}

uint64_t constant_bytes(const ir::Graph& graph) {
  std::set<const uint8_t*> seen;
  uint64_t bytes = 0;
  for (const ir::Tensor& tensor : graph.tensors)
    bytes += seen.insert(tensor.constant.data()).second ? tensor.constant.size() : 0;
  return bytes;
}

double int8_mac_share(const ir::Graph& graph) {
  double all = 0;
  double in_int8 = 0;
  for (const ir::Operator& op : graph.operators) {
    const ir::Node node(graph.tensors, op);
    const auto count = static_cast<double>(ir::multiply_adds(node));
    all += count;
    if (count > 0 && numeric::is_8_bit(node.input().type)) in_int8 += count;
  }
  return all > 0 ? in_int8 / all : 0;
}

std::vector<FloatTensor> float_tensors(const FloatGraph& floats, const Plan& plan, const Bars& bars,
                                       const QuantizedGraph& quantized) {
  std::vector<FloatTensor> list;
  for (const auto& [index, twins] : quantized.results) {
    if (quantized.graph.tensors[twins.quantized].type != ElementType::kFloat32) continue;
    const ir::Node node = floats.node(index);
    // Other moves only repeat what their input's maker says.
    const bool joins_ranges = node.as<ir::Concatenate>() && bars.contains(twins.exact);
    if (floats.role(index) == Role::kMove && !joins_ranges) continue;
    list.push_back({node.output().name.empty() ? node.op().name : node.output().name,
                    ir::type_of(node.op()),
                    plan.is_int8(index) ? "no int8 operator does this closely enough at its scales"
                                        : plan.reason(index)});
  }
  return list;
}

double cosine_of(double noise) { return 1 / std::sqrt(1 + noise); }

std::vector<std::string> warnings_of(const FloatGraph& floats, std::span<const Extremes> extremes,
                                     size_t samples, double cosine, double min_cosine) {
  std::vector<std::string> warnings;
  if (samples < kFewSamples) {
    warnings.push_back(fmt::format(
        "ranges from {} sample{} may be too narrow for other inputs; give a few dozen that differ",
        samples, samples == 1 ? "" : "s"));
  }
  for (const ir::TensorId id : floats.graph().inputs) {
    const ir::Tensor& input = floats.graph().tensors[id];
    if (input.type == ElementType::kFloat32 && extremes[id].whole().magnitude() == 0)
      warnings.push_back(fmt::format("the input '{}' is zero in every sample", input.name));
    if (!extremes[id].is_finite()) {
      warnings.push_back(fmt::format(
          "the input '{}' holds infinite or huge values, so all that they reach stays in float",
          input.name));
    }
  }
  if (cosine < min_cosine) {
    warnings.push_back(fmt::format(
        "the last layers reach a cosine of {:.4f}, not {}; check the samples' mean and std, or run "
        "this model in float",
        cosine, min_cosine));
  }
  return warnings;
}

}  // namespace

Calibration run_stages(const Model& model, const Samples& samples,
                       const CalibrationOptions& options) {
  if (!(options.min_cosine >= 0 && options.min_cosine < 1))
    base::reject("the least cosine must be 0 or more and below 1, not {}", options.min_cosine);
  kernels::Workspace workspace(base::thread_count(options.threads));
  const auto stage = [&](std::string_view name) { return Stage(options, name, samples.count); };

  if (!options.target.empty()) api::expect_target(options.target);
  const bool per_channel = options.per_channel && !vivante::find_chip(options.target);

  ir::Graph graph = float_graph_of(model);
  const uint64_t float_weight_bytes = constant_bytes(graph);
  if (!per_channel && options.equalize)
    graph = equalize(graph, samples, workspace, stage("channels"));
  const FloatGraph floats(graph);
  Probe probe(graph, workspace);
  const std::vector<Extremes> extremes =
      find_extremes(floats, probe, samples, workspace, stage("ranges"));
  const std::vector<Histogram> histograms =
      count_values(floats, probe, extremes, samples, workspace, stage("histograms"));

  const bool can_repeat_operators =
      graph.variables.empty() &&
      std::ranges::all_of(graph.operators, [](const auto& op) { return op.regions.empty(); });
  const auto attempt = [&](Bars bars) {
    const Plan plan(floats, bars);
    Grids grids = choose_grids(floats, plan, histograms);
    QuantizedGraph quantized = quantize(floats, plan, grids, extremes, per_channel);
    Cost cost = measure(floats, quantized, extremes, samples, workspace, stage("errors"));
    return Attempt{std::move(bars), plan, std::move(grids), std::move(quantized), std::move(cost)};
  };
  Attempt best = attempt(find_bars(floats, extremes));
  // More jobs cost the NPU less than float layers would cost the CPU.
  if (cosine_of(best.cost.noise) < options.min_cosine && options.per_channel && !per_channel) {
    CalibrationOptions for_any_target = options;
    for_any_target.target.clear();
    Calibration finer = run_stages(model, samples, for_any_target);
    finer.warnings.push_back(fmt::format(
        "with one scale for each layer's weights the last layers reach a cosine of only {:.4f}, "
        "so each channel has its own, which takes more jobs; a lower least cosine keeps the one",
        cosine_of(best.cost.noise)));
    return finer;
  }
  if (cosine_of(best.cost.noise) < options.min_cosine && can_repeat_operators) {
    const Harms harms = measure_harms(floats, best.plan, best.grids, probe, samples, options);
    const double allowed = 1 / (options.min_cosine * options.min_cosine) - 1;
    Bars bars = best.bars;
    double noise = best.cost.noise;
    for (int round = 0; round < kMostRounds && noise > allowed; ++round) {
      if (!bar_harmful(floats, harms, kAim * allowed / noise, bars)) break;
      Attempt next = attempt(bars);
      noise = next.cost.noise;
      if (noise < best.cost.noise) best = std::move(next);
    }
  }

  const ir::Graph& result = best.quantized.graph;
  return {.model = {model.path(), std::make_shared<ir::Graph>(result), model.format()},
          .samples = samples.count,
          .outputs = std::move(best.cost.outputs),
          .layers = std::move(best.cost.layers),
          .float_tensors = float_tensors(floats, best.plan, best.bars, best.quantized),
          .int8_mac_share = int8_mac_share(result),
          .float_weight_bytes = float_weight_bytes,
          .weight_bytes = constant_bytes(result),
          .warnings = warnings_of(floats, extremes, samples.count, cosine_of(best.cost.noise),
                                  options.min_cosine)};
}

}  // namespace npuforge::calibration
