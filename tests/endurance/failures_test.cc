// Each driver, with a failure at each of its system calls in turn, from the search for the board to
// the last request that frees a buffer.
#include <cerrno>

#include "base/error.h"
#include "devices/census.h"
#include "endurance/workloads.h"
#include "runtime/buffer_access.h"
#include "support/testing.h"

namespace npuforge::test {
namespace {

using testing::HasSubstr;

/// What a program does once it has caught the Error.
enum class Reaction { kTriesAgain, kDestroysAll };

/// A model's life on a kernel that fails, and another on the same kernel once it has recovered.
class Trial {
 public:
  Trial(const Workload& workload, const std::vector<Bytes>& expected, Reaction reaction)
      : workload_(workload), expected_(expected), reaction_(reaction) {}

  StandInKernel& kernel() { return *kernel_; }

  void live() {
    std::unique_ptr<Loaded> model;
    std::unique_ptr<Loaded> duplicate;
    const auto expect_output = [&](Loaded& loaded, int seed) {
      EXPECT_EQ(loaded.run(seed), expected_[seed]) << "seed " << seed;
    };
    const std::function<void()> steps[] = {
        [&] { model = workload_.load(kernel_.get()); },
        [&] { expect_output(*model, 0); },
        [&] { expect_output(*model, 1); },
        [&] { duplicate = model->duplicate(); },
        [&] { model = duplicate ? std::move(duplicate) : std::move(model); },
        [&] { expect_output(*model, 2); }};
    for (const std::function<void()>& step : steps) {
      if (succeeds(step)) continue;
      if (reaction_ == Reaction::kDestroysAll) return;
      kernel_->recover();
      // On other data first, so that nothing that the failed run left behind can pass for a result.
      if (model) expect_output(*model, 3);
      step();
    }
  }

  void live_again() {
    kernel_->expect_idle();
    kernel_->recover();
    EXPECT_EQ(workload_.load(kernel_.get())->run(3), expected_[3]);
  }

 private:
  bool succeeds(const std::function<void()>& step) {
    const StandInKernel::Failures before = kernel_->failures();
    try {
      step();
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kFailure) << error.what();
      if (kernel_->failures().lookups != before.lookups) {
        EXPECT_THAT(error.what(), testing::AnyOf(HasSubstr("no usable"), names_node_and_cause()));
      } else {
        EXPECT_THAT(error.what(), names_node_and_cause());
      }
      return false;
    }
    EXPECT_EQ(kernel_->failures().vital, before.vital) << "a failure went unreported";
    return true;
  }

  testing::Matcher<std::string> names_node_and_cause() const {
    return testing::AllOf(HasSubstr(kernel_->node()), HasSubstr("Input/output error"));
  }

  const Workload& workload_;
  const std::vector<Bytes>& expected_;
  Reaction reaction_;
  std::unique_ptr<StandInKernel> kernel_ = workload_.make_kernel();
};

class FailingCalls : public testing::TestWithParam<std::string> {
 protected:
  /// Returns how many system calls the first life made.
  int try_out(int first_failure, bool lasts, Reaction reaction) {
    SCOPED_TRACE(testing::Message() << "call " << first_failure);
    Trial trial(workload_, expected_, reaction);
    trial.kernel().fail_calls(first_failure, EIO, lasts);
    EXPECT_NO_THROW(trial.live());
    const int calls = trial.kernel().calls();
    EXPECT_NO_THROW(trial.live_again());
    return calls;
  }

  void try_each_call(bool lasts, Reaction reaction) {
    const int calls = try_out(INT32_MAX, lasts, reaction);
    RecordProperty("calls", calls);
    for (int call = 0; call < calls && !HasFailure(); ++call) {
      const Census before = take_census();
      try_out(call, lasts, reaction);
      expect_no_growth_since(before);
      EXPECT_FALSE(HasFailure()) << "call " << call << " of " << calls;
    }
  }

  const Workload workload_ = make_workload(GetParam(), Size::kTiny);
  const std::vector<Bytes> expected_ = undisturbed_outputs(workload_, 4);
};

INSTANTIATE_TEST_SUITE_P(Each, FailingCalls, testing::ValuesIn(driver_workloads()),
                         [](const auto& each) { return each.param; });

TEST_P(FailingCalls, OneFailsAndTheProgramTriesAgain) {
  try_each_call(false, Reaction::kTriesAgain);
}

TEST_P(FailingCalls, OneFailsAndTheProgramDestroysAll) {
  try_each_call(false, Reaction::kDestroysAll);
}

TEST_P(FailingCalls, AllFailUntilTheProgramTriesAgain) {
  try_each_call(true, Reaction::kTriesAgain);
}

TEST_P(FailingCalls, AllFailUntilTheProgramHasDestroyedAll) {
  try_each_call(true, Reaction::kDestroysAll);
}

/// Writes its calls into `log`, and throws at the one that is `doomed`.
class LoggingBuffer final : public runtime::DeviceBuffer {
 public:
  LoggingBuffer(std::string name, std::string& log, std::string_view doomed)
      : name_(std::move(name)), log_(log), doomed_(doomed) {}

  uint64_t address() const override { return 0; }
  base::ByteSpan bytes() override { return {}; }
  void begin_access(runtime::Access /*access*/) override { note("+" + name_); }
  void end_access() override { note("-" + name_); }

 private:
  void note(const std::string& call) {
    log_ += call;
    if (call == doomed_) base::fail("{} failed", call);
  }

  std::string name_;
  std::string& log_;
  std::string_view doomed_;
};

TEST(WithAccess, EndsEachAccessThatBeganAndThrowsTheFirstFailure) {
  struct Case {
    const char* doomed;
    bool body_fails;
    const char* calls;
    const char* message;
  };
  for (const Case& one :
       {Case{"+b", false, "+a+b-a", "+b failed"}, Case{"-a", false, "+a+b!-a-b", "-a failed"},
        Case{"-a", true, "+a+b!-a-b", "the body failed"}}) {
    std::string log;
    LoggingBuffer a("a", log, one.doomed);
    LoggingBuffer b("b", log, one.doomed);
    const runtime::Device::Binding bindings[] = {{&a, runtime::Access::kWrite},
                                                 {&b, runtime::Access::kRead}};
    const auto body = [&] {
      log += "!";
      if (one.body_fails) base::fail("the body failed");
    };
    try {
      runtime::with_access(bindings, body);
      ADD_FAILURE() << "nothing was thrown";
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), one.message);
    }
    EXPECT_EQ(log, one.calls);
  }
}

}  // namespace
}  // namespace npuforge::test
