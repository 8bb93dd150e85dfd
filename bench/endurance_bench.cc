// Prints, for bench/endurance.py, lines of JSON: a workload, "runs" or "cycles", and the bytes by
// which these made resident memory and the heap grow.
//
//   endurance_bench RUNS CYCLES
#include <fmt/core.h>

#include <string>

#include "devices/census.h"
#include "endurance/workloads.h"

namespace npuforge::test {
namespace {

/// The first tenth, which is not counted, lets the allocator find its size.
void measure(const std::string& name, std::string_view what, int count,
             const std::function<void()>& work) {
  for (int turn = 0; turn <= count / 10; ++turn) work();
  take_census();
  const Census before = take_census();
  for (int turn = 0; turn < count; ++turn) work();
  const Census after = take_census();
  fmt::print("[\"{}\", \"{}\", {}, {}]\n", name, what, after.resident_bytes - before.resident_bytes,
             after.heap_bytes - before.heap_bytes);
}

}  // namespace
}  // namespace npuforge::test

int main(int count, char** words) {
  using namespace npuforge::test;
  if (count != 3) return 2;
  for (const std::string& name : all_workloads()) {
    const Workload workload = make_workload(name, Size::kTiny);
    const std::unique_ptr<StandInKernel> kernel = workload.make_kernel();
    measure(name, "runs", std::stoi(words[1]),
            [model = std::shared_ptr(workload.load(kernel.get()))] { model->run(0); });
    measure(name, "cycles", std::stoi(words[2]), [&] { load_and_destroy(workload, kernel.get()); });
  }
}
