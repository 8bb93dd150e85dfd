// From the command line to a Session with its inputs.
#pragma once

#include "apps/cli/commands.h"
#include "npuforge/model.h"
#include "npuforge/session.h"

namespace npuforge::cli {

/// With the shapes of --input-shape, and then of the input files, for what the model leaves open.
LoadOptions load_options(const Arguments& arguments);
Model load_model(const Arguments& arguments);

CompileOptions compile_options(const Arguments& arguments);
Program compile_model(const Arguments& arguments);

/// Loads a compiled file, or compiles a model.
Program load_program(const Arguments& arguments);

DeviceChoice device_choice(const Arguments& arguments);

Session open_session(const Program& program, const Arguments& arguments);

/// The bytes of each input. An Error unless there is a fitting file for each.
std::vector<std::vector<uint8_t>> read_inputs(const Program& program, const Arguments& arguments);

/// Those of --labels, or none. An Error unless they fit one of `outputs`.
std::vector<std::string> load_labels(const Arguments& arguments,
                                     std::span<const TensorInfo> outputs);

/// Whether both name one file that exists.
bool is_same_file(const std::string& first, const std::string& second);

}  // namespace npuforge::cli
