#include <algorithm>

#include "base/error.h"
#include "llm/convert/draft_folder.h"
#include "llm/convert/text_files.h"
#include "llm/convert/weights_writer.h"
#include "llm/pack/constants.h"
#include "npuforge/pack.h"

namespace npuforge {
namespace {

std::optional<llm::TileFormat> format_named(const std::string& type) {
  if (type.empty()) return std::nullopt;
  for (const auto format :
       {llm::TileFormat::kQ4Signed, llm::TileFormat::kQ4Offset, llm::TileFormat::kQ8}) {
    if (llm::layout_of(format).name == type) return format;
  }
  base::reject("there is no type '{}'; choose q4_0, q4_1 or q8", base::printable(type));
}

/// Such checkpoints would be refused for some tensor's name, which does not say what to do.
void refuse_derived_checkpoint(const llm::Survey& survey) {
  if (survey.container != llm::Container::kSafetensors ||
      (survey.defects.empty() && survey.limits.empty()))
    return;
  if (survey.files[0].name.starts_with("adapter_model"))
    base::reject("this is an adapter, not a whole model; merge it into its base model first");
  for (const char* key : {"quantization_config.quant_method", "quantization.bits"}) {
    if (const llm::Config::Setting* setting = survey.config.find(key))
      base::reject(
          "this checkpoint is quantised already ({} has {}); start from the model in BF16 or F16, "
          "or from a GGUF file",
          setting->source, key);
  }
}

void refuse_obstacles(const llm::Survey& survey) {
  if (!survey.defects.empty()) base::reject("{}", survey.defects[0]);
  if (!survey.limits.empty()) base::reject("{}", survey.limits[0]);
}

}  // namespace

PackConversion convert_pack(const std::string& source, const std::string& folder,
                            const PackOptions& options) {
  const std::optional<llm::TileFormat> format = format_named(options.type);
  llm::Survey survey = llm::survey_model(source, llm::Companions::kSkip);
  const std::vector<llm::Recipe> recipes = base::within(source, [&] {
    if (survey.container == llm::Container::kQ4nx)
      base::reject("this is a pack already; convert the original model");
    refuse_derived_checkpoint(survey);
    refuse_obstacles(survey);
    llm::apply_rope_tables(survey);
    return llm::plan_recipes(survey, format);
  });

  llm::DraftFolder draft(folder);
  llm::write_text_files(survey, draft);
  PackConversion conversion;
  conversion.tensors =
      base::within(source, [&] { return llm::write_weights(draft, recipes, options); });

  const std::filesystem::path& hidden = draft.assemble();
  const llm::Survey result = llm::survey_model(hidden / llm::kPackFile, llm::Companions::kSkip);
  base::within(folder, [&] { refuse_obstacles(result); });
  conversion.bytes = result.files[0].bytes.size();
  conversion.obstacles = result.obstacles_to_serving();
  for (const auto& entry : std::filesystem::directory_iterator(hidden))
    conversion.files.push_back(entry.path().filename());
  std::ranges::sort(conversion.files);
  for (const llm::StoredTensor& tensor : survey.tensors) {
    if (tensor.slot->tower != llm::Tower::kText) conversion.skipped.push_back(tensor.name);
  }
  draft.publish();
  return conversion;
}

}  // namespace npuforge
