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

/// Chains of reshapes become one, and copies disappear.
void merge_reshapes(Editor& editor);

/// Each makes single operators of what exporters spell with many.
void find_activations(Editor& editor);
void find_normalizations(Editor& editor);
void find_attention(Editor& editor);

/// Chains of reshapes must have been merged.
void cancel_transposes(Editor& editor);

/// Pads, constant factors and offsets, and clamps become part of float layers.
void fold_into_layers(Editor& editor);
/// Pads and clamps become part of quantised layers.
void fold_into_quantized_layers(Editor& editor);

// The steps that join quantised groups, in their order.
void sink_dequantizes(Editor& editor);
void raise_quantizes(Editor& editor);
void tabulate_functions(Editor& editor);
void make_layers_of_affines(Editor& editor);
void join_layers(Editor& editor);
/// Of the quantised convolutions over one row of pixels that are reshaped to matrices.
void find_fully_connected(Editor& editor);

/// What needs no layer with multiply-adds goes first, and the conversions of results that no such
/// layer needs go last. So the host's work at the model's edges interrupts no run on an NPU.
void gather_edge_work(ir::Graph& graph);

}  // namespace npuforge::compiler
