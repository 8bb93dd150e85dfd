#include <nlohmann/json.hpp>

#include "npuforge/compare.h"

namespace npuforge {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(size_t index) { return index; }

Json json_of(const TensorInfo& tensor) {
  return {{"name", tensor.name},
          {"type", name_of(tensor.type)},
          {"shape", tensor.shape},
          {"scale", tensor.scale},
          {"zero_point", tensor.zero_point}};
}

Json json_of(const Cause& cause) {
  return {{"kind", name_of(cause.kind)}, {"explanation", cause.explanation}};
}

Json json_of(const ErrorBin& bin) { return {{"up_to", bin.up_to}, {"count", bin.count}}; }

Json json_of(const SkippedSample& sample) {
  return {{"name", sample.name}, {"reason", sample.reason}};
}

Json json_of(const LayerComparison& layer);
Json json_of(const OutputComparison& output);
Json json_of(const SampleComparison& sample);
Json json_of(const MemoryBlock& block);
Json json_of(const MemoryArena& arena);

template <typename T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

template <typename T>
Json json_of(const std::vector<T>& values) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(json_of(value));
  return list;
}

Json json_of(const LayerComparison& layer) {
  return {{"name", layer.op.name},
          {"type", layer.op.type},
          {"placement", layer.op.on_npu ? "npu" : "cpu"},
          {"reason", layer.op.reason},
          {"local_max_error", layer.local_max_error},
          {"local_mean_error", layer.local_mean_error},
          {"max_error", layer.max_error},
          {"mean_error", layer.mean_error},
          {"cosine", layer.cosine},
          {"cause", json_of(layer.cause)},
          {"warnings", json_of(layer.warnings)},
          {"multiply_adds", layer.op.multiply_adds},
          {"jobs", layer.op.jobs},
          {"weight_bytes", layer.op.weight_bytes},
          {"sources", json_of(layer.sources)},
          {"output", json_of(layer.output)}};
}

Json json_of(const OutputComparison& output) {
  Json json = json_of(output.tensor);
  json.update({{"max_error", output.max_error},
               {"mean_error", output.mean_error},
               {"cosine", output.cosine},
               {"histogram", json_of(output.histogram)}});
  return json;
}

Json json_of(const SampleComparison& sample) {
  return {{"name", sample.name},
          {"max_error", sample.max_error},
          {"cosine", sample.cosine},
          {"reference_class", json_of(sample.reference_class)},
          {"target_class", json_of(sample.target_class)}};
}

Json json_of(const MemoryBlock& block) {
  return {{"offset", block.offset},
          {"bytes", block.bytes},
          {"first", block.first},
          {"last", block.last},
          {"layer", json_of(block.layer)}};
}

Json json_of(const MemoryArena& arena) {
  return {{"name", arena.name},
          {"on_device", arena.on_device},
          {"bytes", arena.bytes},
          {"blocks", json_of(arena.blocks)}};
}

}  // namespace

std::string to_json(const Comparison& comparison) {
  const Json json{
      {"model", comparison.model},
      {"target", comparison.target},
      {"reference", comparison.reference},
      {"device", comparison.device},
      {"npu_mac_share", comparison.npu_mac_share},
      {"tolerance", comparison.tolerance},
      {"verdict", verdict(comparison)},
      {"first_wrong_layer", json_of(comparison.first_wrong_layer)},
      {"whole_run_differs", comparison.whole_run_differs},
      {"class_output", json_of(comparison.class_output)},
      {"top1_agreement", comparison.top1_agreement ? Json(*comparison.top1_agreement) : Json()},
      {"layers", json_of(comparison.layers)},
      {"outputs", json_of(comparison.outputs)},
      {"samples", json_of(comparison.samples)},
      {"skipped", json_of(comparison.skipped)},
      {"labels", comparison.labels},
      {"arenas", json_of(comparison.arenas)},
      {"moments", json_of(comparison.moments)}};
  // Names in a model need not be valid UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace npuforge
