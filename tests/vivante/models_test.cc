// Whole models, layer by layer.
#include "base/file.h"
#include "formats/npy/npy.h"
#include "formats/tflite/importer.h"
#include "rig.h"
#include "runtime/session.h"
#include "support/allocation_counter.h"
#include "targets/cpu/cpu_host.h"

namespace npuforge::vivante {
namespace {

class Models : public test::SharedDataTest, public testing::WithParamInterface<const char*> {};

TEST_P(Models, EveryLayerIsWithinItsBound) {
  const std::string name = GetParam();
  const std::string model = name.substr(0, name.rfind('.'));
  const ir::Graph graph =
      tflite::import_model(base::map_file(test::shared_path("models/" + model + ".tflite")));
  const ir::Tensor input =
      npy::read(base::map_file(test::shared_path("models/cases/" + name + ".in0.npy")));
  for (const Chip& chip : chips())
    expect_within_bounds(graph, {base::values_of<uint8_t>(input.constant.view())}, chip);
}

INSTANTIATE_TEST_SUITE_P(
    Shared, Models,
    testing::Values("mobilenet_v1_0.25_128_quant.cat",
                    "mobilenet_v1_1.0_224_quant_embedding_extractor.grace_hopper",
                    "mobilenet_v2_1.0_224_quant.cat", "ad01_int8.random", "kws_ref_model.random",
                    "micro_speech_quantized.random"));

TEST(BundledModel, RunsWithoutAllocating) {
  const runtime::Program program = compile(
      tflite::import_model(base::map_file(test::source_path("examples/digits/digits.tflite"))));
  Simulator simulator(2);
  cpu::CpuHost host(simulator.workspace);
  runtime::Session session(program, host, simulator.device.get());
  const size_t before = test::allocation_count();
  session.run();
  session.run();
  EXPECT_EQ(test::allocation_count(), before);
}

}  // namespace
}  // namespace npuforge::vivante
