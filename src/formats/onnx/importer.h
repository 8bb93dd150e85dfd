// Reads ONNX models. docs/onnx.md says which.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/evaluator.h"
#include "npuforge/outline.h"

namespace npuforge::onnx {

/// Sizes for the dimensions that a model leaves open. As in `npuforge::LoadOptions`.
struct InputShapes {
  std::map<std::string, ir::Shape> named;
  std::vector<ir::Shape> samples;
};

/// Where a model's external data is.
struct Origin {
  std::string path;     ///< of the model; empty for one from memory, which can have no such data
  bool copies = false;  ///< the files are not kept mapped
};

bool is_onnx(base::ByteView file);

/// The Graph is literal: each operator on images stands between two Transposes, and quantised
/// layers are floats between a Dequantize and a Quantize. It needs `compiler::simplify`, since
/// `ir::verify` refuses the Dequantize of weights with several scales, and of biases.
ir::Graph import_model(const base::SharedBytes& file, const Origin& origin,
                       const InputShapes& shapes, const ir::Evaluator& evaluator);

ModelOutline outline(const base::SharedBytes& file);

}  // namespace npuforge::onnx
