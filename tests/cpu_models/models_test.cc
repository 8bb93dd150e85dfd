// Whole models on the CPU target, for processors on which the Python tests cannot run.
#include <algorithm>

#include "base/file.h"
#include "formats/npy/npy.h"
#include "formats/tflite/importer.h"
#include "graphs/execution.h"
#include "runtime/session.h"
#include "support/allocation_counter.h"
#include "support/testing.h"
#include "targets/cpu/cpu_host.h"
#include "targets/reference/evaluation.h"

namespace npuforge {
namespace {

class Goldens : public test::SharedDataTest, public testing::WithParamInterface<std::string> {
 protected:
  static ir::Tensor stored(const std::string& port) {
    return npy::read(
        base::map_file(test::shared_path("models/cases/" + GetParam() + "." + port + ".npy")));
  }
};

void expect_close(const std::vector<float>& actual, const std::vector<float>& golden) {
  const auto [least, most] = std::ranges::minmax(golden);
  EXPECT_THAT(actual, testing::Pointwise(testing::FloatNear(1e-3F * (most - least)), golden));
}

TEST_P(Goldens, AreMatched) {
  const std::string model = GetParam().substr(0, GetParam().rfind('.'));
  const ir::Graph graph =
      tflite::import_model(base::map_file(test::shared_path("models/" + model + ".tflite")));
  const test::Tensors outputs =
      test::run_program(compiler::compile(graph, "cpu", nullptr), nullptr,
                        {base::values_of<uint8_t>(stored("in0").constant.view())});
  ASSERT_FALSE(outputs.empty());
  for (size_t index = 0; index < outputs.size(); ++index) {
    const ir::Tensor golden = stored("out" + std::to_string(index));
    if (golden.type == ElementType::kFloat32) {
      expect_close(base::values_of<float>(outputs[index]),
                   base::values_of<float>(golden.constant.view()));
    } else {
      EXPECT_EQ(outputs[index], base::values_of<uint8_t>(golden.constant.view()));
    }
  }
}

TEST_P(Goldens, RunWithoutAllocating) {
  const std::string model = GetParam().substr(0, GetParam().rfind('.'));
  const ir::Graph graph =
      tflite::import_model(base::map_file(test::shared_path("models/" + model + ".tflite")),
                           reference::evaluate_constants);
  const runtime::Program program =
      compiler::compile(graph, "cpu", nullptr, {.evaluator = reference::evaluate_constants});
  kernels::Workspace workspace(2);
  cpu::CpuHost host(workspace);
  runtime::Session session(program, host, nullptr);
  const size_t before = test::allocation_count();
  session.run();
  EXPECT_EQ(test::allocation_count(), before);
}

// One for each arithmetic: uint8, per-channel int8 with tables, int16x8 and float32.
INSTANTIATE_TEST_SUITE_P(Shared, Goldens,
                         testing::Values("mobilenet_v1_0.25_128_quant.cat",
                                         "yolo-fastest-1.1-int8.cat", "resnet8_int16x8.cat",
                                         "face_detection_short_range.grace_hopper"));

}  // namespace
}  // namespace npuforge
