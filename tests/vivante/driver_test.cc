#include <cerrno>

#include "base/file.h"
#include "devices/conformance.h"
#include "formats/tflite/importer.h"
#include "rig.h"
#include "stand_in_etnaviv.h"
#include "targets/vivante/compile/tp_jobs.h"
#include "targets/vivante/driver/etnaviv_device.h"
#include "targets/vivante/hw/commands.h"

namespace npuforge::vivante {
namespace {

using test::DeviceConformance;
using testing::HasSubstr;

std::unique_ptr<runtime::Device> open_device(StandInEtnaviv& kernel) {
  return open_board(survey(kernel).boards.at(0), kernel);
}

class VivanteRig : public test::DeviceRig {
  CopyJob copy(uint64_t job_address, uint64_t from, uint64_t to) override {
    TpDescriptor job = transpose({16, 16, 1}, 0).parts[0];
    job.input_address = static_cast<int64_t>(from);
    job.output_address = static_cast<int64_t>(to);
    CommandWriter writer;
    const size_t site = writer.start_tp(true, false);
    std::vector<uint8_t> commands = std::move(writer).finish();
    base::store<uint32_t>(&commands[site], job_address);
    return {pack(job), commands};
  }
};

class SimulatorRig final : public VivanteRig {
  runtime::Device& device() override { return *simulator_.device; }
  Simulator simulator_;
};

class BoardRig final : public VivanteRig {
  runtime::Device& device() override { return *device_; }
  StandInEtnaviv kernel_;
  std::unique_ptr<runtime::Device> device_ = open_device(kernel_);
};

INSTANTIATE_TEST_SUITE_P(Simulator, DeviceConformance,
                         testing::Values(test::make_rig<SimulatorRig>));
INSTANTIATE_TEST_SUITE_P(Etnaviv, DeviceConformance, testing::Values(test::make_rig<BoardRig>));

class Driver : public testing::Test {
 protected:
  test::Tensors run(runtime::Device& device) {
    return test::run_program(program_, &device, inputs_);
  }

  /// "+" or "-" for whether it is present, then the detail.
  std::string finding(std::string_view subject) {
    const std::vector<Finding> findings = survey(kernel_).findings;
    const Finding& found = *std::ranges::find(findings, subject, &Finding::subject);
    return (found.present ? "+" : "-") + found.detail;
  }

  test::Random random_{1};
  ir::Graph graph_ =
      tflite::import_model(base::map_file(test::source_path("examples/digits/digits.tflite")));
  runtime::Program program_ = compile(graph_);
  test::Tensors inputs_ = test::random_inputs(graph_, random_);
  StandInEtnaviv kernel_;
};

TEST_F(Driver, RunsAModelLikeTheSimulatorWhileSignalsArrive) {
  kernel_.interrupts = true;
  const auto board = open_device(kernel_);
  EXPECT_FALSE(board->is_simulator());
  EXPECT_EQ(run(*board), run(*Simulator().device));
  // With every layer on its own, the device is handed the same buffers again and again.
  EXPECT_THAT(
      test::errors_by_layer(graph_, compile(graph_, {.keep_tensors = true}), *board, inputs_),
      testing::Each(testing::Le(1)));
}

TEST_F(Driver, KnowsEachChipByItsIdentity) {
  struct Case {
    const Chip& chip;
    std::array<uint64_t, 3> revision_product_customer;
    const char* name;
  };
  for (const auto& [chip, ids, name] : {Case{imx8mp(), {0x8002, 0x05080009, 0x9F}, "i.MX 8M Plus"},
                                        Case{stm32mp25(), {0x6205, 0x80003, 0x15}, "STM32MP25"}}) {
    kernel_.parameters[2] = ids[0];
    kernel_.parameters[0x1C] = ids[1];
    kernel_.parameters[0x1D] = ids[2];
    kernel_.simulated = &chip;
    EXPECT_THAT(finding("npu"), testing::AllOf(testing::StartsWith("+"), HasSubstr(name)));
    program_ = compile(graph_, {}, chip);
    EXPECT_EQ(run(*open_device(kernel_)), run(*Simulator(1, chip).device));
  }
}

TEST_F(Driver, AHungNpuTimesOut) {
  const auto board = open_device(kernel_);
  kernel_.hangs = true;
  EXPECT_THAT([&] { run(*board); },
              test::fails("renderD129: waiting for the NPU failed: Connection timed out"));
}

TEST_F(Driver, AStreamOverTheLimitNeverReachesTheKernel) {
  const auto board = open_device(kernel_);
  board->prepare(std::vector<uint8_t>(128 << 10), {})->execute();
  EXPECT_THAT([&] { board->prepare(std::vector<uint8_t>((128 << 10) + 8), {}); },
              test::rejects("over the limit of 131072"));
}

TEST_F(Driver, AnUnknownCommandNeverReachesTheKernel) {
  const std::vector<uint32_t> link{0x40000001, 0x1000};
  EXPECT_THAT([&] { open_device(kernel_)->prepare(base::bytes_of(link), {}); },
              test::rejects("the command 0x40000001"));
}

TEST_F(Driver, DoctorFindsAWorkingBoard) {
  EXPECT_THAT(finding("npu"), HasSubstr("+Amlogic A311D"));
  EXPECT_EQ(finding("driver"), "+etnaviv, at /dev/dri/renderD129");
  EXPECT_THAT(finding("permission"), HasSubstr("+/dev/dri/renderD129"));
}

TEST_F(Driver, DoctorNamesADeniedNode) {
  kernel_.open_error = EACCES;
  EXPECT_THAT(finding("driver"), HasSubstr("+etnaviv"));
  EXPECT_THAT(finding("permission"),
              HasSubstr("-/dev/dri/renderD129: cannot open: Permission denied; add"));
}

TEST_F(Driver, WhoInsistsOnADeniedBoardLearnsOfTheDenial) {
  kernel_.open_error = EACCES;
  EXPECT_THAT([&] { runtime::fail_without_board("a311d", survey(kernel_).findings); },
              test::fails("cannot open: Permission denied"));
}

TEST_F(Driver, DoctorNamesTheVendorsKernel) {
  kernel_.files.erase("/dev/dri/renderD129");
  kernel_.files["/dev/galcore"];
  EXPECT_THAT(finding("npu"), HasSubstr("ff100000.npu is a Vivante core"));
  EXPECT_THAT(finding("driver"), HasSubstr("-the vendor's galcore"));
}

TEST_F(Driver, DoctorNamesAKernelWithoutSoftpin) {
  kernel_.parameters[0x1B] = ~uint64_t{0};
  EXPECT_THAT(finding("driver"), HasSubstr("-this etnaviv has no softpin"));
  EXPECT_THAT(survey(kernel_).boards, testing::IsEmpty());
}

TEST_F(Driver, DoctorNamesAnotherChip) {
  kernel_.parameters[2] = 0x7140;
  EXPECT_THAT(finding("npu"), HasSubstr("not a supported NPU (model 0x8000, revision 0x7140"));
}

TEST_F(Driver, DoctorOnAPc) {
  kernel_.files.clear();
  EXPECT_THAT(finding("npu"), HasSubstr("-this machine has no Vivante NPU"));
}

}  // namespace
}  // namespace npuforge::vivante
