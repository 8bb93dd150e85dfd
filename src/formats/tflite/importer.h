#pragma once

#include "base/bytes.h"
#include "ir/evaluator.h"
#include "npuforge/outline.h"

namespace npuforge::tflite {

/// Whether the file carries TFLite's identifier. It may still be damaged.
bool is_tflite(base::ByteView file);

/// The model's main subgraph, verified. Its constants share `file`'s bytes. One Error lists all the
/// operators that are not supported. With an `evaluator`, what depends only on constants and shapes
/// becomes a constant.
ir::Graph import_model(const base::SharedBytes& file, const ir::Evaluator& evaluator = {});

ModelOutline outline(const base::SharedBytes& file);

}  // namespace npuforge::tflite
