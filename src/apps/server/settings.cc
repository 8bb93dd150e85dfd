#include "apps/server/settings.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "base/error.h"

namespace npuforge::server {
namespace {

/// Not an argument, since every user of the machine can read those, and the key is among them.
constexpr const char* kVariable = "NPUFORGE_SERVE_SETTINGS";

/// Calls `visit` with each member, in a form that streams write and read back.
template <typename Visit>
void for_each_member(Settings& settings, const Visit& visit) {
  for (std::string* text : {&settings.folder, &settings.name, &settings.host, &settings.api_key,
                            &settings.allowed_origin, &settings.model.target})
    visit(std::quoted(*text));
  visit(settings.model.threads);
  visit(settings.model.context);
  visit(settings.model.precise);
  auto device = static_cast<int>(settings.model.device);
  visit(device);
  settings.model.device = static_cast<DeviceChoice>(device);
  visit(settings.port);
  visit(settings.queue);
  visit(settings.body_limit);
  visit(settings.seed);
  visit(settings.new_tokens);
  visit(settings.json);
}

}  // namespace

void become_server(Settings settings) {
  std::ostringstream text;
  for_each_member(settings, [&](auto&& member) { text << member << ' '; });
  setenv(kVariable, text.str().c_str(), 1);
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("npuforge-serve");
  execl(program.c_str(), program.c_str(), settings.folder.c_str(), nullptr);
  base::fail("{}: {}; it belongs beside npuforge", program, base::describe_errno(errno));
}

Settings inherited_settings() {
  const char* value = std::getenv(kVariable);
  std::istringstream text(value ? value : "");
  Settings settings;
  for_each_member(settings, [&](auto&& member) { text >> member; });
  if (!text) base::reject("this program is a part of `npuforge serve`; run that");
  return settings;
}

}  // namespace npuforge::server
