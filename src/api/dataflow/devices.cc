#include "api/dataflow/devices.h"

#include "base/error.h"
#include "runtime/surveying.h"
#include "targets/xdna/driver/amdxdna_device.h"
#include "targets/xdna/sim/host_core.h"
#include "targets/xdna/sim/simulator.h"

namespace npuforge::api {
namespace {

/// Null if this machine has none, unless the user insists.
std::unique_ptr<xdna::Device> find_board(const xdna::Overlay& overlay, DeviceChoice choice,
                                         runtime::SystemCalls& system) {
  xdna::expect_core_programs(overlay);
  const xdna::Survey survey = xdna::survey(system);
  if (!survey.boards.empty()) return xdna::open_board(survey.boards.front(), overlay, system);
  if (choice == DeviceChoice::kAuto) return nullptr;
  runtime::fail_without_board(xdna::kChip, survey.findings);
}

AppDevice open_simulator(const Application& application, std::span<const HostKernel> kernels) {
  const xdna::Overlay& overlay = application.overlay;
  const bool has_programs = overlay.host_kernels.empty();
  const xdna::CoreFactory unbound = [](const xdna::CoreBus&) -> std::unique_ptr<xdna::Core> {
    base::reject(
        "the simulator does not execute core programs; give it a file that binds this "
        "application's cores to host kernels (NAME.cores, or --binding)");
  };
  const auto simulate = [&] {
    return xdna::make_simulator(
        application.configuration, overlay.columns,
        application.binding ? xdna::host_cores(*application.binding, kernels) : unbound);
  };
  const std::string& path = application.binding_path;
  return {path.empty() ? simulate() : base::within("bound by " + path, simulate), false,
          has_programs ? "The core programs were not executed: host kernels ran in their place."
                       : "The cores are host kernels: no core programs were executed."};
}

}  // namespace

AppDevice open_app_device(const Application& application, const AppOptions& options,
                          runtime::SystemCalls& system) {
  const bool wants_simulator =
      !application.overlay.host_kernels.empty() || !options.binding.empty();
  if (options.device == DeviceChoice::kBoard ||
      (options.device == DeviceChoice::kAuto && !wants_simulator)) {
    if (auto board = find_board(application.overlay, options.device, system))
      return {std::move(board), true, "The cores execute the application's own programs."};
  }
  return open_simulator(application, options.kernels);
}

}  // namespace npuforge::api
