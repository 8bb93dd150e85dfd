// Which slots a model must fill, and with what shapes.
#pragma once

#include <vector>

#include "llm/pack/stored_form.h"

namespace npuforge::llm {

/// The role of a tensor that holds `role` among others; `role` itself if there is none.
Role fused_role_of(Role role);

/// The text tower's slots that the forward pass of a family that runs reads, biases included where
/// the model has them.
std::vector<Slot> forward_slots(const Survey& survey);

/// The extent of a role's weight in the families that run; no columns for a vector.
Extent extent_of(Role role, const Geometry& geometry);

/// Whether this role is one of the norms of the families that run.
bool is_norm(Role role);

/// Whether a pack keeps the weight of this role in tiles.
bool is_projection(Role role);

/// Records empty slots, wrong shapes, and tensors that the forward pass could not use.
void check_slots(Survey& survey, bool has_text);

}  // namespace npuforge::llm
