#include "llm/chat_template/chat_template.h"

#include <algorithm>

#include "base/download.h"
#include "base/error.h"
#include "llm/chat_template/interpreter.h"
#include "llm/chat_template/json_reader.h"
#include "llm/chat_template/parser.h"
#include "llm/tokenizer/text_file.h"

namespace npuforge::llm {
namespace {

using jinja::Kind;
using jinja::List;
using jinja::Value;

/// Some templates spell a special token from the role, as in '<|' + role + '|>', so these words
/// count as the template's own. Any other role is quoted like the rest of a message.
constexpr std::string_view kKnownRoles[] = {"system",   "developer", "user",  "assistant",  "tool",
                                            "function", "ipython",   "model", "observation"};

struct Source {
  std::string place;  // for messages
  jinja::Node root;
};

Source parse_source(const std::string& place, std::string_view text) {
  return {place, base::within(place, [&] { return jinja::parse(text); })};
}

/// The template called `name`: the file at `path`, or else its entry of the configuration.
std::optional<Source> find_source(std::string_view name, const std::string& path,
                                  const Value& config, const std::string& config_path) {
  if (file_exists(path))
    return parse_source(path, base::text_of(base::map_text_download(path).view()));
  const Value* entry = config.find("chat_template");
  if (entry == nullptr || entry->is_absent()) return std::nullopt;

  const std::string place = config_path + ": chat_template";
  const Value* text = entry->find(name);
  if (entry->is_list()) {
    for (const Value& named : entry->items()) {
      const Value* label = named.find("name");
      if (label != nullptr && equal(*label, Value::string(name))) text = named.find("template");
    }
  } else if (!entry->is(Kind::kDict) && name == "default") {
    text = entry;
  }
  if (text == nullptr && name != "default") return std::nullopt;
  if (text == nullptr) base::reject("{}: no template is named \"default\"", place);
  if (!text->is_string()) base::reject("{}: expected a string, not {}", place, text->describe());
  return parse_source(text == entry ? place : fmt::format("{} \"{}\"", place, name),
                      text->text().view());
}

/// An empty dict if there is no such file.
Value read_config(const std::string& path) {
  if (!file_exists(path)) return {List(), Kind::kDict};
  const std::string json =
      base::without_python_numbers(base::text_of(base::map_text_download(path).view()));
  Value config = base::within(path, [&] { return jinja::read_json(json, false); });
  if (!config.is(Kind::kDict)) base::reject("{}: this is not a JSON object", path);
  return config;
}

/// Sets `bos_token` and its kin, which are strings or objects with a `content`.
void add_token_names(List& variables, const Value& config) {
  for (const Value& entry : entries_of(config)) {
    const Value& name = entry.items()[0];
    const Value* content = entry.items()[1].find("content");
    const Value& token = content != nullptr ? *content : entry.items()[1];
    if (name.text().view().ends_with("_token") && token.is_string()) {
      set_entry(variables, name, token);
    }
  }
}

Value read_argument(std::string_view name, const std::string& json, Kind kind) {
  Value value = base::within(name, [&] { return jinja::read_json(json, true); });
  if (!value.is(kind)) {
    base::reject("{}: expected a JSON {}", name, kind == Kind::kList ? "array" : "object");
  }
  return value;
}

Value read_messages(const std::string& json) {
  List messages = read_argument("messages", json, Kind::kList).items();
  if (messages.empty()) base::reject("messages: there are none");
  for (Value& message : messages) {
    if (!message.is(Kind::kDict)) base::reject("messages: each must be a JSON object");
    const Value* role = message.find("role");
    if (role == nullptr || !role->is_string()) continue;
    const auto* known = std::find(kKnownRoles, std::end(kKnownRoles), role->text().view());
    if (known == std::end(kKnownRoles)) continue;
    List entries = message.items();
    set_entry(entries, Value::string("role"), Value::string(*known));
    message = {std::move(entries), Kind::kDict};
  }
  return messages;
}

}  // namespace

struct ChatTemplate::Parts {
  Source plain;
  std::optional<Source> with_tools;
  List token_names;
};

std::optional<ChatTemplate> ChatTemplate::load(const std::string& folder) {
  jinja::reset_budget();
  const std::string config_path = folder + "/tokenizer_config.json";
  Value config = read_config(config_path);
  List token_names;
  add_token_names(token_names, read_config(folder + "/special_tokens_map.json"));
  add_token_names(token_names, config);

  // The files replace all of the configuration's templates.
  const std::string plain_path = folder + "/chat_template.jinja";
  if (file_exists(plain_path)) config = {};
  std::optional<Source> plain = find_source("default", plain_path, config, config_path);
  if (!plain) return std::nullopt;
  std::optional<Source> with_tools = find_source(
      "tool_use", folder + "/additional_chat_templates/tool_use.jinja", config, config_path);

  ChatTemplate result;
  result.parts_ = std::make_shared<const Parts>(
      Parts{std::move(*plain), std::move(with_tools), std::move(token_names)});
  return result;
}

Prompt ChatTemplate::render(const Conversation& conversation, size_t most_steps) const {
  jinja::reset_budget(most_steps);
  List variables = parts_->token_names;
  const auto set = [&](std::string_view name, Value value) {
    set_entry(variables, Value::string(name), std::move(value));
  };
  set("documents", Value::none());
  if (!conversation.variables.empty()) {
    for (const Value& entry :
         entries_of(read_argument("variables", conversation.variables, Kind::kDict))) {
      set_entry(variables, entry.items()[0], entry.items()[1]);
    }
  }
  const bool has_tools = !conversation.tools.empty();
  set("messages", read_messages(conversation.messages));
  set("tools", has_tools ? read_argument("tools", conversation.tools, Kind::kList) : Value::none());
  set("add_generation_prompt", Value::boolean(conversation.add_generation_prompt));

  const Source& source = has_tools && parts_->with_tools ? *parts_->with_tools : parts_->plain;
  const jinja::Text text =
      base::within(source.place, [&] { return jinja::run(source.root, variables); });
  return {std::string(text.view()), {text.quoted().begin(), text.quoted().end()}};
}

std::vector<int32_t> Prompt::encode(const Tokenizer& tokenizer, bool trust_messages) const {
  EncodeOptions options{.add_special_tokens = false};
  if (!trust_messages) options.literal = quoted;
  return tokenizer.encode(text, options);
}

}  // namespace npuforge::llm
