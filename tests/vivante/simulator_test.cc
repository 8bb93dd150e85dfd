// The simulator on jobs that are damaged, unusual or changed under it.
#include "targets/vivante/sim/simulator.h"
#include "rig.h"
#include "targets/vivante/compile/tp_jobs.h"
#include "targets/vivante/hw/commands.h"
#include "targets/vivante/sim/tp_unit.h"

namespace npuforge::vivante {
namespace {

using test::rejects;

/// One 1x1 job by hand: (5 + 1 * first plane + 3 * second plane) / 2 over four pixels.
class NnSimulation : public testing::Test {
 protected:
  static constexpr uint32_t kJob = 0x1000;
  static constexpr uint32_t kCoefficients = 0x2000;
  static constexpr uint32_t kData = 0x3000;

  NnSimulation() {
    job_ = describe({.input = {2, 2, 2}, .output = {2, 2, 1}, .scale = 0.5F}, a311d());
    job_.coefficient_address = kCoefficients >> 6;
    job_.input_address = kData;
    job_.output_address = kData + 8;
    coefficients_[0] = 64;
    // Width, count, first weight, bias, second weight, offset.
    std::ranges::copy(std::vector<uint8_t>{0, 1, 0, 1, 5, 0, 0, 0, 3, 0, 0, 0, 0},
                      &coefficients_[64]);
    CommandWriter writer;
    const size_t site = writer.start_nn();
    commands_ = std::move(writer).finish();
    base::store(&commands_[site], kJob);
  }

  std::unique_ptr<runtime::Submission> load(
      std::shared_ptr<runtime::Budget> budget = std::make_shared<runtime::Budget>(kKeptJobBytes)) {
    if (job_bytes_.empty()) job_bytes_ = pack(job_);
    return simulate(
        a311d(), commands_,
        runtime::SimulatedMemory({{kJob, job_bytes_, false, &job_writes_},
                                  {kCoefficients, coefficients_, false, &coefficient_writes_},
                                  {kData, data_, true, &data_writes_}}),
        workspace_, std::move(budget));
  }
  std::function<void()> loading() {
    return [this] { load(); };
  }
  std::vector<uint8_t> output() const { return {data_.begin() + 8, data_.end()}; }

  NnDescriptor job_;
  std::vector<uint8_t> job_bytes_;
  std::vector<uint8_t> commands_;
  std::vector<uint8_t> coefficients_ = std::vector<uint8_t>(128);
  std::vector<uint8_t> data_{0, 1, 10, 255, 0, 0, 20, 255, 0, 0, 0, 0};
  uint64_t job_writes_ = 0;
  uint64_t coefficient_writes_ = 0;
  uint64_t data_writes_ = 0;
  kernels::Workspace workspace_{1};
};

TEST_F(NnSimulation, RoundsTiesUpwardAndSaturates) {
  load()->execute();
  EXPECT_THAT(output(), testing::ElementsAre(3, 3, 38, 255));
}

TEST_F(NnSimulation, DecodesWeightsAgainOnceTheyAreWritten) {
  const auto submission = load();
  submission->execute();
  coefficients_[64 + 8] = 0;
  ++coefficient_writes_;
  submission->execute();
  EXPECT_THAT(output(), testing::ElementsAre(3, 3, 8, 130));
}

TEST_F(NnSimulation, KeepsNoDecodedJobPastItsBudget) {
  const auto budget = std::make_shared<runtime::Budget>(0);
  const runtime::Budget::Charge others(*budget, 4 * coefficients_.size());
  const auto submission = load(budget);
  EXPECT_FALSE(budget->is_exceeded());
  submission->execute();
  EXPECT_FALSE(budget->is_exceeded());
  EXPECT_THAT(output(), testing::ElementsAre(3, 3, 38, 255));
  coefficients_[64 + 8] = 0;  // unannounced, so only a job that was dropped sees it
  submission->execute();
  EXPECT_THAT(output(), testing::ElementsAre(3, 3, 8, 130));
}

TEST_F(NnSimulation, MaxPoolingKeepsTheLargestOfFour) {
  job_.pooling = NnDescriptor::kMaxPooling;
  job_.pooling_is_3x3 = 0;
  data_[7] = data_[3] = 0;
  load()->execute();
  EXPECT_THAT(output(), testing::ElementsAre(38, 0, 0, 0));
}

TEST_F(NnSimulation, OperandsWrapAtTheEndsOfTheirRings) {
  data_.assign(128, 9);
  job_.input_ring_size = job_.output_ring_size = 1;
  job_.input_ring_end = (kData + 64) >> 6;
  job_.output_ring_end = (kData + 128) >> 6;
  job_.input_address = kData + 61;
  job_.output_address = kData + 127;
  job_.output_row_bytes = 3;
  std::ranges::copy(std::vector<uint8_t>{0, 1, 10}, &data_[61]);
  std::ranges::copy(std::vector<uint8_t>{255, 0, 0, 20, 255}, data_.begin());
  load()->execute();
  EXPECT_EQ(data_[127], 3);
  EXPECT_THAT(std::vector(&data_[64], &data_[69]), testing::ElementsAre(3, 9, 38, 255, 9));
}

TEST_F(NnSimulation, RefusesARingThatStartsBeforeItsBuffer) {
  data_.resize(128);
  job_.output_ring_size = 3;
  job_.output_ring_end = (kData + 128) >> 6;
  job_.output_address = kData + 127;
  EXPECT_THAT(loading(),
              rejects("the ring buffer of the output, 192 bytes up to 0x3080, lies out"));
}

TEST_F(NnSimulation, RefusesWhatOnlyVersion8Has) {
  job_.depthwise = 1;
  EXPECT_THAT(loading(), rejects("depthwise = 1 is not modelled for the a311d"));
}

TEST_F(NnSimulation, NamesAModeThatItDoesNotModel) {
  job_.prelu = 1;
  EXPECT_THAT(loading(), rejects("NN job at 0x1000: the NN field prelu = 1 is not modelled"));
}

TEST_F(NnSimulation, NamesABitThatBelongsToNoField) {
  job_bytes_ = pack(job_);
  job_bytes_[4 * 25] = 2;
  EXPECT_THAT(loading(), rejects("bits 0x2 of NN word 25"));
}

TEST_F(NnSimulation, NamesAnUnknownState) {
  base::store<uint32_t>(commands_.data(), 0x08010123);
  EXPECT_THAT(loading(), rejects("the state 0x048c is not modelled"));
}

TEST_F(NnSimulation, RefusesAnOutputPastItsBuffer) {
  ++job_.output_address;
  EXPECT_THAT(loading(), rejects("the output, 4 bytes at 0x3009, lies outside"));
}

TEST_F(NnSimulation, RefusesAnOutputInAReadOnlyBuffer) {
  job_.output_address = kCoefficients;
  EXPECT_THAT(loading(), rejects("read-only"));
}

TEST_F(NnSimulation, RefusesAnOutputOverItsInput) {
  job_.output_address = kData + 4;
  EXPECT_THAT(loading(), rejects("overlaps the input"));
}

TEST_F(NnSimulation, RefusesCoefficientsThatEndEarly) {
  job_.kernel_depth = 100;
  EXPECT_THAT(loading(), rejects("coefficients of core 0: the bit stream ends early"));
}

TEST_F(NnSimulation, RefusesChannelsWithoutAKernel) {
  job_.output_channels = 3;
  EXPECT_THAT(loading(), rejects("2 of the 3 output channels have no kernel"));
}

TEST(Simulation, ADamagedProgramRunsOrIsRefused) {
  int refused = 0;
  test::for_all_seeds(600, [&](test::Random& random) {
    test::GraphBuilder builder(random);
    const ir::TensorId image = builder.input({1, 9, 9, 3});
    const ir::Graph graph = builder.finish({builder.convolution(image, {9, {3, 3}, {2, 2}})});
    const Chip& chip = random_chip(random);
    runtime::Program program = compile(graph, {}, chip);
    runtime::Buffer& victim = program.buffers[random.between(1, std::ssize(program.buffers) - 2)];
    std::vector<uint8_t> bytes = base::values_of<uint8_t>(victim.contents.view());
    bytes[random.between(0, std::min<int>(std::ssize(bytes), 160) - 1)] ^= 1
                                                                           << random.between(0, 7);
    victim.contents = base::SharedBytes(std::move(bytes));
    try {
      test::run_program(program, Simulator(1, chip).device.get(),
                        test::random_inputs(graph, random));
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kBadInput);
      ++refused;
    }
  });
  EXPECT_GT(refused, 100);
}

TEST(TpSimulation, TwoBytesFarApartCostNoMemoryForWhatLiesBetween) {
  constexpr int64_t kDistance = int64_t{3} << 30;
  TpDescriptor job;
  job.columns = job.tile_columns = job.tile_column_step = job.loop0_count = 2;
  job.planes = job.rows = job.tile_rows = job.tile_row_step = job.last_column = 1;
  job.loop0_step = kDistance;
  job.output_address = 0x1000;
  std::vector<uint8_t> input{5, 6};
  const base::PageBuffer output(kDistance + 1);
  uint64_t writes = 0;
  const runtime::SimulatedMemory memory(
      {{0, input, false, &writes}, {0x1000, output.span(), true, &writes}});
  const DecodedJob decoded = decode_job(job, memory);
  decoded.run(nullptr);
  EXPECT_EQ(decoded.kernel_bytes, 0U);
  EXPECT_EQ(output.data()[0], 5);
  EXPECT_EQ(output.data()[kDistance], 6);
}

TEST(TpSimulation, StridedCopiesEqualThePlainWalk) {
  test::for_all_seeds(400, [](test::Random& random) {
    const ImageSize image{random.between(1, 9), random.between(1, 9), random.between(1, 9)};
    const ImageSize border{random.between(0, 3), random.between(0, 3), random.between(0, 3)};
    const kernels::Window window{
        {static_cast<int>(image.rows), 1, 1, random.between(1, 3), 1, random.between(0, 2)},
        {static_cast<int>(image.columns), 1, 1, random.between(1, 3), 1, random.between(0, 2)}};
    const ImageSize shuffled{5, 6, image.channels * window.rows.stride * window.columns.stride};
    const auto job = random.one_of({transpose(image, 0), detranspose(image, 0),
                                    pad(image, border, border, 0, a311d()),
                                    reshuffle(window, shuffled, 0, a311d())});
    TpDescriptor part = job.parts[random.between(0, std::ssize(job.parts) - 1)];
    part.input_zero_point = random.between(0, 255);
    part.output_zero_point = random.between(0, 255);
    part.border_value = random.between(-9, 9);

    std::vector<uint8_t> input = random.bytes(image.bytes());
    std::vector<uint8_t> output = random.bytes(job.output_bytes);
    std::vector<uint8_t> expected = output;
    move_plainly(part, TpFunction::of(part, {}), &input[part.input_address],
                 &expected[part.output_address]);

    uint64_t writes = 0;
    part.output_address += 0x10000;
    const runtime::SimulatedMemory memory(
        {{0, input, false, &writes}, {0x10000, output, true, &writes}});
    decode_job(part, memory).run(nullptr);
    EXPECT_EQ(output, expected);
  });
}

}  // namespace
}  // namespace npuforge::vivante
