#include <nlohmann/json.hpp>

#include "api/run/targets.h"
#include "base/error.h"
#include "base/thread_pool.h"
#include "llm/chat_template/chat_template.h"
#include "llm/generation/generation.h"
#include "llm/npu/rockchip_engine.h"
#include "llm/pack/pack.h"
#include "llm/tokenizer/text_file.h"
#include "npuforge/llm.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge {
namespace {

/// Null for the processor.
std::unique_ptr<runtime::Device> open_npu(const llm::Pack& pack,
                                          const LanguageModelOptions& options,
                                          kernels::Workspace& workspace) {
  if (options.target == rockchip::kTarget) {
    if (options.precise)
      base::reject("the NPU computes in FP16; leave out either --precise or --target");
    llm::expect_room_on_rockchip(pack);
  } else if (options.target != "cpu") {
    base::reject("a pack runs on the targets cpu and {}, not on '{}'", rockchip::kTarget,
                 options.target);
  }
  return api::open_device(options.target, options.device, workspace);
}

}  // namespace

struct LanguageModel::Parts {
  Parts(const llm::Pack& pack, const LanguageModelOptions& options)
      : folder(pack.folder()),
        target(options.target),
        workspace(base::thread_count(options.threads)),
        npu(open_npu(pack, options, workspace)),
        npu_engine(npu ? llm::make_rockchip_engine(*npu, workspace.pool()) : nullptr),
        model(pack, {.context = options.context,
                     .precise = options.precise,
                     .matrix_engine = npu_engine.get(),
                     .pool = &workspace.pool()}) {
    if (!options.read_tokenizer) {
      why_no_tokenizer = "the model was opened without its tokenizer";
    } else if (!llm::file_exists(folder + "/tokenizer.json")) {
      why_no_tokenizer = "there is no tokenizer.json; copy the original model's, or give token ids";
    } else {
      tokenizer = llm::Tokenizer::load(folder);
      load_chat_template();
    }
  }

  /// A template that we cannot read must not keep the model from continuing plain text.
  void load_chat_template() {
    try {
      chat_template = llm::ChatTemplate::load(folder);
    } catch (const Error& error) {
      template_error = error;
    }
  }

  const llm::Tokenizer& need_tokenizer() const {
    if (!tokenizer) base::reject("{}: {}", folder, why_no_tokenizer);
    return *tokenizer;
  }

  const llm::ChatTemplate& need_chat_template() const {
    if (template_error) throw *template_error;
    if (!chat_template)
      base::reject("{}: there is no chat template, so the model can only continue a text", folder);
    return *chat_template;
  }

  std::string folder;
  std::string target;
  kernels::Workspace workspace;
  std::unique_ptr<runtime::Device> npu;
  std::unique_ptr<llm::MatrixEngine> npu_engine;
  llm::Model model;
  std::optional<llm::Tokenizer> tokenizer;
  std::string_view why_no_tokenizer;
  std::optional<llm::ChatTemplate> chat_template;
  std::optional<Error> template_error;
};

LanguageModel::LanguageModel(const std::string& folder, const LanguageModelOptions& options)
    : parts_(std::make_unique<Parts>(llm::Pack(folder), options)) {}
LanguageModel::LanguageModel(LanguageModel&&) noexcept = default;
LanguageModel& LanguageModel::operator=(LanguageModel&&) noexcept = default;
LanguageModel::~LanguageModel() = default;

size_t LanguageModel::vocabulary() const { return parts_->model.vocabulary(); }
size_t LanguageModel::context() const { return parts_->model.context(); }
int LanguageModel::threads() const { return parts_->model.threads(); }
std::string_view LanguageModel::kernel_set() const { return parts_->model.kernel_set(); }
std::string_view LanguageModel::target() const { return parts_->target; }
bool LanguageModel::has_tokenizer() const { return parts_->tokenizer.has_value(); }

std::string_view LanguageModel::device() const {
  if (!parts_->npu) return "cpu";
  return parts_->npu->is_simulator() ? "sim" : "board";
}

bool LanguageModel::has_chat_template() const {
  return parts_->chat_template || parts_->template_error;
}

std::vector<int32_t> LanguageModel::encode(std::string_view text) const {
  return parts_->need_tokenizer().encode(text);
}

std::vector<int32_t> LanguageModel::encode_chat(std::span<const ChatMessage> messages) const {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const ChatMessage& message : messages)
    list.push_back({{"role", message.role}, {"content", message.content}});
  JsonChat chat;
  try {
    chat.messages = list.dump();
  } catch (const nlohmann::json::type_error&) {
    base::reject("a message is not UTF-8");
  }
  return encode_chat(chat);
}

std::vector<int32_t> LanguageModel::encode_chat(const JsonChat& chat) const {
  const llm::Tokenizer& tokenizer = parts_->need_tokenizer();
  return parts_->need_chat_template()
      .render({.messages = chat.messages, .tools = chat.tools, .variables = chat.variables})
      .encode(tokenizer);
}

std::string LanguageModel::decode(std::span<const int32_t> tokens) const {
  return parts_->need_tokenizer().decode(tokens);
}

void LanguageModel::validate(std::span<const int32_t> prompt,
                             const GenerateOptions& options) const {
  llm::validate(parts_->model, parts_->tokenizer, prompt, options);
}

Reply LanguageModel::generate(std::span<const int32_t> prompt, const GenerateOptions& options) {
  return llm::generate(parts_->model, parts_->tokenizer, prompt, options);
}

std::vector<float> LanguageModel::logits(std::span<const int32_t> tokens) {
  parts_->model.validate(tokens);
  std::vector<float> rows(tokens.size() * vocabulary());
  forget();
  parts_->model.feed(tokens, rows);
  return rows;
}

void LanguageModel::forget() { parts_->model.rewind(0); }

}  // namespace npuforge
