#include "base/file.h"
#include "formats/tflite/importer.h"
#include "graphs/execution.h"
#include "stand_in_rknpu.h"
#include "stand_in_rocket.h"
#include "support/testing.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/driver/survey.h"
#include "targets/rockchip/sim/simulator.h"
#include "targets/rockchip/vendor/reader.h"

namespace npuforge::rockchip {
namespace {

class VendorModels : public test::SharedDataTest {
 protected:
  void load(const std::string& path, uint32_t core_mask) {
    program_ = rknn::make_program(
        rknn::read_container(base::map_file(test::shared_path("rockchip/" + path))),
        {.core_mask = core_mask, .stored_types = true});
    inputs_ = {test::Random(1).bytes(program_.tensors[program_.inputs.at(0)].bytes())};
  }

  test::Tensors run_on(StandInRk3588& kernel) {
    kernel.interrupts = true;
    return test::run_program(program_, open_board(survey(kernel).boards.at(0), kernel).get(),
                             inputs_);
  }

  void expect_what_the_simulator_gives(const std::string& path, uint32_t core_mask) {
    SCOPED_TRACE(core_mask);
    load(path, core_mask);
    expect_what_the_simulator_gives();
  }

  void expect_what_the_simulator_gives() {
    kernels::Workspace workspace(1);
    const test::Tensors expected =
        test::run_program(program_, make_simulator(workspace).get(), inputs_);
    ASSERT_THAT(expected.at(0), testing::Contains(testing::Ne(expected[0][0])));
    EXPECT_TRUE(run_on(rocket_) == expected) << "rocket";
    EXPECT_TRUE(run_on(rknpu_) == expected) << "rknpu";
  }

  runtime::Program program_;
  test::Tensors inputs_;
  StandInRocket rocket_;
  StandInRknpu rknpu_;
};

TEST_F(VendorModels, TwoConvolutionsOnEverySetOfCores) {
  for (uint32_t core_mask = 0; core_mask < 8; ++core_mask)
    expect_what_the_simulator_gives("two_conv/two_conv_v6.rknn", core_mask);
}

TEST_F(VendorModels, MobileNetV2) {
  expect_what_the_simulator_gives("mobilenet_v2/mobilenet_v2.rknn", 1);
  EXPECT_THAT(rknpu_.submits, testing::ElementsAre("0:68"));
  expect_what_the_simulator_gives("mobilenet_v2/mobilenet_v2.rknn", 7);
}

TEST_F(VendorModels, YoloV8WithItsTables) {
  expect_what_the_simulator_gives("yolo/algaeV1-640-640-yolov8n.rknn", 0);
}

TEST_F(VendorModels, ARocketThatMissesTheEndOfPoolingIsNamed) {
  load("two_conv/two_conv_v6.rknn", 3);
  rocket_.notices_pooling = false;
  EXPECT_THAT([&] { run_on(rocket_); }, test::fails("it has pooling tasks"));
}

class CompiledModels : public VendorModels {
 protected:
  void compile(const std::string& name, int32_t cores) {
    program_ = compiler::compile(
        tflite::import_model(base::map_file(test::shared_path("models/" + name + ".tflite"))),
        std::string(kTarget), compile::make_backend({cores}).get());
    inputs_ = {test::Random(1).bytes(program_.tensors[program_.inputs.at(0)].bytes())};
  }
};

TEST_F(CompiledModels, MobileNetV2IsOneSubmit) {
  compile("tf2_mobilenet_v2_1.0_224_ptq", 1);
  expect_what_the_simulator_gives();
  EXPECT_THAT(rknpu_.submits, testing::SizeIs(1));
}

TEST_F(CompiledModels, YoloWithItsTablesAndPoolingOnAnyCores) {
  for (const int32_t cores : {1, 2, 3}) {
    SCOPED_TRACE(cores);
    compile("yolo-fastest-1.1-int8", cores);
    expect_what_the_simulator_gives();
  }
}

}  // namespace
}  // namespace npuforge::rockchip
