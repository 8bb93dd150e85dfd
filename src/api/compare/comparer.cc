#include "api/compare/comparer.h"

#include <future>

#include "api/compare/diagnosis.h"
#include "api/compare/memory_use.h"
#include "api/run/descriptions.h"
#include "api/run/targets.h"
#include "base/error.h"
#include "ir/weighted_layer.h"
#include "targets/vivante/compile/channel_groups.h"

namespace npuforge::api {
namespace {

constexpr double kUsualTolerance = 1;

ir::Graph as_compiled(ir::Graph graph, const runtime::Program& reference) {
  graph.operators.clear();
  for (const runtime::Step& step : reference.steps)
    graph.operators.push_back(std::get<ir::Operator>(step.work));
  return graph;
}

/// The default makes room for what a Vivante chip's single multiplier costs.
double tolerance_for(const ir::Node& node, bool on_npu, const CompareOptions& options) {
  const bool is_grouped = on_npu && vivante::find_chip(options.target) &&
                          ir::WeightedLayer::of(node) && vivante::has_channel_scales(node);
  return options.tolerance.value_or(is_grouped ? vivante::kMaxGroupedError : kUsualTolerance);
}

/// And before it is read.
bool writes_each_tensor_once(const ir::Graph& graph) {
  std::vector<bool> touched(graph.tensors.size());
  for (const ir::Operator& op : graph.operators) {
    for (const ir::TensorId id : op.inputs) touched[id] = true;
    for (const ir::TensorId id : op.outputs) {
      if (touched[id]) return false;
      touched[id] = true;
    }
  }
  return true;
}

/// Joined to their neighbours, those round less often than they do alone.
bool has_float_layers(const ir::Graph& graph) {
  return std::ranges::any_of(graph.operators, [&](const ir::Operator& op) {
    const ir::Node node(graph.tensors, op);
    return !op.inputs.empty() && !op.outputs.empty() && numeric::is_float(node.input().type) &&
           numeric::is_float(node.output().type);
  });
}

/// Roundings of floats grow alike in both runs, while a fault of layout moves most values far.
bool differs(const ir::Graph& graph, const Values& whole, const Values& layered,
             const Values& expected) {
  if (!has_float_layers(graph)) return !std::ranges::equal(whole.bytes(), layered.bytes());
  return Difference(layered, whole).mean_error() >
         1 + 2 * Difference(expected, layered).mean_error();
}

void run(runtime::Session& session, const ir::Graph& graph, const Sample& sample) {
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    std::copy_n(sample.inputs[i].data(), sample.inputs[i].size(),
                session.writable(graph.inputs[i]).data());
  base::within(fmt::format("sample '{}'", sample.name), [&] { session.run(); });
}

void expect_to_fit(const Sample& sample, std::span<const TensorInfo> inputs) {
  if (sample.inputs.size() != inputs.size()) {
    base::reject("sample '{}' has {} inputs, but the model has {}", sample.name,
                 sample.inputs.size(), inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (sample.inputs[i].size() == inputs[i].bytes()) continue;
    base::reject("sample '{}': input {} is {}, which is {} bytes, not {}", sample.name, i,
                 inputs[i].type_and_shape(), inputs[i].bytes(), sample.inputs[i].size());
  }
}

std::vector<LayerComparison> describe_layers(const ir::Graph& graph, const Program& program) {
  std::vector<LayerComparison> layers;
  std::vector<std::optional<size_t>> maker(graph.tensors.size());
  for (OperatorInfo& info : program.operators()) {
    const ir::Operator& op = graph.operators.at(layers.size());
    LayerComparison layer{.op = std::move(info)};
    if (!op.outputs.empty()) layer.output = describe(graph.tensors[op.outputs[0]]);
    for (const ir::TensorId id : op.inputs) {
      if (maker[id] && std::ranges::count(layer.sources, *maker[id]) == 0)
        layer.sources.push_back(*maker[id]);
    }
    for (const ir::TensorId id : op.outputs) maker[id] = layers.size();
    layers.push_back(std::move(layer));
  }
  return layers;
}

/// Labels choose among several lists.
void find_classes(std::span<const TensorInfo> outputs, const CompareOptions& options,
                  Comparison& result) {
  if (!options.labels.empty())
    result.labels =
        base::within("the label list", [&] { return fit_labels(options.labels, outputs); });
  const auto found = std::ranges::find_if(outputs, [&](const TensorInfo& output) {
    return is_list(output) && output.elements() > 1 &&
           (result.labels.empty() || result.labels.size() == output.elements());
  });
  if (found != outputs.end()) result.class_output = found - outputs.begin();
}

size_t top_class(const TensorInfo& output, base::ByteView scores) {
  return top_indices(real_values(output, scores), 1).front();
}

}  // namespace

Comparer::Reference::Reference(const runtime::Program& program, std::string_view target)
    : host(make_host(target, program, workspace)), session(program, *host, nullptr) {}

Comparer::Comparer(const ir::Graph& graph, Programs programs, const CompareOptions& options)
    : graph_(as_compiled(graph, programs.reference)),
      can_repeat_layers_(writes_each_tensor_once(graph_)),
      programs_(std::move(programs)),
      whole_(programs_.whole, {.device = options.device, .threads = options.threads}),
      workspace_(options.threads),
      host_(make_host(options.target, programs_.layered, workspace_)),
      device_(open_device(options.target, options.device, workspace_)),
      layered_(programs_.layered, *host_, device_.get()),
      outputs_(graph.outputs.size()),
      result_{.model = options.title,
              .target = options.target,
              .reference = options.reference,
              .device = std::string(whole_.device()),
              .npu_mac_share = programs_.whole.npu_mac_share(),
              .tolerance = options.tolerance.value_or(kUsualTolerance),
              .layers = describe_layers(graph_, programs_.whole)} {
  for (const ir::Operator& op : graph_.operators) {
    const ir::Node node(graph_.tensors, op);
    const double tolerance = tolerance_for(node, result_.layers[layers_.size()].op.on_npu, options);
    layers_.push_back({Hazards(node), tolerance});
    result_.tolerance = std::max(result_.tolerance, tolerance);
  }
  for (size_t step = 0; step < programs_.layered.steps.size(); ++step) {
    for (const uint32_t source : programs_.layered.steps[step].sources)
      layers_[source].steps.push_back(step);
  }
  const std::vector<TensorInfo> outputs = programs_.whole.outputs();
  for (const TensorInfo& output : outputs) result_.outputs.push_back({output});
  find_classes(outputs, options, result_);
}

void Comparer::add(std::span<const Sample> samples) {
  // Variables and the tensors of untaken branches outlast a run, so one reference must see them
  // all.
  if (!can_repeat_layers_ && samples.size() > 1) {
    for (const Sample& sample : samples) add({&sample, 1});
    return;
  }
  for (const Sample& sample : samples) expect_to_fit(sample, programs_.whole.inputs());
  while (references_.size() < samples.size())
    references_.emplace_back(programs_.reference, result_.reference);

  std::vector<std::future<void>> runs;
  for (size_t i = 0; i < samples.size(); ++i) {
    runs.push_back(std::async(i == 0 ? std::launch::deferred : std::launch::async,
                              [&, i] { run(references_[i].session, graph_, samples[i]); }));
  }
  for (std::future<void>& reference_run : runs) reference_run.get();

  for (size_t i = 0; i < samples.size(); ++i) {
    run(layered_, graph_, samples[i]);
    compare_outputs(samples[i], references_[i].session);
    compare_layers(references_[i].session);
  }
}

void Comparer::compare_outputs(const Sample& sample, runtime::Session& reference) {
  for (size_t i = 0; i < sample.inputs.size(); ++i) whole_.set_input(i, sample.inputs[i]);
  whole_.run();

  SampleComparison& summary = result_.samples.emplace_back(SampleComparison{sample.name});
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const ir::TensorId id = graph_.outputs[i];
    const Values expected = values(reference, id);
    const Values actual(graph_.tensors[id], whole_.output(i));
    result_.whole_run_differs |= differs(graph_, actual, values(layered_, id), expected);

    const Difference difference(expected, actual);
    outputs_[i] += difference;
    count_errors(expected, actual, result_.outputs[i].histogram);
    summary.max_error = std::max(summary.max_error, difference.max_error());
    summary.cosine = std::min(summary.cosine, difference.cosine());
    if (i != result_.class_output) continue;
    summary.reference_class = top_class(result_.outputs[i].tensor, expected.bytes());
    summary.target_class = top_class(result_.outputs[i].tensor, actual.bytes());
  }
}

void Comparer::compare_layers(runtime::Session& reference) {
  std::vector<Difference> accumulated(graph_.tensors.size());
  std::vector<bool> is_off(graph_.tensors.size());
  for (size_t index = 0; index < layers_.size(); ++index) {
    const ir::Operator& op = graph_.operators[index];
    if (!op.outputs.empty()) layers_[index].hazards.observe(values(reference, op.outputs[0]));
    for (size_t i = 0; i < op.inputs.size() && result_.layers[index].op.on_npu; ++i) {
      if (!graph_.tensors[op.inputs[i]].is_constant())
        layers_[index].hazards.observe_input(i, values(reference, op.inputs[i]));
    }
    for (const ir::TensorId id : op.outputs) {
      accumulated[id] = Difference(values(reference, id), values(layered_, id));
      is_off[id] = accumulated[id].max_error() > 0;
      layers_[index].accumulated += accumulated[id];
    }
  }

  for (size_t index = 0; index < layers_.size(); ++index) {
    const ir::Operator& op = graph_.operators[index];
    Layer& layer = layers_[index];
    // A layer whose inputs were right has shown its own error already.
    const bool was_misled =
        std::ranges::any_of(op.inputs, [&](ir::TensorId id) { return is_off[id]; });
    if (was_misled && !can_repeat_layers_) {
      for (const ir::TensorId id : op.outputs) layer.local += accumulated[id];
      continue;
    }
    if (was_misled) repeat(index, reference);
    for (const ir::TensorId id : op.outputs) {
      const Values expected = values(reference, id);
      const Values actual = values(layered_, id);
      const Difference local = was_misled ? Difference(expected, actual) : accumulated[id];
      if (local.max_error() > std::max(layer.tolerance, layer.local.max_error())) {
        result_.layers[index].cause =
            diagnose(graph_.tensors[id], expected, actual, layer.hazards.warnings());
      }
      layer.local += local;
    }
  }
}

void Comparer::repeat(size_t index, runtime::Session& reference) {
  // Every input: one that was right may since have been computed again.
  for (const ir::TensorId id : graph_.operators[index].inputs) {
    if (!graph_.tensors[id].is_constant())
      std::ranges::copy(reference.value(id), layered_.writable(id).begin());
  }
  for (const size_t step : layers_[index].steps) layered_.run_step(step);
}

Comparison Comparer::finish() && {
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Layer& sums = layers_[index];
    LayerComparison& layer = result_.layers[index];
    layer.local_max_error = sums.local.max_error();
    layer.local_mean_error = sums.local.mean_error();
    layer.max_error = sums.accumulated.max_error();
    layer.mean_error = sums.accumulated.mean_error();
    layer.cosine = sums.accumulated.cosine();
    layer.warnings = sums.hazards.warnings();
    if (layer.cause && !result_.first_wrong_layer) result_.first_wrong_layer = index;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    result_.outputs[i].max_error = outputs_[i].max_error();
    result_.outputs[i].mean_error = outputs_[i].mean_error();
    result_.outputs[i].cosine = outputs_[i].cosine();
  }
  if (result_.class_output) {
    const auto agreeing =
        std::ranges::count_if(result_.samples, [](const SampleComparison& sample) {
          return sample.reference_class == sample.target_class;
        });
    result_.top1_agreement =
        static_cast<double>(agreeing) / static_cast<double>(result_.samples.size());
  }
  trace_memory(programs_.whole.data(), result_);
  return std::move(result_);
}

}  // namespace npuforge::api
