#include "llm/pack/config.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/download.h"
#include "base/error.h"
#include "formats/json/json.h"

namespace npuforge::llm {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMaxBytes = size_t{64} << 20;
/// Nothing that is asked for lies in an object with a longer name.
constexpr size_t kMaxPrefix = 64;

Config::Value list_of(const Json& array) {
  std::vector<double> numbers;
  std::vector<std::string> texts;
  for (const Json& element : array) {
    if (element.is_number()) numbers.push_back(element.get<double>());
    texts.push_back(element.is_string() ? element.get<std::string>() : "");
  }
  if (!numbers.empty() && numbers.size() == array.size()) return numbers;
  return texts;
}

void flatten(const Json& object, const std::string& prefix, const std::string& source,
             Config& config) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    const std::string key = prefix + member.key();
    if (member->is_object() && key.size() <= kMaxPrefix)
      flatten(*member, key + ".", source, config);
    if (member->is_array()) config.set(key, list_of(*member), source);
    if (member->is_number()) config.set(key, member->get<double>(), source);
    if (member->is_boolean()) config.set(key, member->get<bool>(), source);
    if (member->is_string()) config.set(key, member->get<std::string>(), source);
  }
}

}  // namespace

Config Config::read(const std::string& path) {
  const base::SharedBytes file = base::map_text_download(path);
  if (file.size() > kMaxBytes)
    base::reject("{}: it has {} bytes, and the limit is {}", path, file.size(), kMaxBytes);
  const Json root = base::within(path, [&] {
    return json::parse_object(base::without_python_numbers(base::text_of(file.view())));
  });
  Config config;
  const std::string source = std::filesystem::path(path).filename();
  flatten(root, "", source, config);
  const auto nested = root.find("text_config");
  if (nested != root.end() && nested->is_object()) flatten(*nested, "", source, config);
  return config;
}

void Config::set(const std::string& key, Value value, const std::string& source) {
  settings_.insert_or_assign(key, Setting{std::move(value), source});
}

void Config::complete_from(const Config& other) {
  settings_.insert(other.settings_.begin(), other.settings_.end());
}

const Config::Setting* Config::find(std::string_view key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? nullptr : &found->second;
}

template <typename T>
std::optional<T> Config::get(std::string_view key, std::string_view kind) const {
  const Setting* setting = find(key);
  if (setting == nullptr) return std::nullopt;
  const T* value = std::get_if<T>(&setting->value);
  if (value == nullptr) base::reject("{}: {} must be {}", setting->source, key, kind);
  return *value;
}

std::optional<double> Config::number(std::string_view key) const {
  return get<double>(key, "a number");
}

std::optional<int64_t> Config::count(std::string_view key, int64_t limit) const {
  const std::optional<double> value = number(key);
  if (!value) return std::nullopt;
  if (!(*value >= 0 && *value <= static_cast<double>(limit)) || *value != std::floor(*value)) {
    base::reject("{}: {} is {}, and must be a whole number from 0 to {}", find(key)->source, key,
                 *value, limit);
  }
  return static_cast<int64_t>(*value);
}

std::optional<bool> Config::flag(std::string_view key) const {
  return get<bool>(key, "true or false");
}

std::string Config::text(std::string_view key) const {
  return get<std::string>(key, "a string").value_or("");
}

std::vector<double> Config::numbers(std::string_view key) const {
  return get<std::vector<double>>(key, "a list of numbers").value_or(std::vector<double>());
}

std::vector<std::string> Config::texts(std::string_view key) const {
  return get<std::vector<std::string>>(key, "a list of strings")
      .value_or(std::vector<std::string>());
}

}  // namespace npuforge::llm
