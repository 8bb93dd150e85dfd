#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "apps/server/fields.h"
#include "apps/server/http_server.h"
#include "base/error.h"
#include "npuforge/pack.h"

namespace npuforge::server {
namespace {

Offer make_offer(const LanguageModel& model, const Settings& settings) {
  std::filesystem::path folder = std::filesystem::canonical(settings.folder);
  if (!std::filesystem::is_directory(folder)) folder = folder.parent_path();
  const PackPlan plan = plan_pack(settings.folder);
  Offer offer{.model = model,
              .name = settings.name.empty() ? folder.filename().string() : settings.name,
              .family = plan.model_type,
              .seed = settings.seed};
  for (const PackTensor& tensor : plan.tensors) offer.bytes += tensor.bytes;
  if (struct stat status{}; stat(settings.folder.c_str(), &status) == 0)
    offer.modified = status.st_mtime;
  return offer;
}

void announce(const Offer& offer, const Settings& settings, int port) {
  const bool is_ipv6 = settings.host.find(':') != std::string::npos;
  const std::string url =
      fmt::format("http://{}:{}", is_ipv6 ? "[" + settings.host + "]" : settings.host, port);
  if (settings.json) {
    fmt::print("{}\n", to_text({{"model", offer.name},
                                {"url", url},
                                {"port", port},
                                {"target", offer.model.target()},
                                {"device", offer.model.device()}}));
  } else {
    fmt::print("Serving {} at {} (OpenAI's routes are under /v1); Ctrl-C stops\n",
               base::printable(offer.name), url);
    if (offer.model.device() != "cpu") {
      fmt::print("The projections run on the {}'s {}\n", offer.model.target(),
                 offer.model.device() == "sim" ? "simulator" : "NPU");
    }
  }
  std::fflush(stdout);
  const bool is_local =
      settings.host.starts_with("127.") || settings.host == "localhost" || settings.host == "::1";
  if (!is_local && settings.api_key.empty())
    fmt::print(stderr, "npuforge: anyone who can reach this address can use it; see --api-key\n");
}

/// Completions need no template, so the server starts without one.
void warn_if_chat_fails(const LanguageModel& model) {
  try {
    const ChatMessage trial[] = {{"user", "Hi"}};
    model.validate(model.encode_chat(trial), {});
  } catch (const Error& error) {
    fmt::print(stderr, "npuforge: chat requests will be refused: {}\n",
               base::printable(error.what()));
  }
}

[[noreturn]] void run(const Settings& settings) {
  // The server keeps nothing that would have to be saved.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { _exit(0); });
  LanguageModel model(settings.folder, settings.model);
  if (!model.has_tokenizer())
    base::reject("{}: serving needs a tokenizer.json; copy the original model's", settings.folder);
  warn_if_chat_fails(model);
  const Offer offer = make_offer(model, settings);
  serve(model, offer, settings, [&](int port) { announce(offer, settings, port); });
}

}  // namespace
}  // namespace npuforge::server

int main() {
  using npuforge::Error;
  try {
    npuforge::server::run(npuforge::server::inherited_settings());
  } catch (const std::exception& error) {
    fmt::print(stderr, "npuforge: {}\n", npuforge::base::printable(error.what()));
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours && ours->kind() == Error::Kind::kBadInput ? 2 : 1;
  }
}
