// Reading the JSON of a request. Every refusal names the field.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "apps/server/dialect.h"

namespace npuforge::server {

/// Templates print objects in the order of their keys.
using Json = nlohmann::ordered_json;

/// Refuses anything but an object, and one that is too deep or too wide to handle quickly.
Json parse_object(std::string_view text);

/// One line. Bytes that are not UTF-8, which a refusal may quote, become U+FFFD.
std::string to_text(const Json& json);

/// The members of an object, which must outlive this. A member that is null counts as absent.
class Fields {
 public:
  /// `place` is the object's own name in messages.
  explicit Fields(const Json& object, const std::string& place = "");

  const Json* find(const char* key) const;
  std::optional<std::string> text(const char* key) const;
  std::optional<double> number(const char* key) const;
  std::optional<int64_t> integer(const char* key, int64_t least = INT64_MIN,
                                 int64_t most = INT64_MAX) const;
  std::optional<bool> flag(const char* key) const;
  /// Empty if absent.
  const Json& array(const char* key) const;
  Fields object(const char* key) const;

  /// Refuses a member that asks for something: one that is not false, zero or empty.
  void forbid(const char* key) const;
  [[noreturn]] void refuse(const char* key, std::string_view complaint) const;

 private:
  const Json* find(const char* key, bool (Json::*has_type)() const, const char* type) const;

  const Json& object_;
  std::string prefix_;
};

/// The `begin` of a Route whose Exchange is a `Kind`.
template <typename Kind>
std::unique_ptr<Exchange> begin_exchange(const Offer& offer, std::string_view body) {
  return std::make_unique<Kind>(offer, Fields(parse_object(body)));
}

/// Sampling and stop strings, under the names of either interface.
GenerateOptions read_options(const Fields& fields, const Offer& offer);

/// `messages`, in the form that chat templates are written for.
Json read_messages(const Fields& request);

}  // namespace npuforge::server
