#pragma once

#include "apps/cli/commands.h"

namespace npuforge::cli {

/// A .tflite, .onnx or .tosa file. For one that is sound but cannot run, it shows what the file
/// declares, and the reason.
void inspect_model(const Arguments& arguments);

}  // namespace npuforge::cli
