// A model's settings, under the keys of Hugging Face's config.json.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace npuforge::llm {

/// Nested objects are flattened to keys such as "rope_scaling.factor". A key of "text_config" also
/// stands for, and overrides, the key of the same name outside. Null counts as absent. A value of
/// the wrong kind is an Error that names its key, once it is asked for.
class Config {
 public:
  using Value =
      std::variant<double, bool, std::string, std::vector<double>, std::vector<std::string>>;

  struct Setting {
    Value value;
    std::string source;  ///< such as "config.json"
  };

  /// Reads any JSON file that holds an object. Errors name the path.
  static Config read(const std::string& path);

  void set(const std::string& key, Value value, const std::string& source);
  /// Takes over those settings of `other` that this one lacks.
  void complete_from(const Config& other);

  const std::map<std::string, Setting, std::less<>>& settings() const { return settings_; }
  const Setting* find(std::string_view key) const;

  std::optional<double> number(std::string_view key) const;
  /// A whole number from 0 to `limit`.
  std::optional<int64_t> count(std::string_view key, int64_t limit = int64_t{1} << 26) const;
  std::optional<bool> flag(std::string_view key) const;
  /// These three are empty if the key is absent.
  std::string text(std::string_view key) const;
  std::vector<double> numbers(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;

 private:
  template <typename T>
  std::optional<T> get(std::string_view key, std::string_view kind) const;

  std::map<std::string, Setting, std::less<>> settings_;
};

}  // namespace npuforge::llm
