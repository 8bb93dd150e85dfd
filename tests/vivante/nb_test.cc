// Networks that VeriSilicon's compiler made, against the models that they came from.
#include <cstdlib>
#include <set>

#include "base/file.h"
#include "formats/tflite/importer.h"
#include "ir/weighted_layer.h"
#include "rig.h"
#include "stand_in_etnaviv.h"
#include "targets/vivante/driver/etnaviv_device.h"
#include "targets/vivante/hw/tp_descriptor.h"
#include "targets/vivante/vendor/listing.h"
#include "targets/vivante/vendor/program_builder.h"

namespace npuforge::vivante::nb {
namespace {

using test::rejects;
using test::Tensors;

constexpr const char* kDeepLab = "deeplabv3_257_int8_per_tensor";
constexpr const char* kBlazeFace = "blazeface_128x128_quant";

base::SharedBytes vendor_file(const std::string& stem, const std::string& ending = ".nb") {
  return base::map_file(test::shared_path("vivante/vendor/" + stem + ending));
}

runtime::Program program_of(const base::SharedBytes& file, std::string_view start_at,
                            std::string_view stop_at) {
  const Network network = read_network(file);
  const std::vector<Layer> layers = find_layers(network);
  return make_program(network, layers, select_layers(network, layers, start_at, stop_at));
}

Tensors random_inputs(const runtime::Program& program, test::Random& random) {
  Tensors inputs;
  for (const ir::TensorId id : program.inputs)
    inputs.push_back(random.bytes(program.tensors[id].bytes()));
  return inputs;
}

Tensors run(const runtime::Program& program, const Tensors& inputs) {
  return test::run_program(program, Simulator(1, *find_chip(program.target)).device.get(), inputs);
}

/// From the chip's planes of unsigned bytes to a tensor of the model.
std::vector<uint8_t> as_in_model(const std::vector<uint8_t>& planes, const ir::Tensor& tensor) {
  const size_t channels = tensor.shape.back();
  const size_t pixels = planes.size() / channels;
  const uint8_t flip = tensor.type == ElementType::kInt8 ? 0x80 : 0;
  std::vector<uint8_t> values(planes.size());
  for (size_t i = 0; i < planes.size(); ++i)
    values[i % pixels * channels + i / pixels] = planes[i] ^ flip;
  return values;
}

/// The operator at `next`, or two if that is a PAD. It steps over the clamps after them, which the
/// vendor's MobileNet V2 lacks although its model has them.
ir::Graph take_layer(const ir::Graph& model, size_t& next) {
  ir::Graph layer{.tensors = model.tensors, .operators = {model.operators.at(next++)}};
  for (const ir::TensorId id : layer.operators[0].inputs) {
    if (!model.tensors[id].is_constant()) layer.inputs.push_back(id);
  }
  if (std::holds_alternative<ir::Pad>(layer.operators[0].operation))
    layer.operators.push_back(model.operators.at(next++));
  layer.outputs = layer.operators.back().outputs;
  const auto is_clamp = [](const ir::Node& node) {
    return !ir::WeightedLayer::of(node) && !node.as<ir::Add>() &&
           node.input().shape == node.output().shape;
  };
  while (is_clamp({model.tensors, model.operators.at(next)})) ++next;
  return layer;
}

/// The model starts with a QUANTIZE, whose output is the program's first result.
void expect_each_layer_within_one_step(const runtime::Program& program, const ir::Graph& model) {
  test::Random random(1);
  const Tensors results = run(program, random_inputs(program, random));
  std::map<ir::TensorId, std::vector<uint8_t>> values;
  size_t next = 0;
  for (size_t index = 0; index < results.size(); ++index) {
    SCOPED_TRACE(index);
    const ir::Graph layer = take_layer(model, next);
    const ir::Tensor& output = model.tensors[layer.outputs[0]];
    const ir::Shape& shape = output.shape;
    ASSERT_EQ(program.tensors[program.outputs[index]].shape,
              ir::Shape({1, shape[3], shape[1], shape[2]}));
    const std::vector<uint8_t> ours = as_in_model(results[index], output);
    values[model.operators[next - 1].outputs[0]] = ours;
    EXPECT_GT(std::set(ours.begin(), ours.end()).size(), 16U);
    if (index == 0) continue;

    Tensors inputs;
    for (const ir::TensorId id : layer.inputs) inputs.push_back(values.at(id));
    EXPECT_LE(test::largest_difference(ours, test::run_reference(layer, inputs)[0], output.type),
              1);
  }
}

using VendorFiles = test::SharedDataTest;

TEST_F(VendorFiles, EachOfDeepLabsLayersIsWithinOneStepOfTheReference) {
  const Network network = read_network(vendor_file(kDeepLab));
  const std::vector<Layer> layers = find_layers(network);
  const Selection selection = select_layers(network, layers, "", "ReduceMeanLayer");
  std::map<Operation::Kind, int> jobs;
  for (const Operation& operation : network.operations) {
    if (selection.contains(operation)) ++jobs[operation.kind];
  }
  EXPECT_THAT(jobs, testing::ElementsAre(std::pair(Operation::Kind::kNn, 119),
                                         std::pair(Operation::Kind::kTp, 4)));
  const runtime::Program program = make_program(network, layers, selection);
  ASSERT_EQ(program.outputs.size(), 1U + 62U);
  expect_each_layer_within_one_step(program,
                                    tflite::import_model(vendor_file(kDeepLab, ".tflite")));
}

TEST_F(VendorFiles, OurDeepLabNeedsNoMoreCoefficientBytesThanTheVendors) {
  uint64_t theirs = 0;
  const Network network = read_network(vendor_file(kDeepLab));
  for (const Layer& layer : find_layers(network)) theirs += layer.weight_bytes;
  EXPECT_EQ(theirs, network.constants.size());

  uint64_t ours = 0;
  const ir::Graph model = tflite::import_model(vendor_file(kDeepLab, ".tflite"));
  for (const runtime::SourceOperator& op : compile(model, {}, stm32mp25()).operators) {
    EXPECT_TRUE(op.on_npu || op.multiply_adds == 0) << op.name;
    ours += op.weight_bytes;
  }
  EXPECT_LE(ours, theirs);
}

TEST_F(VendorFiles, ALaterStartTakesAnEarlierResultAsItsInput) {
  const runtime::Program whole = program_of(vendor_file(kDeepLab), "1", "13");
  test::Random random(2);
  const Tensors results = run(whole, random_inputs(whole, random));
  // Layer 11 adds the results of layers 10 and 7.
  const runtime::Program rest = program_of(vendor_file(kDeepLab), "9", "13");
  ASSERT_EQ(rest.inputs.size(), 2U);
  EXPECT_EQ(rest.tensors[rest.inputs[0]].shape, ir::Shape({1, 72, 65, 65}));
  EXPECT_EQ(rest.tensors[rest.inputs[1]].shape, ir::Shape({1, 12, 65, 65}));
  EXPECT_TRUE(run(rest, {results[8 - 1], results[7 - 1]}) ==
              Tensors(results.begin() + 9 - 1, results.end()));
}

TEST_F(VendorFiles, BlazeFacesMaxPoolingIsThatOfItsModel) {
  for (const int layer : {9, 22, 47}) {
    const runtime::Program program =
        program_of(vendor_file(kBlazeFace), std::to_string(layer), std::to_string(layer + 1));
    test::Random random(3);
    const Tensors inputs = random_inputs(program, random);
    const size_t side = program.tensors[program.inputs[0]].shape[3];
    std::vector<uint8_t> expected(inputs[0].size() / 4);
    for (size_t i = 0; i < inputs[0].size(); ++i) {
      uint8_t& largest = expected[i / side / 2 * (side / 2) + i % side / 2];
      largest = std::max(largest, inputs[0][i]);
    }
    EXPECT_TRUE(run(program, inputs)[0] == expected) << layer;
  }
}

TEST_F(VendorFiles, WithoutAStopTheOutputsAreTheNetworks) {
  const runtime::Program program = program_of(vendor_file(kBlazeFace), "49", "");
  const runtime::Program by_layer = program_of(vendor_file(kBlazeFace), "49", "72");
  test::Random random(4);
  const Tensors inputs = random_inputs(program, random);
  const Tensors results = run(by_layer, inputs);
  EXPECT_TRUE(run(program, inputs) ==
              Tensors({results[50 - 49], results[69 - 49], results[52 - 49], results[71 - 49]}));
}

TEST_F(VendorFiles, TheDriverTakesTheVendorsCommands) {
  StandInEtnaviv kernel;
  kernel.parameters[2] = 0x6205;
  kernel.parameters[0x1C] = 0x80003;
  kernel.parameters[0x1D] = 0x15;
  kernel.simulated = &stm32mp25();
  const runtime::Program program = program_of(vendor_file(kBlazeFace), "", "5");
  test::Random random(5);
  const Tensors inputs = random_inputs(program, random);
  EXPECT_TRUE(test::run_program(program, open_board(survey(kernel).boards.at(0), kernel).get(),
                                inputs) == run(program, inputs));
}

TEST_F(VendorFiles, AChoiceOfLayersThatCannotRunIsRefusedByName) {
  const auto choosing = [](const char* start_at, const char* stop_at) {
    return [=] { program_of(vendor_file(kDeepLab), start_at, stop_at); };
  };
  EXPECT_THAT(choosing("", ""), rejects("layer 0 'TensorCopy' is a shader job"));
  EXPECT_THAT(choosing("", ""), rejects("--start-at 1 --stop-at 64 runs layers 1 to 63"));
  EXPECT_THAT(choosing("", "65"), rejects("layer 64 'ReduceMeanLayer' is a shader job"));
  EXPECT_THAT(choosing("3", "9"), rejects("takes turns with layer 2"));
  EXPECT_THAT(choosing("9", "9"), rejects("nothing runs"));
  EXPECT_THAT(choosing("", "Softmax"), rejects("there is no layer 'Softmax'"));
  EXPECT_THAT(choosing("73", ""), rejects("there is no layer '73'"));
}

/// BlazeFace, to be damaged.
class DamagedFile : public test::SharedDataTest {
 protected:
  void SetUp() override {
    SharedDataTest::SetUp();
    if (!IsSkipped()) bytes_ = base::values_of<uint8_t>(vendor_file(kBlazeFace).view());
  }

  /// Where a section starts.
  uint8_t* section(size_t number) {
    return &bytes_[base::load<uint32_t>(&bytes_[0x178 + 8 * number])];
  }

  std::function<void()> running(const char* start_at = "", const char* stop_at = "5") {
    return [=, this] {
      const runtime::Program program = program_of(base::SharedBytes(bytes_), start_at, stop_at);
      test::Random random(6);
      run(program, random_inputs(program, random));
    };
  }

  std::vector<uint8_t> bytes_;
};

TEST_F(DamagedFile, CutShort) {
  for (const size_t size : {bytes_.size() - 1, size_t{100000}, size_t{0x200}, size_t{4}}) {
    bytes_.resize(size);
    EXPECT_THAT(running(), rejects("truncated or damaged")) << size;
  }
}

TEST_F(DamagedFile, AnotherVersionOrChip) {
  bytes_[8] = 0x16;
  EXPECT_THAT(running(), rejects("the chip with the id 0x16"));
  bytes_[4] = 0x20;
  EXPECT_THAT(running(), rejects("version 0x10020"));
}

TEST_F(DamagedFile, ACoefficientStreamEndsEarly) {
  base::store<uint32_t>(section(23) + 28, 1000);
  EXPECT_THAT(running(), rejects("coefficients of core 0: the bit stream ends early, after 1000"));
}

TEST_F(DamagedFile, ADescriptorPointsOutsideMemory) {
  base::store<uint16_t>(section(6) + 4 * 16 + 2, 60000);  // the rows of an input plane
  base::store<uint32_t>(section(6) + 4 * 20, 0);          // the size of its ring
  EXPECT_THAT(running(), rejects("lies outside the job's buffers"));
  base::store<uint32_t>(&bytes_[0x15C], 4096);
  EXPECT_THAT(running(), rejects("outside the 4096 bytes of the pool"));
}

TEST_F(DamagedFile, AnyDamageRunsOrIsRefused) {
  const std::vector<uint8_t> whole = bytes_;
  int refused = 0;
  test::for_all_seeds(300, [&](test::Random& random) {
    bytes_ = whole;
    for (int left = 6; left > 0; --left) {
      const size_t number = random.one_of({0, 1, 3, 6, 7, 9, 20, 22, 26});
      const int size = base::load<int32_t>(&whole[0x17C + 8 * number]);
      section(number)[random.between(0, size - 1)] ^= 1 << random.between(0, 7);
    }
    try {
      disassemble(read_network(base::SharedBytes(bytes_)));
      running("49", random.one_of({"", "72"}))();
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kBadInput);
      ++refused;
    }
  });
  EXPECT_GT(refused, 100);
}

/// An empty layer, and then one whose job copies a byte from an output of 4 GiB to the pool.
class HugeJob : public testing::Test {
 protected:
  HugeJob() { job_.planes = job_.rows = job_.columns = 1; }

  std::vector<Layer> layers() {
    network_.operations = {{.kind = Operation::Kind::kTp,
                            .layer = 1,
                            .descriptor = pack(job_),
                            .patches = {{true, 40, {{Space::Kind::kOutput}}}, {true, 52, {}}}}};
    return find_layers(network_);
  }

  TpDescriptor job_;
  Network network_{.outputs = {{.shape = {1 << 30}}}, .layer_names = {"a", "b"}, .pool_bytes = 64};
};

TEST_F(HugeJob, ThatStepsPastAllAddressesIsRefused) {
  job_.last_row = job_.last_column = INT16_MAX;
  job_.loop6_step = UINT32_MAX;
  EXPECT_THAT(layers()[1].refusal, testing::HasSubstr("pass the NPU's addresses"));
}

TEST_F(HugeJob, WithTooManyResultsHasNoTensor) {
  job_.loop1_count = job_.loop2_count = 0;
  job_.loop1_step = job_.loop2_step = job_.loop6_step = 1;
  job_.last_row = job_.last_column = INT16_MAX - 1;
  EXPECT_TRUE(layers()[1].result);
  job_.planes = 2;
  EXPECT_FALSE(layers()[1].result);
}

TEST_F(HugeJob, ThatNeedsTooLargeAnInputIsRefused) {
  job_.planes = 2;
  job_.row_bytes = 1;
  job_.plane_bytes = int64_t{3} << 30;
  const std::vector<Layer> found = layers();
  EXPECT_THAT(
      [&] {
        find_feeds(network_, found, {1, 2});
      },
      rejects("layer 1 reads 3221225473 bytes"));
}

TEST(FetchedVendorFiles, EachOfMobileNetsLayersIsWithinOneStepOfTheReference) {
  const char* folder = std::getenv("ST_AI_DIR");
  if (!folder) GTEST_SKIP() << "ST_AI_DIR names a copy of STMicroelectronics/meta-st-x-linux-ai";
  const std::string stem = std::string(folder) +
                           "/recipes-samples/image-classification/models/files/"
                           "mobilenet_v2_1.0_224_int8_per_tensor";
  const runtime::Program program = program_of(base::map_file(stem + ".nb"), "", "63");
  ASSERT_EQ(program.outputs.size(), 1U + 62U);
  expect_each_layer_within_one_step(program,
                                    tflite::import_model(base::map_file(stem + ".tflite")));
}

}  // namespace
}  // namespace npuforge::vivante::nb
