#include "api/run/targets.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/surveying.h"
#include "targets/cpu/cpu_host.h"
#include "targets/reference/reference_host.h"
#include "targets/rockchip/driver/survey.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/sim/simulator.h"
#include "targets/vivante/driver/etnaviv_device.h"
#include "targets/vivante/sim/simulator.h"
#include "targets/xdna/driver/survey.h"

namespace npuforge {
namespace {

/// Opens `board`, the target's entry among the boards that a family's survey found, if there is
/// one. Otherwise null, or an Error if the user insists on a board.
template <typename Survey, typename Iterator>
std::unique_ptr<runtime::Device> open_if_present(const Survey& survey, Iterator board,
                                                 std::string_view target, DeviceChoice choice) {
  if (board != survey.boards.end()) return open_board(*board, runtime::linux_system_calls());
  if (choice == DeviceChoice::kAuto) return nullptr;
  runtime::fail_without_board(target, survey.findings);
}

std::unique_ptr<runtime::Device> open_vivante(const vivante::Chip& chip, DeviceChoice choice,
                                              kernels::Workspace& workspace) {
  if (choice != DeviceChoice::kSimulator) {
    const vivante::Survey survey = vivante::survey(runtime::linux_system_calls());
    const auto board = std::ranges::find(survey.boards, &chip, &vivante::Board::chip);
    if (auto device = open_if_present(survey, board, chip.target, choice)) return device;
  }
  return vivante::make_simulator(chip, workspace);
}

std::unique_ptr<runtime::Device> open_rockchip(DeviceChoice choice, kernels::Workspace& workspace) {
  if (choice != DeviceChoice::kSimulator) {
    const rockchip::Survey survey = rockchip::survey(runtime::linux_system_calls());
    if (auto device = open_if_present(survey, survey.boards.begin(), rockchip::kTarget, choice))
      return device;
  }
  return rockchip::make_simulator(workspace);
}

}  // namespace

std::vector<std::string> targets() {
  std::vector<std::string> names{"reference", "cpu"};
  for (const vivante::Chip& chip : vivante::chips()) names.emplace_back(chip.target);
  names.emplace_back(rockchip::kTarget);
  return names;
}

std::vector<Finding> diagnose() {
  std::vector<Finding> findings = vivante::survey(runtime::linux_system_calls()).findings;
  std::ranges::move(rockchip::survey(runtime::linux_system_calls()).findings,
                    std::back_inserter(findings));
  std::ranges::move(xdna::survey(runtime::linux_system_calls()).findings,
                    std::back_inserter(findings));
  return findings;
}

namespace api {

void expect_target(std::string_view target) {
  std::string known;
  for (const std::string& name : targets()) {
    if (name == target) return;
    known += (known.empty() ? "" : ", ") + name;
  }
  base::reject("there is no target '{}'; choose one of {}", target, known);
}

std::unique_ptr<runtime::Host> make_host(std::string_view target, const runtime::Program& program,
                                         kernels::Workspace& workspace) {
  if (target == "reference") return std::make_unique<reference::ReferenceHost>();
  return std::make_unique<cpu::CpuHost>(
      workspace, cpu::Runs::kMany,
      program.allows_winograd ? cpu::Sums::kFastest : cpu::Sums::kDirect);
}

std::unique_ptr<runtime::Device> open_device(std::string_view target, DeviceChoice choice,
                                             kernels::Workspace& workspace) {
  if (const vivante::Chip* chip = vivante::find_chip(target))
    return open_vivante(*chip, choice, workspace);
  if (target == rockchip::kTarget) return open_rockchip(choice, workspace);
  if (choice == DeviceChoice::kBoard)
    base::reject("the target '{}' has no NPU, so it needs no board", target);
  return nullptr;
}

}  // namespace api
}  // namespace npuforge
