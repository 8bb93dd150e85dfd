// The rewrites, each in a file of its own. simplify.cc puts them in order.
#pragma once

#include "compiler/rewrites/editor.h"

namespace npuforge::compiler {

/// Computes what depends on constants alone, up to the Dequantizes.
void fold_constants(Editor& editor);
/// Computes those too.
void dequantize_constants(Editor& editor);

/// Of operators that do the same to the same inputs, the first serves all.
void merge_duplicates(Editor& editor);

}  // namespace npuforge::compiler
