#include "llm/pack/slot.h"

#include <fmt/core.h>

namespace npuforge::llm {

std::string_view name_of(Tower tower) {
  static constexpr std::string_view kNames[] = {"text", "draft", "vision", "audio"};
  return kNames[static_cast<size_t>(tower)];
}

std::string_view name_of(Role role) {
#define NPUFORGE_ROLE(enumerator, name) name,
  static constexpr std::string_view kNames[] = {NPUFORGE_ROLES(NPUFORGE_ROLE)};
#undef NPUFORGE_ROLE
  return kNames[static_cast<size_t>(role)];
}

std::string_view name_of(Part part) {
  static constexpr std::string_view kNames[] = {"weight",       "bias",       "scale",
                                                "prefill_copy", "bf16_copy",  "input_min",
                                                "input_max",    "output_min", "output_max"};
  return kNames[static_cast<size_t>(part)];
}

std::string describe(const Slot& slot) {
  std::string text;
  if (slot.tower != Tower::kText) text += fmt::format("{} ", name_of(slot.tower));
  if (slot.layer != kNoIndex) text += fmt::format("layer {} ", slot.layer);
  if (slot.expert != kNoIndex) text += fmt::format("expert {} ", slot.expert);
  text += name_of(slot.role);
  if (slot.part != Part::kWeight) text += fmt::format(" {}", name_of(slot.part));
  return text;
}

}  // namespace npuforge::llm
