#include <algorithm>
#include <cerrno>

#include "base/file.h"
#include "devices/census.h"
#include "loopback.h"
#include "npuforge/dataflow.h"
#include "stand_in_amdxdna.h"
#include "support/random.h"
#include "support/testing.h"
#include "targets/xdna/cores/prebuilt.h"
#include "targets/xdna/driver/amdxdna_device.h"
#include "targets/xdna/sim/host_core.h"
#include "targets/xdna/vendor/sequence.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge::xdna {
namespace {

using Bytes = std::vector<uint8_t>;
using test::fails;
using test::rejects;
using testing::HasSubstr;

const Board kBoard{StandInAmdxdna::kNode};

/// `loopback` with the entry point that mlir-aie writes.
Overlay loopback_for_transactions() {
  using enum EntryArgument::Role;
  Overlay overlay = loopback();
  overlay.functional = 0;
  overlay.arguments = {{"opcode", kOpcode, 0, 8},
                       {"instr", kSequenceAddress, 8, 8},
                       {"ninstr", kSequenceWords, 16, 4}};
  for (uint32_t i = 0; i < 5; ++i) overlay.arguments.push_back({"bo", kBuffer, 0x14 + 8 * i, 8});
  return overlay;
}

Bytes call(Device& device, const Words& sequence, const Bytes& input) {
  const auto in = device.allocate(input.size());
  const auto out = device.allocate(input.size());
  std::ranges::copy(input, in->bytes().begin());
  in->sync_to_device();
  device.call(sequence, std::array{in.get(), out.get()});
  out->sync_from_device();
  return {out->bytes().begin(), out->bytes().end()};
}

void expect_a_copy(Device& device, int bytes) {
  const Bytes input = test::Random(bytes).bytes(bytes);
  EXPECT_EQ(call(device, encode_seq(copy_of(bytes)), input), input);
}

Finding finding(StandInAmdxdna& kernel, std::string_view subject) {
  const std::vector<Finding> findings = survey(kernel).findings;
  return *std::ranges::find(findings, subject, &Finding::subject);
}

TEST(Driver, RunsASeqWithEitherKindOfAddress) {
  for (const bool translates : {false, true}) {
    StandInAmdxdna kernel;
    kernel.translates_addresses = translates;
    kernel.interrupts = translates;
    const auto device = open_board(kBoard, loopback(), kernel);
    for (const int bytes : {4, 5000, 64}) expect_a_copy(*device, bytes);
    EXPECT_EQ(kernel.last_header, 0x3000B001U);
    EXPECT_EQ(kernel.last_functional, 1U);
    EXPECT_EQ(kernel.contexts_made, 1);
  }
}

TEST(Driver, RunsTransactionsOfDifferentLengths) {
  StandInAmdxdna kernel;
  const auto device = open_board(kBoard, loopback_for_transactions(), kernel);
  Transaction transaction{{}, copy_of(256)};
  for (const size_t length : {5, 2000}) {
    transaction.commands.resize(length, {Opaque{"no-op", true, {5}}});
    const Bytes input = test::Random(length).bytes(256);
    EXPECT_EQ(call(*device, encode_transaction(transaction), input), input);
  }
  EXPECT_EQ(kernel.last_header, 0x30010001U);
}

TEST(Driver, RefusesHostKernelsAndADamagedPdiBeforeItOpensTheNode) {
  StandInAmdxdna kernel;
  Overlay overlay = loopback();
  Bytes pdi(overlay.pdi.view().begin(), overlay.pdi.view().end());
  pdi[0x40] ^= 1;
  overlay.pdi = base::SharedBytes(pdi);
  EXPECT_THAT([&] { open_board(kBoard, overlay, kernel); }, rejects("bad checksum"));
  overlay.host_kernels = "core 0 2\n";
  EXPECT_THAT([&] { open_board(kBoard, overlay, kernel); }, rejects("cannot run on a board"));
  EXPECT_EQ(kernel.calls(), 0);
}

TEST(Driver, RefusesWhatTheEntryPointCannotTake) {
  StandInAmdxdna kernel;
  const auto call_on = [&](const Overlay& overlay, const Words& sequence) {
    return [=, &kernel] { call(*open_board(kBoard, overlay, kernel), sequence, Bytes(4)); };
  };
  const Words seq = encode_seq(copy_of(4));
  EXPECT_THAT(call_on(loopback_for_transactions(), seq),
              rejects("takes a transaction, not a .seq"));
  EXPECT_THAT(call_on(loopback(), encode_transaction({})), rejects("takes a .seq, not a"));
  Overlay overlay = loopback();
  overlay.arguments.back().offset = 72;
  EXPECT_THAT(call_on(overlay, seq), rejects("'out', of 8 bytes at offset 72, does not fit"));
  overlay.arguments.resize(3);
  EXPECT_THAT(call_on(overlay, seq), rejects("up to 1 buffers, not 2"));
  overlay.columns = 8;
  EXPECT_THAT(call_on(overlay, seq), fails("cannot get 8 of the NPU's columns"));
}

TEST(Driver, StartsAfreshAfterACallThatDidNotEnd) {
  StandInAmdxdna kernel;
  const auto device = open_board(kBoard, loopback(), kernel);
  EXPECT_THAT([&] { call(*device, encode_seq({{WaitForToken{}}}), Bytes(4)); },
              fails("the sequence did not end, and the kernel stopped it"));
  kernel.hangs = true;
  EXPECT_THAT([&] { expect_a_copy(*device, 4); }, fails("did not end within 10 s"));
  kernel.hangs = false;
  expect_a_copy(*device, 4);
  EXPECT_EQ(kernel.contexts_made, 3);
}

TEST(Runner, TakesTheBoardAndItsBuffersOutliveIt) {
  const test::ScratchFolder folder;
  const Bytes input = test::Random(0).bytes(256);
  StandInAmdxdna kernel;
  std::optional<AppBuffer> kept;
  {
    AppRunner app(write_copier(folder, loopback(), 256), {}, kernel);
    EXPECT_EQ(app.device(), "board");
    EXPECT_EQ(output_of(app, input), input);
    EXPECT_EQ(kernel.last_header, 0x3000B001U);
    EXPECT_THAT([&] { output_of(app, Bytes(252)); }, rejects("buffer 0 has 252 bytes"));
    kept = app.allocate(4);
  }
  kept->bytes()[0] = 1;
  kept->sync_to_npu();
}

TEST(Runner, TakesTheSimulatorWhenTheBoardWillNotDoUnlessTheUserInsists) {
  const test::ScratchFolder folder;
  const Bytes input = test::Random(0).bytes(256);
  const auto expect_no_board = [&](const Overlay& overlay, StandInAmdxdna& kernel,
                                   const char* reason) {
    const std::string xclbin = write_copier(folder, overlay, 256);
    AppRunner app(xclbin, {}, kernel);
    EXPECT_EQ(app.device(), "sim");
    EXPECT_EQ(output_of(app, input), input);
    EXPECT_THAT([&] { AppRunner(xclbin, {.device = DeviceChoice::kBoard}, kernel); },
                testing::ThrowsMessage<Error>(HasSubstr(reason)));
    EXPECT_EQ(kernel.contexts_made, 0);
  };
  StandInAmdxdna working, denied, strix("17F0");
  denied.open_error = EACCES;
  expect_no_board(loopback(), denied, "usermod");
  expect_no_board(loopback(), strix, "Strix");
  Overlay with_host_kernels = loopback();
  with_host_kernels.host_kernels = "core 0 2\nacquire 48 -1\n";
  expect_no_board(with_host_kernels, working, "cannot run on a board");
}

TEST(Runner, RunsAmdsEdgeDetectorOnABoardAsOnTheSimulator) {
  const char* riallto = std::getenv("RIALLTO_DIR");
  if (riallto == nullptr) GTEST_SKIP() << "RIALLTO_DIR does not name a copy of AMDResearch/Riallto";
  const std::string xclbin =
      std::string(riallto) + "/npu/lib/applications/binaries/edge_detect_720p.xclbin";
  StandInAmdxdna kernel;
  kernel.cores =
      host_cores(prebuilt_binding(to_string(read_xclbin(base::map_file(xclbin)).uuid)).value());
  AppRunner board(xclbin, {.device = DeviceChoice::kBoard}, kernel);
  AppRunner simulator(xclbin, {.device = DeviceChoice::kSimulator}, kernel);
  EXPECT_EQ(kernel.contexts_made, 1);

  const Bytes frame = test::Random(0).bytes(1280 * 720 * 4);
  Bytes last;
  for (const int threshold : {40, 40, 100}) {
    for (AppRunner* app : {&board, &simulator}) app->set("threshold_0.thresholdValue", threshold);
    const Bytes output = output_of(board, frame);
    EXPECT_TRUE(output == output_of(simulator, frame));
    EXPECT_FALSE(output == last);
    last = output;
  }
}

TEST(Doctor, FindsAWorkingLaptop) {
  StandInAmdxdna kernel;
  const Survey found = survey(kernel);
  ASSERT_EQ(found.boards.size(), 1U);
  EXPECT_TRUE(std::ranges::all_of(found.findings, &Finding::present));
  EXPECT_THAT(found.findings[1].detail, HasSubstr("/dev/accel/accel0, with firmware 1.5.2.380"));
}

TEST(Doctor, NamesADeniedNodeAndALowLimit) {
  StandInAmdxdna kernel;
  kernel.lockable_bytes = 8 << 20;
  EXPECT_THAT(finding(kernel, "permission").detail, HasSubstr("64 MiB in memory: that is above"));
  EXPECT_TRUE(survey(kernel).boards.empty());
  kernel.open_error = EACCES;
  EXPECT_THAT(finding(kernel, "permission").detail, HasSubstr("usermod"));
  EXPECT_TRUE(finding(kernel, "driver").present);
}

TEST(Doctor, NamesAndRefusesStrix) {
  StandInAmdxdna kernel("17F0");
  EXPECT_THAT(finding(kernel, "npu").detail, HasSubstr("Strix"));
  EXPECT_TRUE(survey(kernel).boards.empty());
}

TEST(Doctor, NamesAMissingDriverAndOpensNoOtherDriversNode) {
  StandInAmdxdna kernel;
  kernel.files["/sys/class/accel/accel0/device/uevent"] = "DRIVER=intel_vpu\n";
  EXPECT_TRUE(finding(kernel, "npu").present);
  EXPECT_THAT(finding(kernel, "driver").detail, HasSubstr("CONFIG_DRM_ACCEL_AMDXDNA"));
  EXPECT_EQ(finding(kernel, "permission").detail, "there is no device node to open");
}

TEST(Linux, MapsAFileAtAMultipleOfItsSize) {
  constexpr size_t kBytes = 64 << 10;  // within the smallest limit on locked memory
  const test::ScratchFolder folder;
  const Bytes contents = test::Random(1).bytes(kBytes);
  base::write_file(folder.path("heap"), {contents});
  runtime::SystemCalls& system = runtime::linux_system_calls();
  const test::Census before = test::take_census();
  const int file = system.open(folder.path("heap"));
  uint8_t* address = nullptr;
  ASSERT_EQ(system.map_aligned(file, 0, kBytes, address), 0);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(address) % kBytes, 0U);
  EXPECT_TRUE(std::equal(contents.begin(), contents.end(), address));
  system.unmap(address, kBytes);
  system.close(file);
  EXPECT_EQ(system.map_aligned(file, 0, kBytes, address), -EBADF);
  test::expect_no_growth_since(before);
}

}  // namespace
}  // namespace npuforge::xdna
