// What an HTTP interface, such as OpenAI's, gives the server: its routes and its wording.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/llm.h"

namespace npuforge::server {

/// The model, as the routes see it.
struct Offer {
  const LanguageModel& model;
  std::string name;
  std::string family;
  uint64_t bytes = 0;
  int64_t modified = 0;  ///< seconds since 1970
  int64_t seed = 0;      ///< for a request that has none
};

/// One request for text, and the wording of its answer. The body of the response is the result of
/// `piece` for each piece of text, and then that of `end` or `failure`.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const char* content_type() const = 0;
  virtual std::string piece(std::string_view text) = 0;
  virtual std::string end(const Reply& reply) = 0;
  virtual std::string failure(std::string_view message) const = 0;

  std::vector<int32_t> prompt;
  GenerateOptions options;
  /// Nothing is to be generated, and `end` gets an empty reply.
  bool only_loads = false;
};

/// Both interfaces use the same two words.
inline const char* finish_reason(const Reply& reply) {
  using enum Reply::Ending;
  return reply.ending == kEndToken || reply.ending == kStopString ? "stop" : "length";
}

/// Has one of the two functions. Both refuse a bad request with an Error.
struct Route {
  const char* method;
  const char* path;  ///< a regular expression
  /// The JSON of an answer that needs no turn at the model.
  std::string (*describe)(const Offer& offer) = nullptr;
  std::unique_ptr<Exchange> (*begin)(const Offer& offer, std::string_view body) = nullptr;
};

std::vector<Route> openai_routes();
std::string openai_error(int status, std::string_view message);

std::vector<Route> ollama_routes();
std::string ollama_error(std::string_view message);

}  // namespace npuforge::server
