#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/server/fields.h"

namespace npuforge::server {

struct ToolCall {
  std::string name;
  Json arguments;
};

/// Divides a reply into what it says and the tools that it calls. It knows two spellings: JSON
/// between <tool_call> and </tool_call> (Qwen), and a reply that is one JSON object (Llama 3).
/// Whatever is not a well-formed call of an offered tool stays text.
class ToolCallReader {
 public:
  /// `tools` is the request's array. If it is empty, all text passes at once.
  explicit ToolCallReader(const Json& tools);

  /// The text that is now known not to be part of a call.
  std::string push(std::string_view piece);
  /// The rest of the text, once the reply has ended; `calls` is then complete.
  std::string finish();

  const std::vector<ToolCall>& calls() const { return calls_; }

 private:
  bool read_call(std::string_view text);

  std::vector<std::string> names_;
  std::string held_;
  bool at_start_ = true;
  std::vector<ToolCall> calls_;
};

}  // namespace npuforge::server
