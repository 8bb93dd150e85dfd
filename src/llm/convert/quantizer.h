// Chooses the scale, the minimum and the codes of a group.
#pragma once

#include <optional>
#include <span>

#include "formats/gguf/blocks.h"
#include "llm/pack/tiles.h"

namespace npuforge::llm {

using GroupValues = std::span<const float, kGroupSize>;

/// Quantises finite weights to kQ4Signed, kQ4Offset or kQ8. The scale and the minimum are bfloat16
/// values. The 4-bit formats try several ranges, the customary one among them, and keep the one
/// with the least sum of `importance` times squared error; kQ4Signed also stresses large weights.
Group quantize(TileFormat format, GroupValues weights, GroupValues importance);

/// The format whose codes are those of a GGUF type, if there is one.
std::optional<TileFormat> format_like(const gguf::BlockType& type);

/// Whether blocks of `type` go into `format` with no new codes to choose.
bool can_keep_codes(const gguf::BlockType& type, TileFormat format);

/// Such a block as a group. Only the scale and the minimum change, by rounding to bfloat16.
Group keep_codes(const gguf::BlockType& type, const uint8_t* block, TileFormat format);

}  // namespace npuforge::llm
