#include "targets/xdna/driver/survey.h"

#include "base/error.h"
#include "runtime/drm_node.h"
#include "targets/xdna/driver/buffer_object.h"

namespace npuforge::xdna {
namespace {

using runtime::mentions;
using runtime::note;

// Lines of a PCI device's uevent.
constexpr std::string_view kPhoenix = "PCI_ID=1022:1502";
constexpr std::string_view kStrix = "PCI_ID=1022:17F0";
constexpr std::string_view kDriver = "DRIVER=amdxdna";

std::string firmware_of(const runtime::DrmNode& node) {
  amdxdna::FirmwareVersion version{};
  amdxdna::GetFirmwareVersion request{.version = runtime::pointer_to(&version)};
  if (node.try_call(amdxdna::kGetInfo, &request) != 0) return {};
  return fmt::format(", with firmware {}.{}.{}.{}", version.major, version.minor, version.patch,
                     version.build);
}

class Surveyor {
 public:
  explicit Surveyor(runtime::SystemCalls& system) : system_(system) {}

  Survey run() && {
    for (const std::string& device : system_.list("/sys/bus/pci/devices"))
      look_at_device(system_.read_text(device + "/uevent"));
    for (const std::string& path : system_.list("/dev/accel")) look_at_node(path);
    return {std::move(boards_), found_.findings()};
  }

 private:
  void look_at_device(const std::optional<std::string>& uevent) {
    if (mentions(uevent, kPhoenix)) {
      note(found_.npu, true, "AMD Phoenix or Hawk Point, for `npuforge app run`");
    } else if (mentions(uevent, kStrix)) {
      note(found_.npu, false,
           "this is the NPU of an AMD Strix or Krackan, whose cores differ; only Phoenix and Hawk "
           "Point are supported");
    }
  }

  void look_at_node(const std::string& path) {
    const std::optional<std::string> uevent = read_uevent(system_, path);
    if (!mentions(uevent, kDriver)) return;
    std::string firmware;
    try {
      const runtime::DrmNode node(system_, path);
      firmware = firmware_of(node);
      // Most distributions let a user lock less memory than this takes.
      const BufferObject heap(node, amdxdna::ObjectType::kHeap, amdxdna::kHeapBytes);
      note(found_.permission, true, path + " can be opened, and its heap locked in memory");
      if (mentions(uevent, kPhoenix)) boards_.push_back({path});
    } catch (const Error& error) {
      note(found_.permission, false, error.what());
    }
    note(found_.driver, true, "amdxdna, at " + path + firmware);
  }

  runtime::SystemCalls& system_;
  std::vector<Board> boards_;
  runtime::Checklist found_{
      "xdna", "this machine has no AMD NPU, or its BIOS disables it",
      "no /dev/accel/accel* belongs to amdxdna; a laptop needs Linux 6.14 or later with "
      "CONFIG_DRM_ACCEL_AMDXDNA, and the firmware in /lib/firmware/amdnpu"};
};

}  // namespace

Survey survey(runtime::SystemCalls& system) { return Surveyor(system).run(); }

}  // namespace npuforge::xdna
