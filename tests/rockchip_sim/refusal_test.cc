#include "rockchip_sim/rig.h"

namespace npuforge::rockchip {
namespace {

using test::rejects;

class Refusals : public testing::Test {
 protected:
  Refusals() {
    rig_ = {random_.bytes(shape_.input().bytes()), random_.bytes(shape_.weight_bytes()),
            random_.bytes(shape_.output().bytes()), Bytes(shape_.output().bytes())};
  }

  TaskBuilder convolution() const {
    return test::convolution_task(shape_, Rig::kInput, Rig::kWeights, Rig::kOutput);
  }
  TaskBuilder copy() const { return test::copy_task(shape_.output(), Rig::kInput, Rig::kOutput); }
  TaskBuilder pooling() const {
    return test::pooling_task(shape_.output(), shape_.window, Rig::kInput, Rig::kOutput);
  }
  std::function<void()> running(const TaskBuilder& task) const {
    return [this, task] { rig_.run(task); };
  }

  Random random_{1};
  kernels::WindowAxis axis_{.input = 4, .output = 4, .taps = 3, .pad_before = 1};
  test::ConvolutionShape shape_{{axis_, axis_}, 48, 32};
  Rig rig_;
};

TEST_F(Refusals, TheBanksOfTheCbufAddUpToTwelve) {
  EXPECT_NO_THROW(rig_.run(convolution()));
  EXPECT_THAT(running(convolution().set(cna::data_banks, 2)),
              rejects("2 for data and 11 for weights"));
}

TEST_F(Refusals, ARowTakesItsEntries) {
  EXPECT_THAT(running(convolution().set(cna::entries_per_row, 3)),
              rejects("CNA.entries_per_row = 3, but the tile needs 4"));
}

TEST_F(Refusals, TheTileFitsItsBanks) {
  EXPECT_NO_THROW(rig_.run(convolution().set(cna::entries_per_row, 128)));
  EXPECT_THAT(running(convolution().set(cna::entries_per_row, 129)),
              rejects("the tile takes 2 CBUF banks"));
}

TEST_F(Refusals, AKernelFitsItsBanks) {
  shape_.input_channels = 4096;
  EXPECT_THAT(running(convolution().set({{cna::data_banks, 11}, {cna::weight_banks, 1}})),
              rejects("one kernel takes 2 CBUF banks"));
}

TEST_F(Refusals, EveryDmaStaysInsideABuffer) {
  const auto moved = [&](TaskBuilder task, const Field& address, int bytes) {
    return running(task.set(address, task[address] + bytes));
  };
  EXPECT_THAT(moved(convolution(), cna::feature_address, 1),
              rejects("the features, 768 bytes at 0x200001, lies outside"));
  EXPECT_THAT(moved(convolution(), cna::weight_address, 1), rejects("the weights"));
  EXPECT_THAT(moved(convolution(), dpu::destination, 1), rejects("the destination"));
  EXPECT_THAT(moved(copy(), dpu_rdma::source, 257), rejects("the source"));
  EXPECT_THAT(moved(copy(), dpu_rdma::surface_skip, -257), rejects("the source"));
  EXPECT_THAT(moved(pooling(), ppu_rdma::source, 257), rejects("the source"));
  EXPECT_THAT(moved(pooling(), ppu::destination, 1), rejects("the destination"));
  EXPECT_THAT(running(copy().set({{dpu::bs_bypass, 0},
                                  {dpu::bs_multiply_bypass, 0},
                                  {dpu::bs_multiplier_from_memory, 1},
                                  {dpu_rdma::bs_fetch_multiplier, 1}})),
              rejects("the operands"));
  EXPECT_THAT(running(copy().set(dpu::destination, Rig::kInput)), rejects("read-only"));
}

TEST_F(Refusals, ADestinationMayNotOverlapItself) {
  EXPECT_THAT(running(copy().set(dpu::group_pitch, 0)), rejects("overlap itself"));
}

TEST_F(Refusals, AnUnmodelledFieldIsNamed) {
  for (const Register& each : kRegisters) {
    for (const Field& field : fields_of(each.offset)) {
      if (field.kind != FieldKind::kUnmodelled) continue;
      EXPECT_THAT(running(convolution().set(field, 1)), rejects(name_of(field) + " = 1"));
    }
  }
}

TEST_F(Refusals, AnUnmodelledValueIsNamed) {
  EXPECT_THAT(running(convolution().set(cna::mode, 1)), rejects("CNA.mode = 1 is not modelled"));
  EXPECT_THAT(running(convolution().set(cna::precision, 6)), rejects("CNA.precision = 6"));
  EXPECT_THAT(running(convolution().set(dpu_rdma::main_disable, 0)), rejects("main_disable = 0"));
  EXPECT_THAT(running(copy().set(dpu::output_precision, 6)), rejects("DPU.output_precision = 6"));
  EXPECT_THAT(
      running(copy().set({{dpu::ew_bypass, 0}, {dpu::ew_op_bypass, 0}, {dpu::ew_alu_op, 7}})),
      rejects("DPU.ew_alu_op = 7"));
  EXPECT_THAT(running(pooling().set(ppu_rdma::element_size, 0)), rejects("PPU_RDMA.element_size"));
  EXPECT_THAT(running(TaskBuilder(kCna.enable_bit)), rejects("starting the units 0x1"));
}

TEST_F(Refusals, BitsAndRegistersOutsideTheDescriptionAreNamed) {
  EXPECT_THAT(running(copy().append(dpu::width, 0x2003)),
              rejects("the bits 0x2000 of DPU.cube_width"));
  EXPECT_THAT(running(copy().append(Field{{}, 0x4018}, 0)), rejects("writes 0x4018"));
}

TEST_F(Refusals, ATableHas513Entries) {
  TaskBuilder task = copy();
  use_table(task, [](int) { return 0; });
  EXPECT_THAT(running(task.append(dpu::lut_entry, 0)), rejects("DPU.lut_index = 513"));
}

TEST_F(Refusals, ATaskEndsWithItsTrailer) {
  Bytes task = copy().bytes();
  task.resize(task.size() - Command::kBytes);
  EXPECT_THAT([&] { rig_.run(task); }, rejects("the marker and the start word"));
}

TEST_F(Refusals, ATaskWithFlippedBitsRunsOrIsRefused) {
  std::vector<TaskBuilder> tasks{convolution(), copy(), pooling(),
                                 copy().set(dpu::transpose_atoms, 1)};
  tasks.push_back(convolution().set({{dpu::ew_bypass, 0},
                                     {dpu::ew_op_bypass, 0},
                                     {dpu::ew_alu_op, 2},
                                     {dpu::ew_from_memory, 1},
                                     {dpu_rdma::ew_disable, 0},
                                     {dpu_rdma::ew_mode, 1},
                                     {dpu_rdma::ew_size, 1},
                                     {dpu_rdma::ew_address, Rig::kOperands}}));
  use_table(tasks.emplace_back(convolution()), [](int input) { return input / 256; });
  for (const bool depthwise : {false, true}) {
    const test::ConvolutionShape halves{shape_.window,      12, 12, depthwise, Precision::kFloat16,
                                        Precision::kFloat16};
    tasks.push_back(test::convolution_task(halves, Rig::kInput, Rig::kWeights, Rig::kOutput));
  }
  tasks.push_back(test::convolution_task({shape_.window, 20, 20, true}, Rig::kInput, Rig::kWeights,
                                         Rig::kOutput));

  int ran = 0;
  test::for_all_seeds(6000, [&](Random& random) {
    const TaskBuilder& task = tasks[random.between(0, tasks.size() - 1)];
    std::vector<Command> commands = task.commands();
    const int last = std::min(commands.size(), kRegisters.size()) - 1;
    for (int flips = random.between(1, 3); flips > 0; --flips) {
      Command& command = commands[random.between(0, last)];
      const int bit = random.chance(0.9) ? random.one_of({16, 32}) + random.between(0, 15)
                                         : random.between(0, 63);
      command = Command::decode(command.encode() ^ uint64_t{1} << bit);
    }
    std::vector<uint64_t> words(commands.size());
    std::ranges::transform(commands, words.begin(), &Command::encode);
    try {
      rig_.run(bytes_from(words));
      ++ran;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kBadInput) << error.what();
    }
  });
  EXPECT_GT(ran, 500);
}

}  // namespace
}  // namespace npuforge::rockchip
