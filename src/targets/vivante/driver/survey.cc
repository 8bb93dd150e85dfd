#include "targets/vivante/driver/survey.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/drm_node.h"
#include "runtime/surveying.h"
#include "targets/vivante/driver/etnaviv_abi.h"

namespace npuforge::vivante {
namespace {

using etnaviv::Parameter;
using runtime::mentions;
using runtime::note;

class Surveyor {
 public:
  explicit Surveyor(runtime::SystemCalls& system) : system_(system) {}

  Survey run() && {
    look_at_the_platform();
    for (const std::string& path : system_.list("/dev/dri")) {
      if (path.starts_with("/dev/dri/renderD")) look_at_node(path);
    }
    return {std::move(boards_), {npu_, driver_, permission_}};
  }

 private:
  /// What can be said without the driver.
  void look_at_the_platform() {
    for (const std::string& device : system_.list("/sys/bus/platform/devices")) {
      const std::optional<std::string> alias = system_.read_text(device + "/modalias");
      if (mentions(alias, "vivante,gc") || mentions(alias, "galcore")) {
        note(npu_, false,
             fmt::format("{} is a Vivante core, but only etnaviv can tell which", device));
      }
    }
    if (std::ranges::count(system_.list("/dev"), "/dev/galcore") != 0) {
      note(driver_, false,
           "the vendor's galcore driver holds the NPU; boot mainline Linux 6.7 or later, which has "
           "etnaviv");
    }
  }

  void look_at_node(const std::string& path) {
    const std::string uevent = "/sys/class/drm" + path.substr(path.rfind('/')) + "/device/uevent";
    try {
      const runtime::DrmNode node(system_, path);
      if (node.driver_name() != "etnaviv") return;
      note(permission_, true, path + " can be opened");
      look_at_pipes(node);
    } catch (const Error& error) {
      if (!mentions(system_.read_text(uevent), "DRIVER=etnaviv")) return;
      note(driver_, true, "etnaviv, at " + path);
      note(permission_, false, error.what());
    }
  }

  void look_at_pipes(const runtime::DrmNode& node) {
    for (uint32_t pipe = 0; pipe < etnaviv::kPipes; ++pipe) {
      const auto get = [&](Parameter parameter, uint64_t otherwise = 0) {
        etnaviv::GetParam request{pipe, parameter};
        return node.try_call(etnaviv::kGetParam, &request) == 0 ? request.value : otherwise;
      };
      const Identity identity{get(Parameter::kModel), get(Parameter::kRevision),
                              get(Parameter::kProduct), get(Parameter::kCustomer)};
      if (identity.model == 0) continue;
      const auto chip = std::ranges::find(chips(), identity, &Chip::identity);
      if (chip == chips().end()) {
        note(
            npu_, false,
            fmt::format("{} has a core that is not a supported NPU (model {:#x}, revision {:#x}, "
                        "customer {:#x}); a supported one needs Linux 6.7 or later to be seen, and "
                        "the i.MX 8M Plus 6.8",
                        node.path(), identity.model, identity.revision, identity.customer));
        continue;
      }
      note(npu_, true, fmt::format("{}, for --target {}", chip->description, chip->target));
      const uint64_t first_address = get(Parameter::kSoftpinStart, etnaviv::kNoSoftpin);
      if (first_address == etnaviv::kNoSoftpin) {
        note(driver_, false, "this etnaviv has no softpin; upgrade to Linux 6.7 or later");
        return;
      }
      boards_.push_back({&*chip, node.path(), pipe, first_address});
    }
    note(driver_, true, "etnaviv, at " + node.path());
  }

  runtime::SystemCalls& system_;
  std::vector<Board> boards_;
  Finding npu_{"vivante", "npu", false,
               "this machine has no Vivante NPU, or its device tree disables it"};
  Finding driver_{"vivante", "driver", false,
                  "no /dev/dri/renderD* belongs to etnaviv; a board needs Linux 6.7 or later with "
                  "CONFIG_DRM_ETNAVIV"};
  Finding permission_{"vivante", "permission", false, "there is no device node to open"};
};

}  // namespace

Survey survey(runtime::SystemCalls& system) { return Surveyor(system).run(); }

}  // namespace npuforge::vivante
