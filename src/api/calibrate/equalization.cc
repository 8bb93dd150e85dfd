#include "api/calibrate/equalization.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "api/calibrate/float_graph.h"
#include "api/calibrate/weights.h"

namespace npuforge::calibration {
namespace {

/// A change passes through one layer in each sweep, and chains are short.
constexpr int kSweeps = 8;
/// Nearly dead channels would ask for any gain, and take their biases along.
constexpr float kMostGain = 1024;
/// One channel is seen far less often than a whole tensor: other inputs may take it this many times
/// further than the samples did.
constexpr float kHeadroom = 4;

/// A layer's result that only layers read.
struct Link {
  size_t maker;
  std::vector<float> peaks;  ///< each channel's largest magnitude on the samples, before its gain
  std::vector<float> gains;
};

bool is_link(const FloatGraph& floats, size_t index) {
  if (floats.role(index) != Role::kLayer) return false;
  const ir::TensorId result = floats.result(index);
  const ir::RealRange clamp = clamp_of(floats.node(index));
  const bool lets_gains_pass =
      clamp.min == 0 ? clamp.max > 0 : clamp.min == -HUGE_VALF && clamp.max == HUGE_VALF;
  return lets_gains_pass && !floats.is_output(result) && !floats.readers(result).empty() &&
         std::ranges::all_of(floats.readers(result),
                             [&](size_t reader) { return floats.role(reader) == Role::kLayer; });
}

std::vector<Link> measure_links(const FloatGraph& floats, const Samples& samples,
                                kernels::Workspace& workspace, Stage& stage) {
  std::vector<Link> links;
  for (size_t index = 0; index < floats.size(); ++index) {
    if (!is_link(floats, index)) continue;
    const size_t channels = floats.node(index).output().shape.back();
    links.push_back({index, std::vector<float>(channels), std::vector<float>(channels, 1)});
  }
  if (links.empty()) return links;
  Probe probe(floats.graph(), workspace);
  for (size_t sample = 0; sample < samples.count; ++sample) {
    probe.run(samples.read(sample));
    for (Link& link : links) {
      const std::span<const float> values = probe.floats(floats.result(link.maker));
      for (auto value = values.begin(); value != values.end();) {
        for (float& peak : link.peaks) peak = std::max(peak, std::abs(*value++));
      }
    }
    stage.advance();
  }
  std::erase_if(links, [](const Link& link) { return std::isinf(std::ranges::max(link.peaks)); });
  return links;
}

/// Raises each of `shares` to that of its channel in the largest of `ranges`.
void include_shares(const std::vector<float>& ranges, std::vector<float>& shares) {
  const float largest = std::ranges::max(ranges);
  for (size_t channel = 0; largest > 0 && channel < shares.size(); ++channel)
    shares[channel] = std::max(shares[channel], ranges[channel] / largest);
}

void balance(const FloatGraph& floats, Link& link, std::map<size_t, Weights>& layers) {
  const size_t channels = link.gains.size();
  const std::vector<size_t>& readers = floats.readers(floats.result(link.maker));
  // The values have one scale too, and count with the weights that make them.
  std::vector<float> peaks = link.peaks;
  for (size_t channel = 0; channel < channels; ++channel) peaks[channel] *= link.gains[channel];
  std::vector<float> made(channels);
  std::vector<float> read(channels);
  include_shares(peaks, made);
  include_shares(layers.at(link.maker).output_ranges(), made);
  for (const size_t reader : readers) include_shares(layers.at(reader).input_ranges(), read);

  const float ceiling = clamp_of(floats.node(link.maker)).max;
  const float largest = std::ranges::max(link.peaks);
  std::vector<float> changes(channels, 1);
  for (size_t channel = 0; channel < channels; ++channel) {
    if (made[channel] == 0) continue;
    // All channels share the range and a ReLU6's ceiling. So one that may reach the ceiling cannot
    // shrink away from it, and none may grow into it.
    const float reach = link.peaks[channel] * kHeadroom;
    const float least = reach >= ceiling ? 1 : 1 / kMostGain;
    const float most = reach * kMostGain > largest ? std::max(largest / reach, 1.0F) : kMostGain;
    float& gain = link.gains[channel];
    const float wanted = std::clamp(gain * std::sqrt(read[channel] / made[channel]), least, most);
    changes[channel] = wanted / gain;
    gain = wanted;
  }
  layers.at(link.maker).multiply_outputs(changes);
  for (const size_t reader : readers) layers.at(reader).divide_inputs(changes);
}

}  // namespace

ir::Graph equalize(const ir::Graph& graph, const Samples& samples, kernels::Workspace& workspace,
                   Stage stage) {
  const FloatGraph floats(graph);
  std::vector<Link> links = measure_links(floats, samples, workspace, stage);
  std::map<size_t, Weights> layers;
  for (const Link& link : links) {
    layers.try_emplace(link.maker, floats.node(link.maker));
    for (const size_t reader : floats.readers(floats.result(link.maker)))
      layers.try_emplace(reader, floats.node(reader));
  }
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (Link& link : links) balance(floats, link, layers);
  }

  // Other layers may share the old constants.
  ir::Graph result = graph;
  for (const auto& [index, weights] : layers) {
    size_t input = 1;
    for (ir::Tensor& constant : weights.constants()) {
      result.operators[index].inputs[input++] = result.tensors.size();
      result.tensors.push_back(std::move(constant));
    }
  }
  return result;
}

}  // namespace npuforge::calibration
