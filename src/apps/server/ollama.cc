// Ollama's interface: /api/chat, /api/generate, and the routes that describe the model.
#include <chrono>
#include <ctime>
#include <utility>

#include "apps/server/dialect.h"
#include "apps/server/fields.h"
#include "apps/server/tool_calls.h"

namespace npuforge::server {
namespace {

using Clock = std::chrono::steady_clock;

std::string timestamp(std::time_t seconds) {
  std::tm parts{};
  char text[32] = {};
  std::strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &parts));
  return text;
}

int64_t nanoseconds(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

/// A stream is one object on each line. Both routes differ only in where an object has its text.
class OllamaExchange : public Exchange {
 public:
  const char* content_type() const override {
    return streams_ ? "application/x-ndjson" : "application/json";
  }

  std::string piece(std::string_view text) override {
    unsent_ += reader_.push(text);
    return streams_ && !unsent_.empty() ? to_text(take_object(false)) + "\n" : "";
  }

  std::string end(const Reply& reply) override {
    unsent_ += reader_.finish();
    Json last = take_object(true);
    for (const ToolCall& call : reader_.calls()) {
      last["message"]["tool_calls"].push_back(
          {{"function", {{"name", call.name}, {"arguments", call.arguments}}}});
    }
    last["done_reason"] = only_loads ? "load" : finish_reason(reply);
    last["total_duration"] = std::chrono::nanoseconds(Clock::now() - start_).count();
    last["load_duration"] = 0;
    last["prompt_eval_count"] = prompt.size();
    last["prompt_eval_duration"] = nanoseconds(reply.prefill_seconds);
    last["eval_count"] = reply.tokens.size();
    last["eval_duration"] = nanoseconds(reply.decode_seconds);
    return to_text(last) + "\n";
  }

  std::string failure(std::string_view message) const override {
    return ollama_error(message) + "\n";
  }

 protected:
  OllamaExchange(const Offer& offer, const Fields& request, const Json& tools)
      : offer_(offer), streams_(request.flag("stream").value_or(true)), reader_(tools) {
    const Fields given = request.object("options");
    options = read_options(given, offer);
    // A negative number asks for no limit.
    if (const int64_t limit = given.integer("num_predict").value_or(-1); limit >= 0)
      options.new_tokens = limit;
    for (const char* key : {"format", "images", "suffix", "template", "context", "logprobs"})
      request.forbid(key);
  }

  void set_chat(const Fields& request, const Json& messages, const Json& tools) {
    JsonChat chat{.messages = to_text(messages), .tools = tools.empty() ? "" : to_text(tools)};
    if (const Json* think = request.find("think"))
      chat.variables = to_text({{"enable_thinking", *think != false}});
    prompt = offer_.model.encode_chat(chat);
  }

 private:
  virtual void put_text(Json& object, const std::string& text) const = 0;

  Json take_object(bool done) {
    Json object = {{"model", offer_.name}, {"created_at", timestamp(std::time(nullptr))}};
    put_text(object, std::exchange(unsent_, {}));
    object["done"] = done;
    return object;
  }

  const Offer& offer_;
  bool streams_;
  ToolCallReader reader_;
  std::string unsent_;
  Clock::time_point start_ = Clock::now();
};

class Chat final : public OllamaExchange {
 public:
  Chat(const Offer& offer, const Fields& request)
      : OllamaExchange(offer, request, request.array("tools")) {
    const Json messages = read_messages(request);
    only_loads = messages.empty();
    if (!only_loads) set_chat(request, messages, request.array("tools"));
  }

 private:
  void put_text(Json& object, const std::string& text) const override {
    object["message"] = {{"role", "assistant"}, {"content", text}};
  }
};

class Generate final : public OllamaExchange {
 public:
  Generate(const Offer& offer, const Fields& request)
      : OllamaExchange(offer, request, Json::array()) {
    const std::string text = request.text("prompt").value_or("");
    only_loads = text.empty();
    if (only_loads) return;
    if (request.flag("raw").value_or(false) || !offer.model.has_chat_template()) {
      request.forbid("system");
      prompt = offer.model.encode(text);
      return;
    }
    Json messages = Json::array();
    if (const std::string system = request.text("system").value_or(""); !system.empty())
      messages.push_back({{"role", "system"}, {"content", system}});
    messages.push_back({{"role", "user"}, {"content", text}});
    set_chat(request, messages, Json::array());
  }

 private:
  void put_text(Json& object, const std::string& text) const override { object["response"] = text; }
};

Json details(const Offer& offer) {
  return {{"format", "q4nx"}, {"family", offer.family}, {"families", Json::array({offer.family})}};
}

std::string tags(const Offer& offer) {
  const Json model = {{"name", offer.name},
                      {"model", offer.name},
                      {"modified_at", timestamp(offer.modified)},
                      {"size", offer.bytes},
                      {"details", details(offer)}};
  return to_text({{"models", Json::array({model})}});
}

std::string show(const Offer& offer) {
  return to_text({{"modified_at", timestamp(offer.modified)},
                  {"details", details(offer)},
                  {"model_info",
                   {{"general.architecture", offer.family},
                    {offer.family + ".context_length", offer.model.context()}}},
                  {"capabilities", Json::array({"completion"})}});
}

std::string version(const Offer&) { return to_text({{"version", NPUFORGE_VERSION}}); }

}  // namespace

std::vector<Route> ollama_routes() {
  return {{"POST", "/api/chat", nullptr, begin_exchange<Chat>},
          {"POST", "/api/generate", nullptr, begin_exchange<Generate>},
          {"POST", "/api/show", show},
          {"GET", "/api/tags", tags},
          {"GET", "/api/ps", tags},
          {"GET", "/api/version", version},
          {"GET", "/", version}};
}

std::string ollama_error(std::string_view message) { return to_text({{"error", message}}); }

}  // namespace npuforge::server
