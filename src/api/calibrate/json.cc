#include <nlohmann/json.hpp>

#include "npuforge/calibrate.h"

namespace npuforge {
namespace {

using Json = nlohmann::ordered_json;

Json with(Json fields, const Deviation& deviation) {
  fields["cosine"] = deviation.cosine;
  fields["relative_error"] = deviation.relative_error;
  fields["max_error"] = deviation.max_error;
  return fields;
}

Json describe(const OutputCost& output, size_t samples) {
  Json fields = with({{"name", output.tensor.name}}, output.deviation);
  fields["small_values"] = output.small_values ? with({}, *output.small_values) : Json();
  fields["top1_agreement"] =
      output.same_top_class
          ? Json(static_cast<double>(*output.same_top_class) / static_cast<double>(samples))
          : Json();
  return fields;
}

}  // namespace

std::string to_json(const Calibration& calibration) {
  Json json{{"samples", calibration.samples},
            {"int8_mac_share", calibration.int8_mac_share},
            {"float_weight_bytes", calibration.float_weight_bytes},
            {"weight_bytes", calibration.weight_bytes}};
  for (const char* list : {"outputs", "layers", "float_tensors", "skipped"})
    json[list] = Json::array();
  for (const OutputCost& output : calibration.outputs)
    json["outputs"].push_back(describe(output, calibration.samples));
  for (const auto& [name, type, deviation, rounding_error] : calibration.layers) {
    json["layers"].push_back(
        with({{"name", name}, {"type", type}, {"rounding_error", rounding_error}}, deviation));
  }
  for (const auto& [name, type, reason] : calibration.float_tensors)
    json["float_tensors"].push_back({{"name", name}, {"type", type}, {"reason", reason}});
  for (const auto& [name, reason] : calibration.skipped)
    json["skipped"].push_back({{"name", name}, {"reason", reason}});
  json["warnings"] = calibration.warnings;
  // Names in a model need not be valid UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace npuforge
