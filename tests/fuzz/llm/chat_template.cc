// A template, parsed and rendered; or the body of a request, up to the wording of its answer.
//
// The parts of an input: chat_template.jinja, tokenizer_config.json, messages, tools, variables.
// Or, if the first is the path of a route: that, the body, and what the model would reply.
#include "llm/chat_template/chat_template.h"

#include <fmt/core.h>

#include "apps/server/dialect.h"
#include "fuzz/fuzzing.h"
#include "fuzz/llm/inputs.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::fuzz {
namespace {

/// The product's limit takes seconds to reach under the sanitizers.
constexpr size_t kMostSteps = 50'000;

void render(std::string_view source, std::string_view rest) {
  const Folder folder("model");
  folder.write("chat_template.jinja", source);
  folder.write("tokenizer_config.json", take_part(rest));
  const std::optional<llm::ChatTemplate> chat_template = llm::ChatTemplate::load(folder.path());
  if (!chat_template) return;

  llm::Conversation conversation;
  for (std::string* json : {&conversation.messages, &conversation.tools, &conversation.variables})
    *json = take_part(rest);
  const llm::Prompt prompt = chat_template->render(conversation, kMostSteps);
  expect(accepts([&] { llm::require_utf8(prompt.text); }), "a prompt is UTF-8");
  size_t done = 0;
  for (const auto& [begin, end] : prompt.quoted) {
    expect(done <= begin && begin < end && end <= prompt.text.size(), "quoted ranges ascend");
    done = end;
  }
}

LanguageModel smallest_model() {
  const Folder folder("served");
  folder.write("config.json", R"({"model_type": "llama", "num_attention_heads": 1,
      "rms_norm_eps": 1e-5, "rope_theta": 100})");
  std::string tensors = R"({"token_embd.weight": ["F32", 32, 32], "output.weight": ["I8", 1, 5120],
      "output_norm.weight": ["F32", 32], "blk.0.attn_norm.weight": ["F32", 32],
      "blk.0.ffn_norm.weight": ["F32", 32])";
  for (const char* name :
       {"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"})
    tensors += fmt::format(R"(, "blk.0.{}.weight": ["I8", 1, 5120])", name);
  folder.write("model.q4nx", lay_out(tensors + "}", ""));
  folder.write("tokenizer.json", R"({"decoder": {"type": "Fuse"},
      "model": {"vocab": {"?": 0}, "merges": [], "unk_token": "?"}})");
  folder.write("chat_template.jinja", "{{ messages | tojson }}{{ tools }}{{ enable_thinking }}");
  return LanguageModel(folder.path(), {.threads = 1});
}

void answer(const server::Route& route, std::string_view rest) {
  static const LanguageModel model = smallest_model();
  const server::Offer offer{.model = model};
  const std::unique_ptr<server::Exchange> exchange = route.begin(offer, take_part(rest));
  if (!exchange->only_loads) model.validate(exchange->prompt, exchange->options);
  exchange->piece(rest.substr(0, rest.size() / 2));
  exchange->piece(rest.substr(rest.size() / 2));
  exchange->end({.text = std::string(rest)});
}

}  // namespace

void try_input(const base::SharedBytes& input) {
  std::string_view rest = base::text_of(input.view());
  const std::string_view first = take_part(rest);
  for (const auto routes : {server::openai_routes, server::ollama_routes}) {
    for (const server::Route& route : routes()) {
      if (route.begin != nullptr && first == route.path) return answer(route, rest);
    }
  }
  render(first, rest);
}

}  // namespace npuforge::fuzz
