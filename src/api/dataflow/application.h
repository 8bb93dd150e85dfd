// An application's files, found, read and checked against each other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuforge/dataflow.h"
#include "targets/xdna/cores/binding.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/parameters.h"

namespace npuforge::api {

struct Application {
  xdna::Overlay overlay;
  xdna::Configuration configuration;
  std::string metadata;  ///< the side JSON's text
  std::optional<xdna::CoreBinding> binding;
  std::string binding_path;  ///< empty unless it came from a file of its own
  xdna::PatchableSequence sequence;
  std::vector<AppArgument> arguments;
};

/// Errors name the file.
Application load_application(const std::string& xclbin, const AppOptions& options);

}  // namespace npuforge::api
