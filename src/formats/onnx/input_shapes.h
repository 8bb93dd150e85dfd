#pragma once

#include <span>

#include "formats/onnx/importer.h"
#include "formats/onnx/model_file.h"

namespace npuforge::onnx {

/// One shape for each of `inputs`. An Error that names every dimension that stays open, or a name
/// or a shape of `given` that does not fit the model.
std::vector<ir::Shape> resolve_shapes(std::span<const Port> inputs, const InputShapes& given);

}  // namespace npuforge::onnx
