#pragma once

#include <string>
#include <vector>

#include "apps/tosa_reference_model/options.h"

namespace npuforge::tosa_command {

struct TensorFile {
  std::string name;
  std::string path;
};

/// What desc.json and the options that replace its keys ask for, with the folders in the paths.
struct TestDescription {
  std::string graph;
  std::string schema;  ///< of a graph in JSON
  std::vector<TensorFile> inputs;
  std::vector<TensorFile> outputs;
  std::vector<TensorFile> variables;
  bool terminate_early = false;
  bool needs_bounds = false;
};

TestDescription read_description(const Options& options);

}  // namespace npuforge::tosa_command
