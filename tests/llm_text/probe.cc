// Lets the Python tests and benchmark call the tokenizer and the chat template: each line of stdin
// is a JSON request, and is answered by one line of JSON.
#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"
#include "llm/chat_template/chat_template.h"
#include "llm/tokenizer/tokenizer.h"

namespace npuforge::llm {
namespace {

using Json = nlohmann::json;

double cpu_seconds_since(std::clock_t start) {
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

class Probe {
 public:
  Json answer(const Json& request) {
    const std::string action = request.at("action");
    if (action == "load_tokenizer") return load_tokenizer(request.at("folder"));
    if (action == "load_template") {
      template_ = ChatTemplate::load(request.at("folder"));
      return template_.has_value();
    }
    if (action == "encode") {
      return tokenizer_.value().encode(request.at("text").get<std::string>(),
                                       {.add_special_tokens = request.value("add_special", true)});
    }
    if (action == "encode_file") return encode_file(request.at("path"));
    if (action == "decode")
      return decode(request.at("tokens"), request.value("skip_special", true));
    return render(request);
  }

 private:
  Json load_tokenizer(const std::string& folder) {
    tokenizer_.reset();
    const std::clock_t start = std::clock();
    tokenizer_ = Tokenizer::load(folder);
    const auto ends = tokenizer_->end_tokens();
    return {{"seconds", cpu_seconds_since(start)},
            {"size", tokenizer_->size()},
            {"end_tokens", std::vector(ends.begin(), ends.end())}};
  }

  Json encode_file(const std::string& path) const {
    const base::SharedBytes file = base::map_file(path);
    const std::clock_t start = std::clock();
    const size_t count = tokenizer_.value().encode(base::text_of(file.view())).size();
    return {{"seconds", cpu_seconds_since(start)}, {"count", count}};
  }

  /// Piece by piece, so that writing the answer fails if any piece is not UTF-8.
  Json decode(const std::vector<int32_t>& tokens, bool skip_special) const {
    StreamDecoder decoder(tokenizer_.value(), skip_special);
    Json pieces;
    for (const int32_t token : tokens) pieces.push_back(decoder.push(token));
    pieces.push_back(decoder.finish());
    return pieces;
  }

  Json render(const Json& request) const {
    const Prompt prompt = template_.value().render(
        {request.at("messages"), request.value("tools", ""), request.value("variables", ""),
         request.value("add_generation_prompt", true)});
    Json result = {{"text", prompt.text}, {"quoted", Json::array()}};
    for (const auto& [begin, end] : prompt.quoted) {
      result["quoted"].push_back(prompt.text.substr(begin, end - begin));
    }
    if (tokenizer_) {
      result["tokens"] = prompt.encode(*tokenizer_);
      result["trusting_tokens"] = prompt.encode(*tokenizer_, true);
    }
    return result;
  }

  std::optional<Tokenizer> tokenizer_;
  std::optional<ChatTemplate> template_;
};

}  // namespace
}  // namespace npuforge::llm

int main() {
  npuforge::llm::Probe probe;
  for (std::string line; std::getline(std::cin, line);) {
    nlohmann::json reply;
    try {
      reply["result"] = probe.answer(nlohmann::json::parse(line));
    } catch (const npuforge::Error& error) {
      reply["error"] = error.what();
    }
    std::cout << reply << std::endl;
  }
}
