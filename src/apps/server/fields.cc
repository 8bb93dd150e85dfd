#include "apps/server/fields.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "formats/json/json.h"

namespace npuforge::server {
namespace {

constexpr size_t kMostKeys = 1024;

std::vector<std::string> read_stops(const Fields& fields) {
  const Json* given = fields.find("stop");
  if (!given) return {};
  std::vector<std::string> stops;
  for (const Json& stop : given->is_array() ? *given : Json::array({*given})) {
    if (!stop.is_string()) fields.refuse("stop", "must be a string or an array of strings");
    if (stop != "") stops.push_back(stop.get<std::string>());
  }
  return stops;
}

std::map<int32_t, float> read_biases(const Fields& fields) {
  std::map<int32_t, float> biases;
  const Fields values = fields.object("logit_bias");
  const Json* given = fields.find("logit_bias");
  if (!given) return biases;
  for (auto entry = given->begin(); entry != given->end(); ++entry) {
    const std::string& key = entry.key();
    int32_t token = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (error != std::errc() || end != key.data() + key.size())
      fields.refuse("logit_bias", "must have token ids as its keys");
    biases[token] = static_cast<float>(values.number(key.c_str()).value_or(0));
  }
  return biases;
}

std::string read_content(const Fields& message, const std::string& place) {
  const Json* content = message.find("content");
  if (!content || !content->is_array()) return message.text("content").value_or("");
  std::string text;
  for (size_t i = 0; i < content->size(); ++i) {
    const Fields part((*content)[i], fmt::format("{}.content[{}]", place, i));
    if (part.text("type") != "text") part.refuse("type", "must be text: the model reads no other");
    text += (i == 0 ? "" : "\n") + part.text("text").value_or("");
  }
  return text;
}

/// OpenAI sends a call's arguments as JSON text, and templates expect the object.
void parse_arguments(Json& call, const std::string& place) {
  if (const Json* given = Fields(call, place).object("function").find("arguments");
      given && given->is_string()) {
    const std::string text = given->get<std::string>();
    call["function"]["arguments"] = base::within(
        place + ".function.arguments", [&] { return parse_object(text.empty() ? "{}" : text); });
  }
}

Json read_message(Json message, const std::string& place) {
  const Fields fields(message, place);
  const std::optional<std::string> role = fields.text("role");
  if (!role) fields.refuse("role", "is missing");
  fields.forbid("images");
  message["content"] = read_content(fields, place);
  if (role == "developer") message["role"] = "system";
  // Templates ask whether the key is there, and clients send it as null or empty.
  if (fields.array("tool_calls").empty()) {
    message.erase("tool_calls");
  } else {
    for (Json& call : message["tool_calls"]) parse_arguments(call, place + ".tool_calls[]");
  }
  return message;
}

}  // namespace

Json parse_object(std::string_view text) { return json::parse_object(text, kMostKeys); }

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Fields::Fields(const Json& object, const std::string& place)
    : object_(object), prefix_(place.empty() ? "" : place + ".") {
  if (!object.is_object()) base::reject("'{}' must be an object", place);
}

const Json* Fields::find(const char* key) const {
  const auto member = object_.find(key);
  return member == object_.end() || member->is_null() ? nullptr : &*member;
}

const Json* Fields::find(const char* key, bool (Json::*has_type)() const, const char* type) const {
  const Json* member = find(key);
  if (member && !(member->*has_type)()) refuse(key, fmt::format("must be {}", type));
  return member;
}

std::optional<std::string> Fields::text(const char* key) const {
  const Json* member = find(key, &Json::is_string, "a string");
  return member ? std::optional(member->get<std::string>()) : std::nullopt;
}

std::optional<double> Fields::number(const char* key) const {
  const Json* member = find(key, &Json::is_number, "a number");
  return member ? std::optional(member->get<double>()) : std::nullopt;
}

std::optional<int64_t> Fields::integer(const char* key, int64_t least, int64_t most) const {
  const std::optional<double> real = number(key);
  if (!real) return std::nullopt;
  const Json& member = *find(key);
  const bool fits = member.is_number_unsigned() ? member.get<uint64_t>() <= INT64_MAX
                    : member.is_number_float()
                        ? *real == std::trunc(*real) && std::abs(*real) < 0x1p63
                        : true;
  if (!fits) refuse(key, "must be an integer of at most 63 bits");
  const auto value = member.get<int64_t>();
  if (value < least) refuse(key, fmt::format("must be at least {}", least));
  if (value > most) refuse(key, fmt::format("must be at most {}", most));
  return value;
}

std::optional<bool> Fields::flag(const char* key) const {
  const Json* member = find(key, &Json::is_boolean, "true or false");
  return member ? std::optional(member->get<bool>()) : std::nullopt;
}

const Json& Fields::array(const char* key) const {
  static const Json none = Json::array();
  const Json* member = find(key, &Json::is_array, "an array");
  return member ? *member : none;
}

Fields Fields::object(const char* key) const {
  static const Json none = Json::object();
  const Json* member = find(key);
  return Fields(member ? *member : none, prefix_ + key);
}

void Fields::forbid(const char* key) const {
  const Json* member = find(key);
  if (member && !member->empty() && *member != false && *member != 0 && *member != "")
    refuse(key, "is not supported; leave it out");
}

void Fields::refuse(const char* key, std::string_view complaint) const {
  base::reject("'{}{}' {}", prefix_, key, complaint);
}

GenerateOptions read_options(const Fields& fields, const Offer& offer) {
  GenerateOptions options;
  Sampling& sampling = options.sampling;
  const auto read = [&](const char* key, double& value) {
    value = fields.number(key).value_or(value);
  };
  read("repeat_penalty", sampling.repetition_penalty);
  read("repetition_penalty", sampling.repetition_penalty);
  read("frequency_penalty", sampling.frequency_penalty);
  read("presence_penalty", sampling.presence_penalty);
  read("temperature", sampling.temperature);
  read("top_p", sampling.top_p);
  read("min_p", sampling.min_p);
  // Other servers take -1 for "all".
  sampling.top_k = std::max<int>(0, fields.integer("top_k", -1, INT32_MAX).value_or(0));
  sampling.seed = fields.integer("seed").value_or(offer.seed);
  sampling.logit_bias = read_biases(fields);
  options.stop = read_stops(fields);
  options.ignore_end = fields.flag("ignore_eos").value_or(false);
  return options;
}

Json read_messages(const Fields& request) {
  Json messages = Json::array();
  for (const Json& message : request.array("messages"))
    messages.push_back(read_message(message, fmt::format("messages[{}]", messages.size())));
  return messages;
}

}  // namespace npuforge::server
