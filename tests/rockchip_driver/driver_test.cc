#include <thread>

#include "copy_job.h"
#include "devices/conformance.h"
#include "stand_in_rknpu.h"
#include "stand_in_rocket.h"
#include "support/random.h"
#include "targets/rockchip/driver/survey.h"

namespace npuforge::rockchip {
namespace {

using runtime::Access;
using test::DeviceConformance;
using testing::ElementsAre;
using Link = Copy::Link;
using Table = Copy::Table;

std::unique_ptr<runtime::Device> open_device(runtime::SystemCalls& kernel) {
  return open_board(survey(kernel).boards.at(0), kernel);
}

template <typename Kernel>
class BoardRig final : public test::DeviceRig {
  runtime::Device& device() override { return *device_; }
  CopyJob copy(uint64_t job_address, uint64_t from, uint64_t to) override {
    const auto [commands, job] = copy_job({Copy{}}, job_address, from, to);
    return {commands, job.encode()};
  }

  Kernel kernel_;
  std::unique_ptr<runtime::Device> device_ = open_device(kernel_);
};

INSTANTIATE_TEST_SUITE_P(Rocket, DeviceConformance,
                         testing::Values(test::make_rig<BoardRig<StandInRocket>>));
INSTANTIATE_TEST_SUITE_P(Rknpu, DeviceConformance,
                         testing::Values(test::make_rig<BoardRig<StandInRknpu>>));

/// Copies between the slots of one buffer, which is bound for reading and for writing.
class Relay {
 public:
  static constexpr size_t kSlots = 16;

  Relay(runtime::Device& device, const std::vector<Copy>& copies, uint32_t core_mask = 0)
      : device_(device),
        slots_(device.allocate(kSlots * kSlotBytes)),
        commands_(device.allocate(copy_job(copies, 0, 0, 0).commands.size())) {
    const CopyJob built =
        copy_job(copies, commands_->address(), slots_->address(), slots_->address());
    test::write_buffer(*commands_, built.commands);
    job = built.job;
    job.core_mask = core_mask;
  }

  /// For `device`, if that is another than the one that owns the buffers.
  std::unique_ptr<runtime::Submission> prepare(runtime::Device* device = nullptr) {
    const std::vector<runtime::Device::Binding> bindings{{commands_.get(), Access::kRead},
                                                         {slots_.get(), Access::kRead},
                                                         {slots_.get(), Access::kWrite},
                                                         {commands_.get(), Access::kRead}};
    return (device ? *device : device_).prepare(job.encode(), bindings);
  }

  /// Whether new bytes in the first slot arrive in `last`.
  bool delivers(size_t last, runtime::Device* device = nullptr) {
    const std::vector<uint8_t> bytes = random_.bytes(kSlotBytes);
    test::write_buffer(*slots_, bytes);
    prepare(device)->execute();
    return test::read_buffer(*slots_, last * kSlotBytes, kSlotBytes) == bytes;
  }

  Job job;

 private:
  runtime::Device& device_;
  std::unique_ptr<runtime::DeviceBuffer> slots_;
  std::unique_ptr<runtime::DeviceBuffer> commands_;
  test::Random random_{1};
};

/// From slot 0 to slot `count`, a node for each step.
std::vector<Copy> steps(uint32_t count) {
  std::vector<Copy> copies;
  for (uint32_t step = 0; step < count; ++step) copies.push_back({step, step, step + 1});
  return copies;
}

/// From slot 0 to slot 4, changing lists at every node. Slots from 10 up are dead ends.
std::vector<Copy> steps_across_lists() {
  return {{0, 0, 1, 0}, {1, 0, 10, 0}, {3, 3, 4, 0},  {0, 0, 11, 1},
          {1, 1, 2, 1}, {2, 0, 12, 1}, {0, 0, 13, 2}, {2, 2, 3, 2}};
}

template <typename Kernel>
class OnBoard : public testing::Test {
 protected:
  Kernel kernel_;
  std::unique_ptr<runtime::Device> device_ = open_device(kernel_);
};

using Kernels = testing::Types<StandInRocket, StandInRknpu>;
TYPED_TEST_SUITE(OnBoard, Kernels);

TYPED_TEST(OnBoard, ListsKeepInStepWhileSignalsArrive) {
  this->kernel_.interrupts = true;
  EXPECT_FALSE(this->device_->is_simulator());
  EXPECT_TRUE(Relay(*this->device_, steps_across_lists(), 7).delivers(4));
}

TYPED_TEST(OnBoard, AnEmptyJobDoesNothing) { EXPECT_FALSE(Relay(*this->device_, {}).delivers(1)); }

TYPED_TEST(OnBoard, ExecutingAllocatesNothing) {
  Relay relay(*this->device_, steps_across_lists(), 7);
  const auto submission = relay.prepare();
  const size_t before = this->kernel_.driver_allocations();
  submission->execute();
  EXPECT_EQ(this->kernel_.driver_allocations(), before);
}

TYPED_TEST(OnBoard, AHungNpuTimesOut) {
  Relay relay(*this->device_, steps(1));
  this->kernel_.hangs = true;
  EXPECT_THAT([&] { relay.delivers(1); },
              test::fails("waiting for the NPU failed: Connection timed out"));
}

TYPED_TEST(OnBoard, ADamagedTaskNeverReachesTheKernel) {
  Relay relay(*this->device_, steps(2));
  Task& task = relay.job.lists[0][1];
  const Task sound = task;
  const auto prepare = [&] { relay.prepare(); };
  task.commands = 1000;
  EXPECT_THAT(prepare, test::rejects("task 1 of list 0: its 8032 bytes"));
  task.commands = sound.commands - 1;
  EXPECT_THAT(prepare, test::rejects("its last command starts no unit"));
  task.address += 8;
  EXPECT_THAT(prepare, test::rejects("is no multiple of 16"));
  task.address = sound.address + (uint64_t{1} << 32);
  EXPECT_THAT(prepare, test::rejects("outside the job's buffers"));
}

TYPED_TEST(OnBoard, ATableMustBeLoadedByTheListThatAppliesIt) {
  std::vector<Copy> copies = steps(2);
  copies[0].table = Table::kLoads;
  copies[1].table = Table::kApplies;
  Relay(*this->device_, copies).prepare();
  copies[1].list = 1;
  EXPECT_THAT([&] { Relay(*this->device_, copies, 3).prepare(); },
              test::rejects("a look-up table that its job has not loaded"));
}

TYPED_TEST(OnBoard, SharedDevicesRunInSeveralThreads) {
  kernels::Workspace workspace(1);
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([this, sibling = this->device_->share(workspace)] {
      Relay relay(*this->device_, steps(3));
      for (int run = 0; run < 20; ++run) EXPECT_TRUE(relay.delivers(3, sibling.get()));
    });
  }
}

using Rocket = OnBoard<StandInRocket>;

TEST_F(Rocket, ABufferMayLieAtAddressZero) {
  EXPECT_EQ(device_->allocate(1)->address(), 0U);
  EXPECT_TRUE(Relay(*device_, steps(1)).delivers(1));
}

TEST_F(Rocket, AJobThatTheKernelAbandonsInSilenceIsNoticed) {
  Relay relay(*device_, steps(3));
  const auto submission = relay.prepare();
  for (const size_t tasks : {0, 2}) {
    kernel_.tasks_per_job = SIZE_MAX;
    submission->execute();
    kernel_.tasks_per_job = tasks;
    EXPECT_THAT([&] { submission->execute(); }, test::fails("the NPU did not finish its job"));
  }
}

class Rknpu : public OnBoard<StandInRknpu> {
 protected:
  std::vector<std::string> submits_for(const std::vector<Copy>& copies, uint32_t core_mask,
                                       size_t last_slot) {
    EXPECT_TRUE(Relay(*device_, copies, core_mask).delivers(last_slot));
    return std::exchange(kernel_.submits, {});
  }
};

TEST_F(Rknpu, LinkedTasksGoTogetherToTheirCore) {
  EXPECT_THAT(submits_for(steps(5), 4, 5), ElementsAre("2:5"));
}

TEST_F(Rknpu, ASubmitEndsWhereALinkDoesAndTheNextStaysOnItsCore) {
  std::vector<Copy> copies = steps(8);
  copies[1].link = Link::kNone;
  copies[2].link = Link::kSkipsOne;
  copies[5].link = Link::kWrongLength;
  copies[6].node = copies[5].node;
  EXPECT_THAT(submits_for(copies, 0, 8), ElementsAre("1:2", "1:1", "1:3", "1:2"));
}

TEST_F(Rknpu, LongListsAreCutAtANodeIfTheyCanBe) {
  std::vector<Copy> copies(4000, {0, 0, 1});
  copies.resize(8200, {1, 1, 2});
  copies.push_back({2, 2, 3});
  EXPECT_THAT(submits_for(copies, 1, 3), ElementsAre("0:4000", "0:4095", "0:106"));
}

TEST_F(Rknpu, ANodeWithATableGoesAloneAndWithoutPingPong) {
  std::vector<Copy> copies = steps(6);
  copies[2].table = Table::kLoads;
  copies[3].node = copies[2].node;
  EXPECT_THAT(submits_for(copies, 1, 6), ElementsAre("0:2", "0:2 unbanked", "0:2"));
}

TEST_F(Rknpu, SeveralListsGoNodeByNodeOnTheCoresThatTheKernelCanStartTogether) {
  EXPECT_THAT(submits_for(steps_across_lists(), 7, 4),
              ElementsAre("0:1 1:1 2:1", "0:1 1:1", "1:1", "2:1", "0:1"));
  EXPECT_THAT(submits_for({{0, 0, 1, 0}, {0, 0, 10, 1}, {1, 1, 2, 1}}, 5, 2),
              ElementsAre("0:1", "2:1", "2:1"));
}

}  // namespace
}  // namespace npuforge::rockchip
