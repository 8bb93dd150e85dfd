#include "apps/server/tool_calls.h"

#include <gtest/gtest.h>

namespace npuforge::server {
namespace {

/// The text, and then each call after a bar, for a reply that comes in pieces of `step` bytes.
std::string read(std::string_view reply, size_t step) {
  ToolCallReader reader(Json::parse(R"([{"function": {"name": "weather"}}])"));
  std::string result;
  for (size_t at = 0; at < reply.size(); at += step) result += reader.push(reply.substr(at, step));
  result += reader.finish();
  for (const ToolCall& call : reader.calls()) result += "|" + call.name + to_text(call.arguments);
  return result;
}

TEST(ToolCallReader, FindsBothSpellingsHoweverTheReplyIsCut) {
  for (const size_t step : {1, 3, 1000}) {
    EXPECT_EQ(read(R"(1 < 2.<tool_call>
{"name": "weather", "arguments": {"city": "Oslo"}}
</tool_call>
<tool_call>{"name": "weather"}</tool_call>)",
                   step),
              R"(1 < 2.|weather{"city":"Oslo"}|weather{})");
    EXPECT_EQ(read(R"( {"name": "weather", "parameters": {"days": 2}})", step),
              R"(|weather{"days":2})");
  }
}

TEST(ToolCallReader, LeavesAllElseAsText) {
  for (const std::string_view reply :
       {"", " \n", "a <tool", R"({"name": "other"})", R"(Say {"name": "weather"})",
        "<tool_call>{</tool_call> b ", R"(<tool_call>{"name": "weather"})",
        R"({"name": "weather", "arguments": 1})"})
    EXPECT_EQ(read(reply, 2), reply);
}

}  // namespace
}  // namespace npuforge::server
