#include "llm/convert/text_files.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/download.h"
#include "base/error.h"
#include "llm/convert/gguf_tokenizer.h"
#include "llm/pack/stored_form.h"

namespace npuforge::llm {
namespace {

using Json = nlohmann::json;

constexpr const char* kCopiedFiles[] = {"tokenizer.json",
                                        "tokenizer_config.json",
                                        "special_tokens_map.json",
                                        "chat_template.jinja",
                                        "chat_template.json",
                                        "generation_config.json",
                                        "additional_chat_templates/tool_use.jinja"};

void write_json(DraftFolder& folder, const char* name, const Json& json) {
  if (json.is_null()) return;
  const std::string text = json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  folder.add(name, base::bytes_of(text));
}

void copy(const Survey& survey, const char* name, DraftFolder& folder) {
  const std::string path = survey.path_of(name);
  const base::SharedBytes file = base::map_text_download(path);
  if (path.ends_with(".json") &&
      !Json::accept(base::without_python_numbers(base::text_of(file.view())))) {
    base::reject("{}: malformed JSON; download it again", path);
  }
  folder.add(name, file.view());
}

Json number_of(double value) {
  return value == std::floor(value) && std::abs(value) < 0x1p53 ? Json(static_cast<int64_t>(value))
                                                                : Json(value);
}

Json json_of(const Config::Value& value) {
  if (const auto* number = std::get_if<double>(&value)) return number_of(*number);
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
    Json list = Json::array();
    for (const double number : *numbers) list.push_back(number_of(number));
    return list;
  }
  return std::visit([](const auto& other) { return Json(other); }, value);
}

/// Undoes Config's flattening, as deep as anything is read.
void put(Json& root, std::string_view key, Json value) {
  constexpr int kDeepest = 3;
  Json* object = &root;
  for (int depth = 0; depth < kDeepest && key.find('.') != std::string_view::npos; ++depth) {
    object = &(*object)[std::string(key.substr(0, key.find('.')))];
    if (!object->is_object()) *object = Json::object();
    key.remove_prefix(key.find('.') + 1);
  }
  (*object)[std::string(key)] = std::move(value);
}

/// The text model's settings, at the top level.
Json config_json_of(const Survey& survey) {
  Json config = Json::object();
  for (const auto& [key, setting] : survey.config.settings()) {
    const bool is_of_a_tower = key.starts_with("text_config.") ||
                               key.starts_with("vision_config.") ||
                               key.starts_with("audio_config.");
    if (!is_of_a_tower) put(config, key, json_of(setting.value));
  }
  const Geometry& geometry = survey.geometry;
  config["vocab_size"] = geometry.vocabulary;
  config["num_attention_heads"] = geometry.heads;
  config["num_key_value_heads"] = geometry.kv_heads;
  config["head_dim"] = geometry.head_size;
  config["tie_word_embeddings"] = geometry.tied_head || survey.find({Role::kHead}) == nullptr;
  if (geometry.family == Family::kLfm2) config["norm_eps"] = geometry.norm_epsilon;
  // These tables are more precise in the source than they will be in the pack.
  for (const auto& [key, role] : {std::pair("rope_scaling.short_factor", Role::kRopeShort),
                                  std::pair("rope_scaling.long_factor", Role::kRopeLong)}) {
    const StoredTensor* table = survey.find({role});
    if (table == nullptr || geometry.rope.long_frequencies.empty()) continue;
    put(config, key, values_of(*table));
    put(config, "rope_scaling.rope_type", "longrope");
  }
  return config;
}

}  // namespace

void write_text_files(const Survey& survey, DraftFolder& folder) {
  const bool is_gguf = survey.container == Container::kGguf;
  if (!is_gguf && survey.has_config_file &&
      survey.config.find("text_config.model_type") == nullptr) {
    copy(survey, "config.json", folder);
  } else {
    write_json(folder, "config.json", config_json_of(survey));
  }

  const Json tokenizer = tokenizer_of(survey.gguf);
  // Files beside a GGUF file may be another model's, so its own tokenizer is the safer one.
  if (!is_gguf || survey.has_config_file ||
      (tokenizer.is_null() && !survey.has_file("config.json"))) {
    for (const char* name : kCopiedFiles) {
      if (survey.has_file(name)) copy(survey, name, folder);
    }
  }
  if (!folder.has("tokenizer.json")) write_json(folder, "tokenizer.json", tokenizer);
  if (!folder.has("tokenizer_config.json"))
    write_json(folder, "tokenizer_config.json", tokenizer_config_of(survey.gguf));
}

}  // namespace npuforge::llm
