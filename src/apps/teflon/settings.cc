#include "apps/teflon/settings.h"

#include <cstdio>
#include <cstdlib>

#include "apps/teflon/fragment.h"
#include "base/error.h"

namespace npuforge::teflon {
namespace {

using Options = std::map<std::string, std::string>;

struct Choice {
  std::string value;   ///< empty if none was made
  std::string origin;  ///< for messages
};

std::string from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? base::printable(value) : "";
}

Choice look_up(const Options& options, const std::string& key, const char* variable) {
  const auto found = options.find(key);
  if (found == options.end() || found->second.empty())
    return {from_environment(variable), variable};
  return {base::printable(found->second), fmt::format("the option '{}'", key)};
}

/// Never automatic, so that a broken board is not hidden by a simulator.
DeviceChoice choose_device(const Choice& choice) {
  const auto& [name, origin] = choice;
  if (name == "sim") return DeviceChoice::kSimulator;
  if (name.empty() || name == "board" || name == "auto") return DeviceChoice::kBoard;
  base::reject("{} is '{}', but must be sim or board", origin, name);
}

bool choose_verbosity(const Options& options) {
  const auto found = options.find("verbose");
  // The variable is Mesa's, and holds a list of words.
  if (found == options.end())
    return from_environment("TEFLON_DEBUG").find("verbose") != std::string::npos;
  const std::string& value = found->second;
  // The capitals are how Python spells a bool.
  if (value == "1" || value == "true" || value == "True") return true;
  if (value == "0" || value == "false" || value == "False") return false;
  base::reject("the option 'verbose' is '{}', but must be 1 or 0", base::printable(value));
}

/// The smallest model that there is.
ir::Graph one_byte_copy() {
  const ir::Tensor byte{.name = "byte", .type = ElementType::kUint8, .shape = {1}};
  return {.tensors = {byte, byte},
          .operators = {{.operation = ir::Reshape{byte.shape}, .inputs = {0}, .outputs = {1}}},
          .outputs = {1}};
}

/// Goes the whole way that a model will, so that a wrong target or a missing board shows when the
/// delegate is loaded: that is where applications expect it, and can still do without.
Settings try_target(const std::string& target, DeviceChoice device, bool verbose) {
  Settings settings{target, DeviceChoice::kAuto, target, verbose};
  if (has_npu(target)) {
    settings.device = device;
    settings.description += device == DeviceChoice::kSimulator ? " (simulator)" : " (board)";
  }
  ir::Graph graph = one_byte_copy();
  const Session trial(compile_fragment(graph, target), {.device = settings.device, .threads = 1});
  return settings;
}

Settings find_npu(DeviceChoice device, bool verbose) {
  std::string causes;
  for (const std::string& target : targets()) {
    if (!has_npu(target)) continue;
    try {
      return try_target(target, device, verbose);
    } catch (const Error& error) {
      causes += fmt::format(" [{}]", error.what());
    }
  }
  base::fail(
      "found no NPU for TFLite models; set NPUFORGE_DEVICE=sim to simulate one, or "
      "NPUFORGE_TARGET=cpu to do without:{}",
      causes);
}

}  // namespace

bool has_npu(std::string_view target) { return target != "reference" && target != "cpu"; }

Settings choose_settings(const Options& options) {
  for (const auto& [key, value] : options) {
    if (key != "target" && key != "device" && key != "verbose") {
      base::reject("there is no option '{}'; the options are target, device and verbose",
                   base::printable(key));
    }
  }
  const DeviceChoice device = choose_device(look_up(options, "device", "NPUFORGE_DEVICE"));
  const bool verbose = choose_verbosity(options);
  const Choice target = look_up(options, "target", "NPUFORGE_TARGET");
  if (target.value.empty()) return find_npu(device, verbose);
  return base::within(target.origin, [&] { return try_target(target.value, device, verbose); });
}

void log(std::string_view line) {
  std::fprintf(stderr, "npuforge: %.*s\n", static_cast<int>(line.size()), line.data());
}

}  // namespace npuforge::teflon
