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

/// Chains of reshapes become one, and what moves no element becomes a Reshape or nothing.
void merge_reshapes(Editor& editor);

/// Leaves Transposes that move nothing for `merge_reshapes`.
void cancel_transposes(Editor& editor);

/// Pads, constant factors and offsets, and clamps become part of float layers.
void fold_into_layers(Editor& editor);
/// Clamps become part of quantised layers.
void fold_stored_clamps(Editor& editor);

// The steps that join quantised groups, in their order.
void sink_dequantizes(Editor& editor);
void raise_quantizes(Editor& editor);
void tabulate_functions(Editor& editor);
void join_layers(Editor& editor);
/// Of the quantised convolutions over one row of pixels that are reshaped to matrices.
void find_fully_connected(Editor& editor);

}  // namespace npuforge::compiler
