#include "targets/rockchip/driver/survey.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "runtime/drm_node.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rockchip {
namespace {

using runtime::mentions;
using runtime::note;

struct Interface {
  KernelDriver driver;
  std::string_view name;
  const char* node_prefix;
  std::string_view uevent_mark;
};

constexpr std::array kInterfaces{
    // rocket's node hangs on a device of its own, which stands for all three cores.
    Interface{KernelDriver::kRocket, "rocket", "/dev/accel/accel", "platform:rknn"},
    Interface{KernelDriver::kRknpu, "rknpu", "/dev/dri/renderD", "DRIVER=RKNPU"}};

/// "rk3588" of a modalias with "rockchip,rk3588-rknpu" or "rockchip,rk3588-rknn-core"; empty for
/// any device but an NPU.
std::string chip_of(const std::string& alias) {
  constexpr std::string_view kMaker = "rockchip,";
  const size_t end = alias.find("-rkn");
  const size_t start = alias.rfind(kMaker, end);
  if (end == std::string::npos || start == std::string::npos) return {};
  return alias.substr(start + kMaker.size(), end - start - kMaker.size());
}

class Surveyor {
 public:
  explicit Surveyor(runtime::SystemCalls& system) : system_(system) {}

  Survey run() && {
    look_at_the_platform();
    for (const Interface& interface : kInterfaces) {
      for (const std::string& path : list_starting_with(system_, interface.node_prefix))
        look_at_node(interface, path);
    }
    return {std::move(boards_), found_.findings()};
  }

 private:
  /// Both drivers serve several chips, and only the device tree tells which this is.
  void look_at_the_platform() {
    for (const std::string& device : system_.list("/sys/bus/platform/devices")) {
      std::string chip = chip_of(system_.read_text(device + "/modalias").value_or(""));
      if (chip == kTarget) {
        note(found_.npu, true, fmt::format("Rockchip RK3588, for --target {}", kTarget));
      } else if (!chip.empty()) {
        for (char& letter : chip) letter = std::toupper(static_cast<unsigned char>(letter));
        note(found_.npu, false,
             fmt::format("{} is the NPU of a Rockchip {}, whose registers differ from the "
                         "RK3588's; only the RK3588 is supported",
                         device, chip));
      }
    }
    if (std::ranges::count(system_.list("/dev"), "/dev/rknpu") != 0) {
      note(found_.driver, false,
           "this rknpu is built for /dev/rknpu; boot a kernel with CONFIG_ROCKCHIP_RKNPU_DRM_GEM, "
           "or mainline Linux 6.18 or later, which has rocket");
    }
  }

  void look_at_node(const Interface& interface, const std::string& path) {
    try {
      if (runtime::DrmNode(system_, path).driver_name() != interface.name) return;
      note(found_.permission, true, path + " can be opened");
      if (found_.npu.present) boards_.push_back({interface.driver, path});
    } catch (const Error& error) {
      if (!mentions(read_uevent(system_, path), interface.uevent_mark)) return;
      note(found_.permission, false, error.what());
    }
    note(found_.driver, true, fmt::format("{}, at {}", interface.name, path));
  }

  runtime::SystemCalls& system_;
  std::vector<Board> boards_;
  runtime::Checklist found_{
      "rockchip", "this machine has no Rockchip NPU, or its device tree disables it",
      "no /dev/accel/accel* belongs to rocket and no /dev/dri/renderD* to rknpu; a "
      "board needs Linux 6.18 or later with CONFIG_DRM_ACCEL_ROCKET, or the vendor's "
      "kernel"};
};

}  // namespace

Survey survey(runtime::SystemCalls& system) { return Surveyor(system).run(); }

}  // namespace npuforge::rockchip
