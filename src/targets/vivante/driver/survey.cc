#include "targets/vivante/driver/survey.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "runtime/drm_node.h"
#include "targets/vivante/driver/etnaviv_abi.h"

namespace npuforge::vivante {
namespace {

using etnaviv::Parameter;
using runtime::mentions;
using runtime::note;

/// Nothing if the pipe has no core, or the kernel is too old to know the parameter.
std::optional<uint64_t> parameter_of(const runtime::DrmNode& node, uint32_t pipe,
                                     Parameter parameter) {
  etnaviv::GetParam request{pipe, parameter};
  const int error = node.try_call(etnaviv::kGetParam, &request);
  if (error == ENXIO || error == EINVAL) return std::nullopt;
  node.check(error, "GET_PARAM");
  return request.value;
}

class Surveyor {
 public:
  explicit Surveyor(runtime::SystemCalls& system) : system_(system) {}

  Survey run() && {
    look_at_the_platform();
    for (const std::string& path : list_starting_with(system_, "/dev/dri/renderD"))
      look_at_node(path);
    return {std::move(boards_), found_.findings()};
  }

 private:
  /// What can be said without the driver.
  void look_at_the_platform() {
    for (const std::string& device : system_.list("/sys/bus/platform/devices")) {
      const std::optional<std::string> alias = system_.read_text(device + "/modalias");
      if (mentions(alias, "vivante,gc") || mentions(alias, "galcore")) {
        note(found_.npu, false,
             fmt::format("{} is a Vivante core, but only etnaviv can tell which", device));
      }
    }
    if (std::ranges::count(system_.list("/dev"), "/dev/galcore") != 0) {
      note(found_.driver, false,
           "the vendor's galcore driver holds the NPU; boot mainline Linux 6.7 or later, which has "
           "etnaviv");
    }
  }

  void look_at_node(const std::string& path) {
    try {
      const runtime::DrmNode node(system_, path);
      if (node.driver_name() != "etnaviv") return;
      look_at_pipes(node);
      note(found_.permission, true, path + " can be opened");
    } catch (const Error& error) {
      std::erase_if(boards_, [&](const Board& board) { return board.node == path; });
      if (!mentions(read_uevent(system_, path), "DRIVER=etnaviv")) return;
      note(found_.driver, true, "etnaviv, at " + path);
      note(found_.permission, false, error.what());
    }
  }

  void look_at_pipes(const runtime::DrmNode& node) {
    for (uint32_t pipe = 0; pipe < etnaviv::kPipes; ++pipe) {
      const auto get = [&](Parameter parameter, uint64_t otherwise = 0) {
        return parameter_of(node, pipe, parameter).value_or(otherwise);
      };
      const Identity identity{get(Parameter::kModel), get(Parameter::kRevision),
                              get(Parameter::kProduct), get(Parameter::kCustomer)};
      if (identity.model == 0) continue;
      const auto chip = std::ranges::find(chips(), identity, &Chip::identity);
      if (chip == chips().end()) {
        note(
            found_.npu, false,
            fmt::format("{} has a core that is not a supported NPU (model {:#x}, revision {:#x}, "
                        "customer {:#x}); a supported one needs Linux 6.7 or later to be seen, and "
                        "the i.MX 8M Plus 6.8",
                        node.path(), identity.model, identity.revision, identity.customer));
        continue;
      }
      note(found_.npu, true, fmt::format("{}, for --target {}", chip->description, chip->target));
      const uint64_t first_address = get(Parameter::kSoftpinStart, etnaviv::kNoSoftpin);
      if (first_address == etnaviv::kNoSoftpin) {
        note(found_.driver, false, "this etnaviv has no softpin; upgrade to Linux 6.7 or later");
        return;
      }
      boards_.push_back({&*chip, node.path(), pipe, first_address});
    }
    note(found_.driver, true, "etnaviv, at " + node.path());
  }

  runtime::SystemCalls& system_;
  std::vector<Board> boards_;
  runtime::Checklist found_{
      "vivante", "this machine has no Vivante NPU, or its device tree disables it",
      "no /dev/dri/renderD* belongs to etnaviv; a board needs Linux 6.7 or later with "
      "CONFIG_DRM_ETNAVIV"};
};

}  // namespace

Survey survey(runtime::SystemCalls& system) { return Surveyor(system).run(); }

}  // namespace npuforge::vivante
