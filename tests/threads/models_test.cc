// Sessions, applications and librknnrt's contexts on several threads give what they give on one.
#include <atomic>
#include <set>

#include "endurance/rknnrt_workloads.h"
#include "endurance/workloads.h"
#include "rknn_matmul_api.h"
#include "support/testing.h"
#include "targets/rockchip/sim/simulator.h"
#include "together.h"

namespace npuforge::test {
namespace {

constexpr int kThreads = 3;

/// Each thread has an input of its own, so that none can pass with the result of another.
void expect_output(Loaded& model, const std::vector<Bytes>& expected, int thread) {
  for (int run = 0; run < 2; ++run) EXPECT_TRUE(model.run(thread) == expected[thread]) << thread;
}

/// Duplicates come and go while the original runs, and it goes before the last of them.
void expect_duplicates_to_work(const Workload& workload, StandInKernel* kernel) {
  const std::vector<Bytes> expected = undisturbed_outputs(workload, kThreads);
  std::unique_ptr<Loaded> original = workload.load(kernel);
  std::vector<std::unique_ptr<Loaded>> duplicates(kThreads);
  together(kThreads, [&](int thread) {
    for (int round = 0; round < 2; ++round) {
      if (thread != 0) duplicates[thread] = original->duplicate();
      expect_output(thread == 0 ? *original : *duplicates[thread], expected, thread);
    }
  });
  together(kThreads, [&](int thread) {
    if (thread == 0) return original.reset();
    expect_output(*duplicates[thread], expected, thread);
    duplicates[thread].reset();
  });
}

class OnThreads : public testing::TestWithParam<std::string> {
 protected:
  const Workload workload_ = make_workload(GetParam(), Size::kSmall);
};

std::string name_of(const testing::TestParamInfo<std::string>& each) { return each.param; }

using Apart = OnThreads;
INSTANTIATE_TEST_SUITE_P(Each, Apart, testing::ValuesIn(all_workloads()), name_of);

/// Nothing has run before, so the threads also meet at whatever is set up on first use.
TEST_P(Apart, ThreadsLoadRunAndDestroyTheirOwn) {
  std::vector<Bytes> outputs(kThreads);
  together(kThreads, [&](int thread) {
    const std::unique_ptr<StandInKernel> kernel = workload_.make_kernel();
    for (int round = 0; round < 2; ++round)
      outputs[thread] = workload_.load(kernel.get())->run(thread);
  });
  EXPECT_TRUE(outputs == undisturbed_outputs(workload_, kThreads));
}

std::vector<std::string> workloads_that_share() {
  std::vector<std::string> names = all_workloads();
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with("matmul") || name == "phoenix" || name == "amdxdna";
  });
  return names;
}

using Sharing = OnThreads;
INSTANTIATE_TEST_SUITE_P(Each, Sharing, testing::ValuesIn(workloads_that_share()), name_of);

TEST_P(Sharing, ThreadsShareAProgramAndDeviceMemory) {
  expect_duplicates_to_work(workload_, workload_.make_kernel().get());
}

/// One call each. Whole Sessions would hide a race here from ThreadSanitizer, unless they happened
/// to overlap, since their reference counts order the threads.
TEST(SharedMemory, ThreadsGetAddressesOfTheirOwn) {
  kernels::Workspace workspace(1);
  std::vector<std::unique_ptr<runtime::Device>> devices;
  devices.push_back(rockchip::make_simulator(workspace));
  while (devices.size() < kThreads) devices.push_back(devices[0]->share(workspace));
  std::vector<std::unique_ptr<runtime::DeviceBuffer>> buffers(kThreads);
  together(kThreads, [&](int thread) { buffers[thread] = devices[thread]->allocate(1); });
  std::set<uint64_t> addresses;
  for (const auto& buffer : buffers) addresses.insert(buffer->address());
  EXPECT_THAT(addresses, testing::SizeIs(kThreads));
}

using VendorsProgram = SharedDataTest;

TEST_F(VendorsProgram, ContextsShareAnRknnFile) {
  const std::string path = shared_path("rockchip/two_conv/two_conv_v6.rknn");
  expect_duplicates_to_work({[&](StandInKernel* /*kernel*/) { return load_rknn_context(path); }},
                            nullptr);
}

TEST(OneContext, CallsTakeTurnsUntilAnotherThreadDestroysIt) {
  rknn_matmul_info info{32, 32, 32, RKNN_INT8_MM_INT8_TO_INT32};
  rknn_matmul_io_attr attrs{};
  rknn_matmul_ctx context = 0;
  ASSERT_EQ(rknn_matmul_create(&context, &info, &attrs), RKNN_SUCC);
  std::vector<rknn_tensor_mem*> memories;
  for (rknn_matmul_tensor_attr* attr : {&attrs.A, &attrs.B, &attrs.C}) {
    memories.push_back(rknn_create_mem(context, attr->size));
    std::fill_n(static_cast<uint8_t*>(memories.back()->virt_addr), attr->size, 2);
    ASSERT_EQ(rknn_matmul_set_io_mem(context, memories.back(), attr), RKNN_SUCC);
  }

  // Relaxed, so that counting orders nothing between the threads.
  std::atomic<int> runs = 0;
  together(kThreads, [&](int thread) {
    int result = RKNN_SUCC;
    while (result == RKNN_SUCC) {
      const bool has_seen_enough = runs.fetch_add(1, std::memory_order_relaxed) >= 100;
      if (thread == 0 && has_seen_enough) {
        EXPECT_EQ(rknn_matmul_destroy(context), RKNN_SUCC);
      }
      result = rknn_matmul_set_core_mask(context, static_cast<rknn_core_mask>(1 << thread));
      if (result == RKNN_SUCC) result = rknn_matmul_run(context);
    }
    EXPECT_EQ(result, RKNN_ERR_CTX_INVALID);
  });
  const auto* c = static_cast<const int32_t*>(memories.back()->virt_addr);
  EXPECT_THAT(std::vector(c, c + 32 * 32), testing::Each(32 * 2 * 2));
  for (rknn_tensor_mem* memory : memories) EXPECT_EQ(rknn_destroy_mem(0, memory), RKNN_SUCC);
}

}  // namespace
}  // namespace npuforge::test
