#pragma once

#include <map>
#include <string>

#include "npuforge/session.h"

namespace npuforge::teflon {

struct Settings {
  std::string target;
  DeviceChoice device;
  std::string description;  ///< "a311d (simulator)"
  bool verbose;
};

bool has_npu(std::string_view target);

/// An option wins over its environment variable, and without a target the first NPU that opens is
/// taken. An Error unless the target compiles models and its device can be opened.
Settings choose_settings(const std::map<std::string, std::string>& options);

/// Writes one line to stderr.
void log(std::string_view line);

}  // namespace npuforge::teflon
