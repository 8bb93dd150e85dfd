// Neither running nor loading a model again and again makes the process hold more.
#include "devices/census.h"
#include "endurance/workloads.h"
#include "support/testing.h"

namespace npuforge::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int kCycles = 50;  // LeakSanitizer sees a single lost block
#else
constexpr int kCycles = 1'000;
#endif
constexpr int kRuns = 10 * kCycles;
/// A block that is replaced by one of its size may get a few bytes more. The smallest leak there
/// is, 32 bytes in each cycle, is far above this.
constexpr int kHeapAllowance = 256;

class FlatMemory : public testing::TestWithParam<std::string> {
 protected:
  const Workload workload_ = make_workload(GetParam(), Size::kTiny);
  const std::unique_ptr<StandInKernel> kernel_ = workload_.make_kernel();
};

INSTANTIATE_TEST_SUITE_P(Each, FlatMemory, testing::ValuesIn(all_workloads()),
                         [](const auto& each) { return each.param; });

TEST_P(FlatMemory, OverManyRuns) {
  constexpr int kSeeds = 3;
  const std::vector<Bytes> expected = undisturbed_outputs(workload_, kSeeds);
  const std::unique_ptr<Loaded> model = workload_.load(kernel_.get());
  for (int seed = 0; seed < kSeeds; ++seed) model->run(seed);
  const Census before = take_census();
  for (int run = 0; run < kRuns; ++run)
    ASSERT_EQ(model->run(run % kSeeds), expected[run % kSeeds]) << "run " << run;
  expect_no_growth_since(before, kHeapAllowance);
}

TEST_P(FlatMemory, OverManyLoads) {
  load_and_destroy(workload_, kernel_.get());
  const Census before = take_census();
  for (int cycle = 0; cycle < kCycles; ++cycle) load_and_destroy(workload_, kernel_.get());
  expect_no_growth_since(before, kHeapAllowance);
}

}  // namespace
}  // namespace npuforge::test
