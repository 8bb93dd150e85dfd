// Writing models as TOSA. Link npuforge::convert.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "npuforge/error.h"
#include "npuforge/model.h"

namespace npuforge {

struct Conversion {
  std::string source_format;  ///< "TFLite", "ONNX", or such as "TOSA 0.80.1"
  uint64_t operators = 0;     ///< of the result, apart from constants
  uint64_t bytes = 0;
  /// The int64 inputs and outputs, which have become int32, since TOSA has no wider integers.
  std::vector<std::string> narrowed;
};

/// Writes a .tflite or .onnx file, or a .tosa file of any supported version, as TOSA 1.0.
/// Afterwards `output_path` holds all of it, or what it held before.
Conversion convert_to_tosa(const std::string& model_path, const std::string& output_path);
Conversion convert_to_tosa(const std::string& model_path, const std::string& output_path,
                           const LoadOptions& options);

}  // namespace npuforge
