#include "formats/tflite/operator_readers.h"

#include <map>

namespace npuforge::tflite {
namespace {

const std::map<std::string_view, OperatorReader>& readers() {
  static const auto table = [] {
    std::map<std::string_view, OperatorReader> all;
    for (const auto group : {activation_readers, arithmetic_readers, layer_readers,
                             movement_readers, slice_readers, vision_readers}) {
      for (const auto& [type, read] : group()) all[type] = read;
    }
    return all;
  }();
  return table;
}

}  // namespace

OperatorReader find_reader(std::string_view type) {
  const auto found = readers().find(type);
  return found == readers().end() ? nullptr : found->second;
}

std::string supported_operators() {
  std::string list;
  for (const auto& [type, reader] : readers()) {
    list += fmt::format("{}{}", list.empty() ? "" : ", ", type);
  }
  return list;
}

}  // namespace npuforge::tflite
