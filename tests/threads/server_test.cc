// The server, with a tiny model, under many clients at once on the loopback interface.
#include <fmt/core.h>
#include <httplib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "apps/server/http_server.h"
#include "base/file.h"
#include "support/testing.h"
#include "together.h"

namespace npuforge::server {
namespace {

using Json = nlohmann::json;

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kClients = 8;

/// Adds to the tiny pack a token for each character of ASCII, and a template.
void write_pack(const test::ScratchFolder& folder) {
  for (const std::string name : {"config.json", "model.q4nx"})
    std::filesystem::copy(test::shared_path("packs/tiny/smollm2/" + name), folder.path(name));
  Json tokenizer = Json::parse(R"({
      "model": {"type": "BPE", "merges": []},
      "pre_tokenizer": {"type": "Digits", "individual_digits": true},
      "decoder": {"type": "Fuse"}})");
  for (int id = 0; id < 128; ++id) tokenizer["model"]["vocab"][std::string(1, id)] = id;
  base::write_file(folder.path("tokenizer.json"), {base::bytes_of(tokenizer.dump())});
  const std::string chat =
      "{% set seen = namespace(text='') %}{% for message in messages %}"
      "{% set seen.text = seen.text ~ message.role | upper ~ ':' ~ message.content %}"
      "{% endfor %}{{ seen.text }}";
  base::write_file(folder.path("chat_template.jinja"), {base::bytes_of(chat)});
}

/// Sends its port to `parent`, and ends when that is closed. ThreadSanitizer changes the exit code.
[[noreturn]] void be_the_server(const Settings& settings, int parent) noexcept {
  LanguageModel model(settings.folder, settings.model);
  const Offer offer{.model = model, .name = "tiny"};
  std::thread([&] {
    serve(model, offer, settings, [&](int port) { send(parent, &port, sizeof port, 0); });
  }).detach();
  char nothing = 0;
  _exit(static_cast<int>(recv(parent, &nothing, 1, 0)));
}

/// The server is a process of its own, since it never returns.
class Server : public test::SharedDataTest, public testing::WithParamInterface<std::string> {
 protected:
  void start(int queue) {
    std::signal(SIGPIPE, SIG_IGN);
    write_pack(pack_);
    const Settings settings{
        .folder = pack_.path(""),
        .model = {.threads = 2, .target = GetParam(), .device = DeviceChoice::kSimulator},
        .host = kLoopback,
        .port = 0,
        .queue = queue};
    int ends[2];
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    process_ = fork();
    close(ends[process_ == 0 ? 0 : 1]);
    if (process_ == 0) be_the_server(settings, ends[1]);
    line_ = ends[0];
    ASSERT_EQ(recv(line_, &port_, sizeof port_, MSG_WAITALL), ssize_t{sizeof port_});
  }

  void TearDown() override {
    if (process_ <= 0) return;
    close(line_);
    int status = -1;
    waitpid(process_, &status, 0);
    EXPECT_EQ(status, 0);
  }

  httplib::Client client() const {
    httplib::Client made(kLoopback, port_);
    made.set_read_timeout(120);
    return made;
  }

  /// The text for a prompt of that client's own. Clients take turns at both dialects.
  std::string ask(int index) const {
    const std::string prompt = fmt::format("{0} and {1} and {0}", index, char('a' + index));
    const Json messages = {{{"role", "user"}, {"content", prompt}}};
    const Json limits{{"num_predict", 4}, {"temperature", 0}};
    const std::tuple<const char*, Json, const char*> routes[] = {
        {"/v1/completions",
         {{"prompt", prompt}, {"max_tokens", 4}, {"temperature", 0}},
         "/choices/0/text"},
        {"/v1/chat/completions",
         {{"messages", messages}, {"max_tokens", 4}, {"temperature", 0}},
         "/choices/0/message/content"},
        {"/api/generate",
         {{"prompt", prompt}, {"stream", false}, {"options", limits}},
         "/response"},
        {"/api/chat",
         {{"messages", messages}, {"stream", false}, {"options", limits}},
         "/message/content"}};
    const auto& [path, body, place] = routes[index % std::size(routes)];
    for (;; std::this_thread::yield()) {
      const httplib::Result reply = client().Post(path, body.dump(), "application/json");
      if (!reply) throw std::runtime_error("there is no reply");
      if (reply->status == 200) return Json::parse(reply->body).at(Json::json_pointer(place));
      if (reply->status != 503) throw std::runtime_error(reply->body);
    }
  }

  /// Asks for a long stream, and hangs up at its first piece.
  void leave_early() const {
    httplib::Request request;
    request.method = "POST";
    request.path = "/v1/completions";
    request.body = R"({"prompt": "Hi", "max_tokens": 4000, "ignore_eos": true, "stream": true})";
    request.set_header("Content-Type", "application/json");
    request.content_receiver = [](const char*, size_t, uint64_t, uint64_t) { return false; };
    EXPECT_EQ(client().send(request).error(), httplib::Error::Canceled);
  }

  void expect_answers_as_if_alone(const std::function<void(int)>& beforehand) const {
    std::vector<std::string> answers(kClients);
    test::together(kClients, [&](int index) {
      beforehand(index);
      answers[index] = ask(index);
    });
    for (int index = 0; index < kClients; ++index) EXPECT_EQ(answers[index], ask(index));
    EXPECT_GT(std::set(answers.begin(), answers.end()).size(), kClients / 2U);
  }

 private:
  test::ScratchFolder pack_;
  pid_t process_ = 0;
  int line_ = -1;
  int port_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Each, Server, testing::Values("cpu", "rk3588"),
                         [](const auto& each) { return each.param; });

TEST_P(Server, ClientsThatWaitTogetherGetTheirOwnAnswers) {
  ASSERT_NO_FATAL_FAILURE(start(kClients));
  expect_answers_as_if_alone([&](int index) {
    const httplib::Result models = client().Get(index % 2 == 0 ? "/v1/models" : "/api/tags");
    ASSERT_TRUE(models);
    EXPECT_THAT(models->body, testing::HasSubstr("tiny"));
  });
}

TEST_P(Server, ClientsThatLeaveOrAreTurnedAwayDisturbNobody) {
  ASSERT_NO_FATAL_FAILURE(start(2));
  expect_answers_as_if_alone([&](int index) {
    if (index % 2 == 0) leave_early();
  });
}

}  // namespace
}  // namespace npuforge::server
