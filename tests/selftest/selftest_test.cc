#include <algorithm>
#include <cerrno>
#include <cmath>
#include <set>

#include "api/selftest/machine.h"
#include "plain_vivante.h"
#include "rockchip_driver/stand_in_rknpu.h"
#include "rockchip_driver/stand_in_rocket.h"
#include "support/testing.h"
#include "vivante/stand_in_etnaviv.h"
#include "xdna_driver/stand_in_amdxdna.h"

namespace npuforge::selftest {
namespace {

using enum SelftestCase::Verdict;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

SelftestReport run_on(runtime::SystemCalls& system, const SelftestOptions& options = {}) {
  return run_cases(find_subject(options, system), options);
}

const SelftestCase& named(const SelftestReport& report, std::string_view name) {
  return report.cases.at(std::ranges::find(report.cases, name, &SelftestCase::name) -
                         report.cases.begin());
}

/// The cases that do not agree, each with its error if it has one.
std::vector<std::string> exceptions(const SelftestReport& report) {
  std::vector<std::string> lines;
  for (const SelftestCase& one : report.cases) {
    if (one.verdict != kAgrees) lines.push_back(one.name + ":" + one.error);
  }
  return lines;
}

/// "name: rule" for each probe in which the board does not follow the simulator's rule.
std::vector<std::string> other_rules(const SelftestReport& report) {
  std::vector<std::string> lines;
  for (const SelftestCase& one : report.cases) {
    if (one.board_rule != one.simulator_rule)
      lines.push_back(one.name + ": " + one.board_rule.value_or("none"));
  }
  return lines;
}

void become(vivante::StandInEtnaviv& kernel, const vivante::PlainVivante& npu) {
  kernel.parameters[2] = npu.chip->identity.revision;
  kernel.parameters[0x1C] = npu.chip->identity.product;
  kernel.parameters[0x1D] = npu.chip->identity.customer;
  kernel.other_npu = npu;
}

class EachTarget : public testing::TestWithParam<std::string> {
 protected:
  vivante::StandInEtnaviv unused_;
  const Subject subject_ = find_subject({GetParam(), DeviceChoice::kSimulator}, unused_);
};

INSTANTIATE_TEST_SUITE_P(Selftest, EachTarget, testing::ValuesIn(selftest_targets()));

TEST_P(EachTarget, TheSimulatorFollowsOneRuleOfEachProbeAndNoCaseIsFlat) {
  const SelftestReport report = run_cases(subject_, {});
  EXPECT_FALSE(report.on_board);
  EXPECT_EQ(unused_.calls(), 0);
  EXPECT_THAT(exceptions(report), IsEmpty());
  for (const SelftestCase& one : report.cases) {
    if (one.rules.empty()) {
      EXPECT_GE(std::set(one.board_values.begin(), one.board_values.end()).size(), 20U) << one.name;
    } else {
      EXPECT_EQ(std::ranges::count(one.rules, 0U, &SelftestRule::mismatches), 1) << one.name;
    }
  }
}

TEST_P(EachTarget, EachProbeTellsAllItsRulesApartAndFromAChipThatWritesNothing) {
  const auto contradict = [](const Rule& first, const Rule& second) {
    for (size_t i = 0; i < first.values.size(); ++i) {
      if (std::islessgreater(first.values[i], second.values.at(i))) return true;
    }
    return false;
  };
  for (const Case& probe : subject_.cases) {
    for (const Rule& first : probe.rules) {
      EXPECT_GT(first.mismatches(Values(first.values.size())), 0U) << probe.name << first.name;
      for (const Rule& second : probe.rules) {
        EXPECT_EQ(contradict(first, second), &first != &second)
            << probe.name << ": " << first.name << " and " << second.name;
      }
    }
  }
}

TEST(Vivante, PlainLoopsBehindTheDriverAgreeOnEachChip) {
  for (const vivante::Chip& chip : vivante::chips()) {
    vivante::StandInEtnaviv kernel;
    become(kernel, {&chip});
    const SelftestReport report = run_on(kernel);
    EXPECT_EQ(report.target, chip.target);
    EXPECT_TRUE(report.on_board);
    EXPECT_THAT(exceptions(report), IsEmpty()) << chip.target;
  }
}

TEST(Vivante, NamesTheRuleOfAChipThatRoundsTheOtherWay) {
  vivante::StandInEtnaviv kernel;
  become(kernel, {.chip = vivante::find_chip("a311d"), .ties_up = false});
  const SelftestReport report = run_on(kernel);
  EXPECT_FALSE(report.agrees());
  EXPECT_THAT(other_rules(report), ElementsAre("nn_ties: nearest, ties downward"));
  const SelftestCase& ties = named(report, "nn_ties");
  EXPECT_EQ(ties.simulator_rule, "nearest, ties upward");
  EXPECT_EQ(ties.differing.size(), ties.board_values.size() / 4);
  // The fourth sum is -126, which is -31.5 steps from the zero point of 128.
  EXPECT_THAT(to_json(report),
              testing::ContainsRegex(R"("index": 3,\s+"simulator": 97,\s+"board": 96)"));
}

TEST(Vivante, NamesANarrowedSumAndAShortMultiplierWhicheverWayTiesGo) {
  vivante::StandInEtnaviv kernel;
  become(kernel, {vivante::find_chip("imx8mp"), false, 15, true});
  EXPECT_THAT(
      other_rules(run_on(kernel)),
      ElementsAre("nn_ties: nearest, ties downward", "nn_sum_width: rounded to 24 significant bits",
                  "nn_multiplier_width: 15 bits"));
}

TEST(Vivante, KeepsAllValuesOfAProbeThatNoRuleFits) {
  vivante::StandInEtnaviv kernel;
  become(kernel, {.chip = vivante::find_chip("a311d"), .multiplier_bits = 10});
  const SelftestReport report = run_on(kernel);
  EXPECT_THAT(other_rules(report), ElementsAre("nn_multiplier_width: none"));
  EXPECT_THAT(to_json(report), HasSubstr(R"("board_values": ")"));
}

TEST(Vivante, AJobThatTimesOutLosesNoOtherCase) {
  vivante::StandInEtnaviv kernel;
  const vivante::PlainVivante npu{vivante::find_chip("a311d")};
  size_t current = 0;
  // Opening the device runs a stream, so this lets the case's own job hang.
  kernel.other_npu = [&](base::ByteView stream, const runtime::SimulatedMemory& memory) {
    npu(stream, memory);
    kernel.hangs = current == 1;
  };
  std::string left_behind;
  const auto progress = [&](const SelftestReport& so_far, size_t next) {
    current = next;
    kernel.hangs = false;
    if (next == 1) left_behind = to_json(so_far);
  };
  EXPECT_THAT(exceptions(run_on(kernel, {.progress = progress})),
              ElementsAre(AllOf(HasSubstr("nn_ties:"), HasSubstr("timed out"))));
  EXPECT_THAT(left_behind, AllOf(HasSubstr(R"("complete": false)"), HasSubstr(R"("running")"),
                                 HasSubstr(R"("verdict": "agrees")"), HasSubstr(R"("not run")")));
}

TEST(Rockchip, AgreesThroughBothDrivers) {
  rockchip::StandInRocket rocket;
  rockchip::StandInRknpu rknpu;
  EXPECT_THAT(exceptions(run_on(rocket)), IsEmpty());
  EXPECT_THAT(exceptions(run_on(rknpu)), IsEmpty());
}

TEST(Rockchip, NamesTheRulesOfAChipThatRoundsTheOtherWay) {
  rockchip::StandInRknpu kernel;
  kernel.inverted_bits = {{0x4070, 1U << 30}, {0x4088, 1U << 30}};
  const SelftestReport report = run_on(kernel);
  EXPECT_EQ(report.driver, "rknpu");
  EXPECT_EQ(named(report, "output_ties").simulator_rule, "nearest, ties to even");
  EXPECT_THAT(other_rules(report), ElementsAre("output_ties: nearest, ties upward",
                                               "output_ties_with_bit: nearest, ties to even",
                                               "ew_ties: nearest, ties upward"));
}

TEST(Rockchip, AKernelThatNeverFinishesPoolingLosesNoOtherCase) {
  rockchip::StandInRocket kernel;
  kernel.notices_pooling = false;
  const SelftestReport report = run_on(kernel);
  EXPECT_EQ(report.count(kFailed), 4U);
  EXPECT_THAT(exceptions(report),
              ElementsAre(HasSubstr("average_ties:"), HasSubstr("minimum_pooling:"),
                          HasSubstr("max_pool:"), HasSubstr("fp16_average:")));
}

TEST(Xdna, MovesDataThroughTheDriverAndOutlastsAHang) {
  xdna::StandInAmdxdna kernel;
  const SelftestReport report = run_on(
      kernel, {.progress = [&](const SelftestReport&, size_t next) { kernel.hangs = next == 2; }});
  EXPECT_EQ(report.target, "phoenix");
  EXPECT_THAT(exceptions(report), ElementsAre(HasSubstr("memory_tile:")));
  const Values& straight = named(report, "loopback").board_values;
  for (const char* name : {"shim_strides", "memory_strides"})
    EXPECT_EQ(named(report, name).board_values.at(4), straight.at(4 * 16)) << name;
}

TEST(Report, HasVersionsButNoNameThatAKernelsBuilderChose) {
  rockchip::StandInRknpu kernel;
  kernel.files["/proc/sys/kernel/osrelease"] = "6.1.75-my-own-name\n";
  kernel.files["/sys/module/rknpu/version"] = "0.9.8\n";
  kernel.files["/sys/firmware/devicetree/base/model"] = std::string("Some 5B\0", 8);
  EXPECT_THAT(
      to_json(find_subject({}, kernel).report),
      AllOf(HasSubstr(R"("kernel_version": "6.1.75")"), HasSubstr(R"("driver_version": "0.9.8")"),
            HasSubstr(R"("board_model": "Some 5B")"), Not(HasSubstr("my-own"))));
}

TEST(Report, IsRefusedWithWhatIsMissing) {
  vivante::StandInEtnaviv kernel;
  EXPECT_THAT([&] { find_subject({"rk3588"}, kernel); }, test::fails("NPU is the target a311d"));
  kernel.open_error = EACCES;
  EXPECT_THAT([&] { find_subject({}, kernel); }, test::fails("/dev/dri/renderD129"));
  kernel.files.clear();
  EXPECT_THAT([&] { find_subject({}, kernel); }, test::fails("no NPU with a driver"));
  EXPECT_THAT(
      [&] {
        find_subject({"imx8mp", DeviceChoice::kAuto}, kernel);
      },
      test::fails("no Vivante NPU"));
}

}  // namespace
}  // namespace npuforge::selftest
