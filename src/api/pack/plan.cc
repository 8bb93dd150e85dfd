#include <fmt/core.h>

#include "llm/pack/slot_checks.h"
#include "npuforge/pack.h"

namespace npuforge {
namespace {

std::string type_of(const llm::Survey& survey, const llm::StoredTensor& tensor) {
  if (!llm::is_tiled(survey, tensor)) return tensor.type;
  const bool runs = tensor.slot && survey.geometry.family != llm::Family::kOther;
  const auto format = llm::tile_format(
      tensor, runs ? llm::extent_of(tensor.slot->role, survey.geometry).columns : 0);
  if (!format) return fmt::format("tiles of {} bytes", tensor.shape.back());
  // Only the weights tell q4_0 from q4_1.
  return format == llm::TileFormat::kQ4Offset ? "q4" : std::string(llm::layout_of(*format).name);
}

PackTensor describe(const llm::Survey& survey, const llm::StoredTensor& stored) {
  PackTensor tensor{stored.name, survey.files[stored.file].name, type_of(survey, stored),
                    stored.shape, stored.bytes.size()};
  if (!stored.slot) return tensor;
  const llm::Slot& slot = *stored.slot;
  tensor.tower = name_of(slot.tower);
  tensor.role = slot.tower == llm::Tower::kText
                    ? std::string(name_of(slot.role))
                    : fmt::format("{}.{}", tensor.tower, name_of(slot.role));
  tensor.part = name_of(slot.part);
  tensor.layer = slot.layer;
  tensor.expert = slot.expert;
  return tensor;
}

void judge(const std::string& path, const llm::Survey& survey, PackPlan& plan) {
  plan.usable = survey.defects.empty();
  plan.obstacles = survey.obstacles_to_running();
  plan.runnable = plan.obstacles.empty();
  if (!plan.usable && survey.container == llm::Container::kQ4nx && survey.files.size() > 1) {
    // Running text opens none of the other towers' files, so their faults do not stop it.
    plan.runnable = llm::survey_model(path, llm::Companions::kSkip).obstacles_to_running().empty();
  }
  const std::vector<std::string> lacking = survey.obstacles_to_serving();
  plan.servable = plan.runnable && lacking.empty();
  plan.obstacles.insert(plan.obstacles.end(), lacking.begin(), lacking.end());
}

}  // namespace

PackPlan plan_pack(const std::string& path) {
  const llm::Survey survey = llm::survey_model(path, llm::Companions::kRead);
  PackPlan plan{.container = std::string(name_of(survey.container)),
                .model_type = survey.config.text("model_type"),
                .missing_geometry = survey.missing_keys,
                .unassigned = survey.unassigned,
                .empty_slots = survey.empty_slots,
                .wrong_shapes = survey.wrong_shapes,
                .note = survey.note()};
  for (const llm::ModelFile& file : survey.files) plan.files.push_back(file.name);
  for (const auto& [key, value, source] : survey.dimensions)
    plan.geometry.push_back({key, value, source});
  for (const llm::StoredTensor& stored : survey.tensors) {
    const PackTensor& tensor = plan.tensors.emplace_back(describe(survey, stored));
    ++plan.role_counts[stored.slot ? tensor.role : "unassigned"];
  }
  for (const auto& [slot, names] : survey.duplicates)
    plan.duplicates.push_back({llm::describe(slot), names});
  judge(path, survey, plan);
  return plan;
}

}  // namespace npuforge
