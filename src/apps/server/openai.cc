// OpenAI's interface: /v1/chat/completions, /v1/completions and /v1/models.
#include <ctime>
#include <random>
#include <utility>

#include "apps/server/dialect.h"
#include "apps/server/fields.h"
#include "apps/server/tool_calls.h"
#include "base/error.h"

namespace npuforge::server {
namespace {

/// OpenAI's default for /v1/completions.
constexpr size_t kCompletionTokens = 16;

std::string unique_id(std::string_view prefix) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}", prefix, random(), random(), random());
}

std::string event(std::string_view data) { return fmt::format("data: {}\n\n", data); }

/// What both routes share: the options, and the envelope around the one choice.
class OpenAiExchange : public Exchange {
 public:
  const char* content_type() const override {
    return streams_ ? "text/event-stream" : "application/json";
  }

  std::string failure(std::string_view message) const override {
    const std::string error = openai_error(500, message);
    return streams_ ? event(error) : error;
  }

 protected:
  OpenAiExchange(const Offer& offer, const Fields& request, std::string_view id_prefix,
                 const char* whole_object, const char* chunk_object)
      : streams_(request.flag("stream").value_or(false)),
        streams_usage_(request.object("stream_options").flag("include_usage").value_or(false)),
        envelope_({{"id", unique_id(id_prefix)},
                   {"object", streams_ ? chunk_object : whole_object},
                   {"created", std::time(nullptr)},
                   {"model", offer.name}}) {
    options = read_options(request, offer);
    for (const char* key : {"max_tokens", "max_completion_tokens"}) {
      if (const std::optional<int64_t> limit = request.integer(key, 0)) options.new_tokens = *limit;
    }
    for (const char* key : {"n", "best_of"}) request.integer(key, 1, 1);
    for (const char* key : {"logprobs", "echo", "suffix", "functions"}) request.forbid(key);
    if (request.object("response_format").text("type").value_or("text") != "text")
      request.refuse("response_format", "must be text: replies cannot be held to a grammar");
  }

  bool streams() const { return streams_; }

  /// An event of a stream, whose choice has `value` under `key`.
  std::string chunk(const char* key, const Json& value) const {
    return event(to_text(wrap(key, value, nullptr)));
  }

  /// The whole answer, or the last events of a stream.
  std::string conclude(const char* key, const Json& value, const char* reason,
                       const Reply& reply) const {
    const Json usage = {{"prompt_tokens", prompt.size()},
                        {"completion_tokens", reply.tokens.size()},
                        {"total_tokens", prompt.size() + reply.tokens.size()},
                        {"prompt_tokens_details", {{"cached_tokens", reply.reused_tokens}}}};
    Json answer = wrap(key, value, reason);
    if (!streams_) {
      answer["usage"] = usage;
      return to_text(answer);
    }
    std::string events = event(to_text(answer));
    if (streams_usage_) {
      answer["choices"].clear();
      answer["usage"] = usage;
      events += event(to_text(answer));
    }
    return events + event("[DONE]");
  }

 private:
  Json wrap(const char* key, const Json& value, const Json& reason) const {
    Json answer = envelope_;
    answer["choices"].push_back(
        {{"index", 0}, {key, value}, {"logprobs", nullptr}, {"finish_reason", reason}});
    return answer;
  }

  bool streams_;
  bool streams_usage_;
  Json envelope_;
};

class TextCompletion final : public OpenAiExchange {
 public:
  TextCompletion(const Offer& offer, const Fields& request)
      : OpenAiExchange(offer, request, "cmpl-", "text_completion", "text_completion") {
    options.new_tokens = options.new_tokens.value_or(kCompletionTokens);
    const Json* given = request.find("prompt");
    if (!given) request.refuse("prompt", "is missing");
    if (given->is_array() && given->size() == 1 && !given->front().is_number())
      given = &given->front();
    if (given->is_string()) {
      prompt = offer.model.encode(given->get<std::string>());
      return;
    }
    for (const Json& token : *given) {
      if (!given->is_array() || !token.is_number_unsigned() || token.get<uint64_t>() > INT32_MAX)
        request.refuse("prompt", "must be one string, or one array of token ids");
      prompt.push_back(token.get<int32_t>());
    }
  }

  std::string piece(std::string_view text) override { return streams() ? chunk("text", text) : ""; }

  std::string end(const Reply& reply) override {
    return conclude("text", streams() ? "" : reply.text, finish_reason(reply), reply);
  }
};

Json offered_tools(const Fields& request) {
  const Json* choice = request.find("tool_choice");
  if (!choice || *choice == "auto") return request.array("tools");
  if (*choice != "none") request.refuse("tool_choice", "must be auto or none");
  return Json::array();
}

class ChatCompletion final : public OpenAiExchange {
 public:
  ChatCompletion(const Offer& offer, const Fields& request)
      : OpenAiExchange(offer, request, "chatcmpl-", "chat.completion", "chat.completion.chunk"),
        reader_(offered_tools(request)) {
    const Json messages = read_messages(request);
    if (messages.empty()) request.refuse("messages", "must hold at least one message");
    JsonChat chat{.messages = to_text(messages)};
    if (const Json tools = offered_tools(request); !tools.empty()) chat.tools = to_text(tools);
    if (const Json* given = request.find("chat_template_kwargs")) chat.variables = to_text(*given);
    prompt = offer.model.encode_chat(chat);
  }

  std::string piece(std::string_view text) override {
    unsent_ += reader_.push(text);
    return streams() && !unsent_.empty() ? chunk("delta", take_message()) : "";
  }

  std::string end(const Reply& reply) override {
    unsent_ += reader_.finish();
    Json message = take_message();
    for (const ToolCall& call : reader_.calls()) {
      Json entry = {{"id", unique_id("call_")},
                    {"type", "function"},
                    {"function", {{"name", call.name}, {"arguments", to_text(call.arguments)}}}};
      if (streams()) entry["index"] = message["tool_calls"].size();
      message["tool_calls"].push_back(entry);
    }
    const bool calls = !reader_.calls().empty();
    if (calls && message["content"] == "") message["content"] = nullptr;
    const char* reason = calls ? "tool_calls" : finish_reason(reply);
    if (!streams()) return conclude("message", message, reason, reply);
    // Clients expect the event with the reason to say nothing more.
    const bool says_more = calls || message != Json{{"content", ""}};
    return (says_more ? chunk("delta", message) : "") +
           conclude("delta", Json::object(), reason, reply);
  }

 private:
  Json take_message() {
    Json message;
    if (!std::exchange(has_named_role_, true)) message["role"] = "assistant";
    message["content"] = std::exchange(unsent_, {});
    return message;
  }

  ToolCallReader reader_;
  std::string unsent_;
  bool has_named_role_ = false;
};

Json model_entry(const Offer& offer) {
  return {{"id", offer.name},
          {"object", "model"},
          {"created", offer.modified},
          {"owned_by", "npuforge"},
          {"max_model_len", offer.model.context()}};
}

std::string one_model(const Offer& offer) { return to_text(model_entry(offer)); }

std::string all_models(const Offer& offer) {
  return to_text({{"object", "list"}, {"data", Json::array({model_entry(offer)})}});
}

}  // namespace

std::vector<Route> openai_routes() {
  return {{"POST", "/v1/chat/completions", nullptr, begin_exchange<ChatCompletion>},
          {"POST", "/v1/completions", nullptr, begin_exchange<TextCompletion>},
          {"GET", "/v1/models", all_models},
          {"GET", "/v1/models/.{1,256}", one_model}};
}

std::string openai_error(int status, std::string_view message) {
  const char* type = status >= 500 ? "server_error" : "invalid_request_error";
  return to_text(
      {{"error", {{"message", message}, {"type", type}, {"param", nullptr}, {"code", nullptr}}}});
}

}  // namespace npuforge::server
