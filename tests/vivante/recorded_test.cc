// The simulator and the compiler against bytes that Mesa made.
#include "base/file.h"
#include "recorded_case.h"
#include "rig.h"
#include "runtime/memory_image.h"
#include "targets/vivante/hw/commands.h"
#include "targets/vivante/hw/tp_descriptor.h"
#include "targets/vivante/sim/simulator.h"

namespace npuforge::vivante {
namespace {

using Recorded = test::SharedDataTest;

std::vector<RecordedCase> correct_cases() {
  std::vector<RecordedCase> cases = RecordedCase::load_all("a311d");
  EXPECT_EQ(cases.size(), 49U);
  std::ranges::move(RecordedCase::load_all("imx8mp"), std::back_inserter(cases));
  EXPECT_EQ(cases.size(), 49U + 58U);
  return cases;
}

int simulated_error(const RecordedCase& recorded) {
  test::Random random(1);
  const test::Tensors inputs = test::random_inputs(recorded.graph, random);
  return test::largest_difference(recorded.simulate(inputs), recorded.compute_exactly(inputs),
                                  recorded.graph.tensors[0].type);
}

TEST_F(Recorded, MesasJobsSimulateWithinOneStepOfExactArithmetic) {
  for (const RecordedCase& recorded : correct_cases())
    EXPECT_LE(simulated_error(recorded), 1) << recorded.chip->target << ' ' << recorded.name;
}

TEST_F(Recorded, WhatMesaMiscompiledComesOutWrongButRightFromOurCompiler) {
  const std::vector<RecordedCase> cases = RecordedCase::load_all("miscompiled");
  EXPECT_EQ(cases.size(), 8U);
  for (const RecordedCase& recorded : cases) {
    SCOPED_TRACE(recorded.name);
    EXPECT_GT(simulated_error(recorded), 8);  // what Mesa's own tests let pass
    test::Random random(2);
    expect_runs_on_npu(recorded.graph, random, *recorded.chip);
  }
}

/// Words with their addresses removed.
std::vector<uint32_t> descriptor_words(base::ByteView bytes, const DescriptorFormat& format) {
  std::vector<uint32_t> words = base::values_of<uint32_t>(bytes);
  for (const Field& field : format.fields) {
    if (field.kind != FieldKind::kAddress) continue;
    const Bits& bits = field.pieces[0];
    words.at(bits.word) &= static_cast<uint32_t>(~uint64_t{0} << bits.width());
  }
  return words;
}

/// Each descriptor's address is replaced by the rank of its name, so the order of jobs counts.
std::vector<uint32_t> command_words(base::ByteView stream,
                                    const std::map<std::string, uint64_t>& addresses) {
  std::vector<uint32_t> words = base::values_of<uint32_t>(stream);
  uint32_t rank = 0;
  for (const auto& [name, address] : addresses) {
    ++rank;
    for (uint32_t& word : words) {
      if ((word & ~kDescriptorTagMask) == address) word = rank << 16 | (word & kDescriptorTagMask);
    }
  }
  return words;
}

void expect_same_buffer(const std::string& name, base::ByteView ours,
                        const std::vector<uint8_t>& theirs) {
  SCOPED_TRACE(name);
  if (name.ends_with("_coef") || name.ends_with("_lut")) {
    // Mesa allocates for the worst case and leaves the rest zero.
    std::vector<uint8_t> extended(ours.begin(), ours.end());
    extended.resize(std::max(ours.size(), theirs.size()));
    EXPECT_TRUE(std::equal(theirs.begin(), theirs.end(), extended.begin(), extended.end()));
    return;
  }
  const DescriptorFormat& format =
      name.ends_with("_nn") ? NnDescriptor::format() : TpDescriptor::format();
  EXPECT_EQ(descriptor_words(ours, format), descriptor_words(theirs, format));
}

void expect_same_bytes(const RecordedCase& recorded) {
  const runtime::Program program = compile(recorded.graph, {}, *recorded.chip);
  const runtime::MemoryImage image(program);
  std::map<std::string, uint64_t> our_addresses;
  std::map<std::string, uint64_t> their_addresses;
  base::ByteView commands;
  for (runtime::BufferId id = 0; id < program.buffers.size(); ++id) {
    const std::string& name = program.buffers[id].name;
    if (name == "cmd0") commands = image.bytes(id);
    if (!name.starts_with("job")) continue;
    ASSERT_TRUE(recorded.job_buffers.contains(name)) << name;
    expect_same_buffer(name, image.bytes(id), recorded.job_buffers.at(name).bytes);
    our_addresses[name] = image.address(id);
    their_addresses[name] = recorded.job_buffers.at(name).address;
  }
  EXPECT_EQ(our_addresses.size(), recorded.job_buffers.size());
  EXPECT_EQ(command_words(commands, our_addresses),
            command_words(recorded.commands, their_addresses));
}

TEST_F(Recorded, OurCompilerEmitsMesasBytesApartFromAddresses) {
  for (const RecordedCase& recorded : correct_cases()) {
    const Chip& chip = *recorded.chip;
    SCOPED_TRACE(std::string(chip.target) + ' ' + recorded.name);
    expect_same_bytes(recorded);
    // With equal results, the addresses that the comparison leaves out are right as well.
    test::Random random(3);
    const test::Tensors inputs = test::random_inputs(recorded.graph, random);
    EXPECT_TRUE(test::run_program(compile(recorded.graph, {}, chip),
                                  Simulator(1, chip).device.get(),
                                  inputs)[0] == recorded.simulate(inputs));
  }
}

// NXP's kernel driver runs this job to reset the NPU. It averages 2x2 pixels.
TEST_F(Recorded, TheVendorsJobForTheImx8mpRuns) {
  const auto read = [](const std::string& part) {
    return base::values_of<uint8_t>(
        base::map_file(test::shared_path("vivante/vendor/imx8mp_reset_" + part + ".bin")).view());
  };
  std::vector<uint8_t> job = read("nn");
  std::vector<uint8_t> coefficients = read("coef");
  std::vector<uint8_t> input(6, 0x33);
  std::vector<uint8_t> output(3);
  std::array<uint64_t, 2> writes{};
  kernels::Workspace workspace(1);
  const auto submission =
      simulate(imx8mp(), read("cmd"),
               runtime::SimulatedMemory({{0xDFF47000, job, false, writes.data()},
                                         {0xDFF48000, coefficients, false, writes.data()},
                                         {0xDFF6F000, input, false, &writes[1]},
                                         {0xDFF6E000, output, true, &writes[1]}}),
               workspace);
  submission->execute();
  EXPECT_THAT(output, testing::ElementsAre(0x33, 0x33, 0));
  std::ranges::copy(std::array<uint8_t, 6>{0, 10, 250, 30, 40, 100}, input.begin());
  submission->execute();
  EXPECT_THAT(output, testing::ElementsAre(20, 100, 0));
}

TEST_F(Recorded, TheInitialStreamIsMesas) {
  EXPECT_EQ(CommandWriter::initial_stream(),
            base::values_of<uint8_t>(base::map_file(test::shared_path("vivante/init.bin")).view()));
}

}  // namespace
}  // namespace npuforge::vivante
