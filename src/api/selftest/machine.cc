#include "api/selftest/machine.h"

#include <algorithm>

#include "base/error.h"
#include "targets/rockchip/driver/survey.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/sim/simulator.h"
#include "targets/vivante/driver/etnaviv_device.h"
#include "targets/vivante/sim/simulator.h"
#include "targets/xdna/driver/amdxdna_device.h"
#include "targets/xdna/sim/simulator.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge {
namespace selftest {
namespace {

struct FoundBoard {
  std::string_view target;
  std::string driver;
  Bench bench;
};

struct Machine {
  std::vector<FoundBoard> boards;
  std::vector<Finding> findings;
};

Machine look_at(runtime::SystemCalls& system) {
  Machine machine;
  const auto boards_of = [&](auto survey) {
    machine.findings.insert(machine.findings.end(), survey.findings.begin(), survey.findings.end());
    return survey.boards;
  };
  const auto opener = [&](const auto& board) {
    return Bench{[&system, board](kernels::Workspace&) { return open_board(board, system); }};
  };
  for (const vivante::Board& board : boards_of(vivante::survey(system)))
    machine.boards.push_back({board.chip->target, "etnaviv", opener(board)});
  for (const rockchip::Board& board : boards_of(rockchip::survey(system))) {
    const bool is_rocket = board.driver == rockchip::KernelDriver::kRocket;
    machine.boards.push_back({rockchip::kTarget, is_rocket ? "rocket" : "rknpu", opener(board)});
  }
  for (const xdna::Board& board : boards_of(xdna::survey(system))) {
    const auto open = [&system, board](const xdna::Overlay& overlay) {
      return open_board(board, overlay, system);
    };
    machine.boards.push_back({xdna::kChip, "amdxdna", {.open_array = open}});
  }
  return machine;
}

std::string_view family_of(std::string_view target) {
  if (target == xdna::kChip) return "xdna";
  return target == rockchip::kTarget ? "rockchip" : "vivante";
}

std::string list_of_targets() {
  std::string list;
  for (const std::string& name : selftest_targets()) list += (list.empty() ? "" : ", ") + name;
  return list;
}

std::string what_is_missing(const Machine& machine, std::string_view target) {
  if (!machine.boards.empty())
    return fmt::format("this machine's NPU is the target {}", machine.boards[0].target);
  // Without a target, only a family of which something is there has anything to tell.
  const auto present = std::ranges::find(machine.findings, true, &Finding::present);
  if (target.empty() && present == machine.findings.end())
    return "there is no NPU with a driver that npuforge supports";
  const std::string_view family =
      target.empty() ? std::string_view(present->family) : family_of(target);
  std::string missing;
  for (const Finding& finding : machine.findings) {
    if (finding.family == family && !finding.present)
      missing += (missing.empty() ? "" : "; ") + finding.detail;
  }
  return missing;
}

Subject simulated(std::string_view target) {
  Subject subject{{.target = std::string(target), .driver = "simulator"}};
  if (target == rockchip::kTarget) {
    subject.report.chip = "Rockchip RK3588";
    subject.cases = rockchip_int8_cases();
    std::ranges::move(rockchip_float_cases(), std::back_inserter(subject.cases));
    subject.simulator.open = rockchip::make_simulator;
  } else if (target == xdna::kChip) {
    subject.report.chip = "AMD Phoenix (XDNA)";
    subject.cases = xdna_cases();
    subject.simulator.open_array = [](const xdna::Overlay& overlay) {
      return xdna::make_simulator(xdna::configuration_of_pdi(overlay.pdi.view()), overlay.columns,
                                  {});
    };
  } else {
    const vivante::Chip& chip = *vivante::find_chip(target);
    subject.report.chip = chip.description;
    subject.cases = vivante_cases(chip);
    subject.simulator.open = [&chip](kernels::Workspace& workspace) {
      return vivante::make_simulator(chip, workspace);
    };
  }
  Case again = subject.cases.front();
  again.name = "still_usable";
  again.purpose = "The first case again: that the NPU has outlasted the others";
  subject.cases.push_back(std::move(again));
  subject.board = subject.simulator;
  return subject;
}

/// Its numbers alone: whoever builds a kernel may put any name behind them.
std::string version_in(const std::optional<std::string>& text) {
  return text ? text->substr(0, text->find_first_not_of("0123456789.")) : "";
}

}  // namespace

Subject find_subject(const SelftestOptions& options, runtime::SystemCalls& system) {
  const std::string& target = options.target;
  if (!target.empty() && std::ranges::count(selftest_targets(), target) == 0) {
    base::reject("there is no self-test for '{}'; choose one of {}", base::printable(target),
                 list_of_targets());
  }
  if (options.device == DeviceChoice::kSimulator) {
    if (target.empty())
      base::reject("say which chip to simulate, with --target: one of {}", list_of_targets());
    return simulated(target);
  }

  const Machine machine = look_at(system);
  const auto board = std::ranges::find_if(machine.boards, [&](const FoundBoard& found) {
    return target.empty() || found.target == target;
  });
  if (board == machine.boards.end()) {
    base::fail(
        "no usable {}board to test: {}; see `npuforge doctor`, or try the test without one: "
        "`npuforge selftest --device sim --target {}`",
        target.empty() ? "" : target + " ", what_is_missing(machine, target),
        target.empty() ? rockchip::kTarget : target);
  }
  Subject subject = simulated(board->target);
  subject.board = board->bench;
  SelftestReport& report = subject.report;
  report.on_board = true;
  report.driver = board->driver;
  report.driver_version = version_in(system.read_text("/sys/module/" + board->driver + "/version"));
  report.kernel_version = version_in(system.read_text("/proc/sys/kernel/osrelease"));
  const std::string model = system.read_text("/sys/firmware/devicetree/base/model").value_or("");
  report.board_model = base::printable(model.substr(0, model.find('\0')));
  return subject;
}

}  // namespace selftest

std::vector<std::string> selftest_targets() {
  std::vector<std::string> names;
  for (const vivante::Chip& chip : vivante::chips()) names.emplace_back(chip.target);
  names.emplace_back(rockchip::kTarget);
  names.emplace_back(xdna::kChip);
  return names;
}

}  // namespace npuforge
