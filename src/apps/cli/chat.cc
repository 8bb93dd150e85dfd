#include <unistd.h>

#include <csignal>

#include "apps/cli/language.h"
#include "base/download.h"
#include "base/error.h"

namespace npuforge::cli {
namespace {

constexpr size_t kLongestLine = 1 << 20;
constexpr const char* kHelp =
    "/clear starts over, /bye or Ctrl-D leaves, and Ctrl-C ends a reply.\n";

volatile std::sig_atomic_t was_interrupted = 0;

/// While it lives, Ctrl-C ends the reply and not the program.
class InterruptScope {
 public:
  InterruptScope() {
    was_interrupted = 0;
    previous_ = std::signal(SIGINT, [](int) { was_interrupted = 1; });
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { std::signal(SIGINT, previous_); }

 private:
  void (*previous_)(int);
};

/// Nothing at the end of the input.
std::optional<std::string> read_line() {
  std::string line;
  int character = 0;
  while ((character = std::getchar()) != EOF && character != '\n') {
    if (line.size() == kLongestLine) base::reject("a line has more than {} bytes", kLongestLine);
    line += static_cast<char>(character);
  }
  if (character == EOF && line.empty()) return std::nullopt;
  if (line.ends_with('\r')) line.pop_back();
  return std::string(base::without_mark(line));
}

class Chat {
 public:
  explicit Chat(const Arguments& arguments)
      : arguments_(arguments),
        model_(arguments.model, model_options(arguments)),
        options_(generate_options(arguments)),
        messages_(opening_messages(arguments)) {
    options_.is_cancelled = [] { return was_interrupted != 0; };
    // Whatever would refuse every message is said before one is typed.
    std::vector<ChatMessage> trial = messages_;
    trial.push_back({"user", "Hi"});
    model_.validate(model_.encode_chat(trial), options_);
  }

  void run() {
    announce_npu(model_, arguments_);
    prompt_user(kHelp);
    while (true) {
      prompt_user(">>> ");
      const std::optional<std::string> line = read_line();
      if (!line) return prompt_user("\n");
      // Other words after a slash are the model's, as Qwen3's /no_think is.
      const std::string command = line->substr(0, line->find_last_not_of(" \t") + 1);
      if (command == "/bye" || command == "/exit" || command == "/quit") return;
      if (command == "/clear") {
        messages_ = opening_messages(arguments_);
      } else if (command == "/help" || command == "/?") {
        std::fputs(kHelp, stderr);
      } else if (!command.empty()) {
        try_to_answer(*line);
      }
    }
  }

 private:
  void prompt_user(const char* text) const {
    if (is_typed_) std::fputs(text, stderr);
  }

  /// A refused message costs someone who is typing nothing but that message.
  void try_to_answer(const std::string& line) {
    try {
      answer(line);
    } catch (const Error& error) {
      if (!is_typed_ || error.kind() != Error::Kind::kBadInput) throw;
      fmt::print(stderr, "npuforge: {} (/clear starts over)\n", error.what());
    }
  }

  void answer(const std::string& line) {
    std::vector<ChatMessage> messages = messages_;
    messages.push_back({"user", line});
    const std::vector<int32_t> prompt = model_.encode_chat(messages);
    std::optional<InterruptScope> scope;
    if (is_typed_) scope.emplace();
    const Reply reply = model_.generate(prompt, options_);
    fmt::print("{}\n", arguments_.json ? to_json(reply, prompt.size(), model_).dump() : "");
    std::fflush(stdout);
    if (reply.ending == Reply::Ending::kContextFull)
      prompt_user("The context is full; /clear starts over.\n");
    messages.push_back({"assistant", reply.text});
    messages_ = std::move(messages);
  }

  const Arguments& arguments_;
  LanguageModel model_;
  GenerateOptions options_;
  std::vector<ChatMessage> messages_;
  bool is_typed_ = isatty(STDIN_FILENO) != 0;
};

}  // namespace

void chat(const Arguments& arguments) { Chat(arguments).run(); }

}  // namespace npuforge::cli
