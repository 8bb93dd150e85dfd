#include "llm/pack/survey.h"

#include <algorithm>

#include "base/download.h"
#include "base/error.h"
#include "llm/pack/constants.h"
#include "llm/pack/roles.h"
#include "llm/pack/sizes.h"
#include "llm/pack/slot_checks.h"
#include "llm/pack/stored_form.h"

namespace npuforge::llm {
namespace {

/// "a, b, c and 4 more"
std::string some_of(const std::vector<std::string>& items, std::string_view separator = ", ") {
  constexpr size_t kShown = 3;
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : separator, base::printable(items[i]));
  }
  if (items.size() > kShown) text += fmt::format(" and {} more", items.size() - kShown);
  return text;
}

void claim(Survey& survey, const Slot& slot, size_t holder, size_t rival) {
  std::vector<std::string>& names = survey.duplicates[slot];
  if (names.empty()) names.push_back(survey.tensors[holder].name);
  names.push_back(survey.tensors[rival].name);
}

void assign_slots(Survey& survey) {
  std::vector<std::string_view> names;
  for (const StoredTensor& tensor : survey.tensors) names.emplace_back(tensor.name);
  Dialect dialect = dialect_of(survey.config.text("model_type"), names);
  if (survey.config.count("num_nextn_predict_layers").value_or(0) > 0) {
    dialect.first_draft_layer =
        static_cast<int>(survey.config.count("num_hidden_layers", kMaxLayers).value_or(kMaxLayers));
  }
  for (size_t i = 0; i < survey.tensors.size(); ++i) {
    StoredTensor& tensor = survey.tensors[i];
    tensor.slot = slot_of(tensor.name, dialect, survey.files[tensor.file].tower);
    if (!tensor.slot) {
      survey.unassigned.push_back(tensor.name);
    } else if (const auto [holder, is_new] = survey.slots.emplace(*tensor.slot, i); !is_new) {
      claim(survey, *tensor.slot, holder->second, i);
    }
  }
  for (const auto& [slot, index] : survey.slots) {
    Slot whole = slot;
    whole.role = fused_role_of(slot.role);
    const auto fused = survey.slots.find(whole);
    if (whole.role != slot.role && fused != survey.slots.end())
      claim(survey, slot, index, fused->second);
  }
}

/// Puts what the lists hold into sentences, ahead of the defects that were found singly.
void summarise_defects(Survey& survey) {
  std::vector<std::string> sentences;
  const auto add = [&](std::string_view lead, const std::vector<std::string>& items,
                       std::string_view separator = ", ") {
    if (!items.empty()) sentences.push_back(fmt::format("{} {}", lead, some_of(items, separator)));
  };
  std::vector<std::string> absent;
  for (const ModelFile& file : survey.files) {
    if (file.bytes.empty()) absent.push_back(file.name);
  }
  add("the download is incomplete: the folder lacks", absent);
  if (survey.tensors.empty()) sentences.emplace_back("it holds no tensors");
  if (!survey.unassigned.empty()) sentences.push_back(base::printable(survey.note()));

  std::vector<std::string> shared;
  for (const auto& [slot, names] : survey.duplicates) {
    shared.push_back(fmt::format("{} ({})", describe(slot), some_of(names)));
  }
  add("duplicate tensors claim", shared);
  if (!survey.missing_keys.empty() && !survey.has_config_file &&
      survey.container != Container::kGguf) {
    sentences.emplace_back("config.json is missing; copy the original model's into the folder");
  } else {
    add(survey.has_config_file ? "config.json lacks" : "the GGUF metadata lacks",
        survey.missing_keys);
  }
  add("a tensor is missing for", survey.empty_slots);
  add("wrong shape:", survey.wrong_shapes, "; ");

  std::vector<std::string> undecodable;
  for (const StoredTensor& tensor : survey.tensors) {
    if (!is_tiled(survey, tensor) || tile_format(tensor, 0)) continue;
    undecodable.push_back(fmt::format("{} ({} bytes)", tensor.name, tensor.shape.back()));
  }
  add("the layout is unknown of the tiles in", undecodable);
  survey.defects.insert(survey.defects.begin(), sentences.begin(), sentences.end());
}

/// Parsing a large tokenizer takes longer than a whole plan may, so this looks at its end alone.
void require_whole_object(const std::string& path) {
  const base::SharedBytes file = base::map_text_download(path);
  const std::string_view text = base::text_of(file.view());
  if (!text.substr(0, text.find_last_not_of(" \t\r\n") + 1).ends_with('}'))
    base::reject("{}: the file is truncated or is not JSON; download it again", path);
}

}  // namespace

const StoredTensor* Survey::find(const Slot& slot) const {
  const auto found = slots.find(slot);
  return found == slots.end() ? nullptr : &tensors[found->second];
}

std::string Survey::note() const {
  if (unassigned.empty()) return "every tensor has a known role";
  return fmt::format("{} of {} tensors have no known role (first: {})", unassigned.size(),
                     tensors.size(), unassigned[0]);
}

std::vector<std::string> Survey::obstacles_to_running() const {
  std::vector<std::string> obstacles = defects;
  obstacles.insert(obstacles.end(), limits.begin(), limits.end());
  if (container != Container::kQ4nx && limits.empty()) {
    obstacles.push_back(
        fmt::format("this is a {} model, not a pack; `npuforge pack convert` makes one of it",
                    name_of(container)));
  }
  return obstacles;
}

std::vector<std::string> Survey::obstacles_to_serving() const {
  std::vector<std::string> obstacles;
  if (container == Container::kGguf) return obstacles;
  try {
    if (has_file("tokenizer.json")) {
      require_whole_object(path_of("tokenizer.json"));
    } else {
      obstacles.emplace_back(
          "tokenizer.json is missing; copy the original model's into the folder");
    }
    const auto holds_template = [&](std::string_view name) {
      return has_file(name) && Config::read(path_of(name)).find("chat_template") != nullptr;
    };
    const bool is_configured = holds_template("tokenizer_config.json");
    if (has_file("generation_config.json")) Config::read(path_of("generation_config.json"));
    if (has_file("chat_template.jinja")) {
      base::map_text_download(path_of("chat_template.jinja"));
    } else if (!is_configured) {
      obstacles.emplace_back(
          "a chat template is missing: chat_template.jinja, or chat_template in "
          "tokenizer_config.json");
    }
  } catch (const Error& error) {
    obstacles.emplace_back(error.what());
  }
  return obstacles;
}

Survey survey_model(const std::string& path, Companions companions) {
  Survey survey{read_model_files(path, companions)};
  base::within(path, [&] {
    assign_slots(survey);
    const bool has_text = std::ranges::any_of(
        survey.slots, [](const auto& entry) { return entry.first.tower == Tower::kText; });
    if (has_text) {
      find_sizes(survey);
      find_constants(survey);
    } else {
      survey.limits.emplace_back("it holds no text model");
    }
    check_slots(survey, has_text);
    summarise_defects(survey);
  });
  return survey;
}

}  // namespace npuforge::llm
