// tests/test_rk3588.py has what published models mean, layer by layer.
#include "base/file.h"
#include "formats/tflite/importer.h"
#include "network.h"
#include "runtime/session.h"
#include "support/allocation_counter.h"
#include "targets/cpu/cpu_host.h"
#include "targets/rockchip/sim/simulator.h"
#include "targets/rockchip/vendor/reader.h"

namespace npuforge::rockchip {
namespace {

uint64_t arena_of(const runtime::Program& program) {
  return std::ranges::find(program.buffers, "activations", &runtime::Buffer::name)->size;
}

using Models = test::SharedDataTest;

TEST_F(Models, MobileNetV2NeedsNoMoreTasksOrMemoryThanTheVendors) {
  const runtime::Program vendor = rknn::make_program(
      rknn::read_container(
          base::map_file(test::shared_path("rockchip/mobilenet_v2/mobilenet_v2.rknn"))),
      {});
  for (const std::string name : {"mobilenet_v2_1.0_224_quant", "tf2_mobilenet_v2_1.0_224_ptq"}) {
    const runtime::Program ours = compile_for_the_npu(
        tflite::import_model(base::map_file(test::shared_path("models/" + name + ".tflite"))));
    EXPECT_EQ(count_jobs(ours), 1U) << name;
    EXPECT_LE(count_tasks(ours), count_tasks(vendor)) << name;
    EXPECT_LE(arena_of(ours), arena_of(vendor)) << name;
  }
}

TEST(BundledModel, RunsWithoutAllocating) {
  const runtime::Program program = compile_for_the_npu(
      tflite::import_model(base::map_file(test::source_path("examples/digits/digits.tflite"))),
      {.cores = 3});
  ASSERT_EQ(count_jobs(program), 1U);
  kernels::Workspace workspace(2);
  const std::unique_ptr<runtime::Device> device = make_simulator(workspace);
  cpu::CpuHost host(workspace);
  runtime::Session session(program, host, device.get());
  const size_t before = test::allocation_count();
  session.run();
  session.run();
  EXPECT_EQ(test::allocation_count(), before);
}

}  // namespace
}  // namespace npuforge::rockchip
