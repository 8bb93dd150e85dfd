// From the names of tensors to their slots.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "llm/pack/slot.h"

namespace npuforge::llm {

inline constexpr int kMaxLayers = 4096;

/// Settles the few names that mean different things in different families.
struct Dialect {
  bool norms_attention_output = false;  ///< else "post attention" names the norm before the MLP
  bool qkv_feeds_ssm = false;           ///< GGUF's attn_qkv
  bool up_holds_gate = false;           ///< GGUF's ffn_up
  bool embedding_norm_is_last = false;  ///< GGUF's token_embd_norm
  bool has_two_mlps = false;            ///< in an audio layer, whose ln2 then comes last
  bool only_hears = false;              ///< an "encoder" or a "multi-modal projector" is for audio
  int first_draft_layer = kMaxLayers;   ///< some files number the draft head on from the layers
};

/// Goes by `model_type` where that decides, and otherwise by which names there are.
Dialect dialect_of(std::string_view model_type, std::span<const std::string_view> names);

/// The slot of a name that the tables hold as a whole; there is no guessing. `tower` is that of
/// names without a tower's prefix.
std::optional<Slot> slot_of(std::string_view name, const Dialect& dialect,
                            Tower tower = Tower::kText);

/// Whether Slot::layer numbers something other than a layer for this role.
bool is_numbered_piece(Role role);

}  // namespace npuforge::llm
