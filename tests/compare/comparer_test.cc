// Faults are planted in the descriptors of compiled programs, and the comparison must find them.
#include "api/compare/comparer.h"

#include "graphs/graph_builder.h"
#include "support/testing.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::api {
namespace {

using testing::HasSubstr;
using vivante::NnDescriptor;

using Fault = std::function<void(NnDescriptor&)>;

/// Changes the NN job with that number, counted over the whole program.
runtime::Program with_fault(runtime::Program program, size_t job, const Fault& fault) {
  for (runtime::Buffer& buffer : program.buffers) {
    if (!buffer.name.ends_with("_nn") || job-- != 0) continue;
    auto descriptor = vivante::unpack<NnDescriptor>(buffer.contents.view());
    fault(descriptor);
    buffer.contents = base::SharedBytes(pack(descriptor));
  }
  return program;
}

/// A model and an input, compiled once for many faults.
class Patient {
 public:
  Patient(const std::string& model, const std::string& image)
      : model_(Model::load(model)),
        sample_{image, {read_input(image, model_.inputs()[0])}},
        sound_(Programs::compile(model_, {.target = "a311d"})) {}

  /// The NN job of a layer that has one: each ADD and each weighted layer does.
  size_t job_of(size_t layer) const {
    return std::ranges::count_if(
        std::span(sound_.layered.operators).first(layer),
        [](const auto& op) { return op.on_npu && (op.multiply_adds > 0 || op.type == "ADD"); });
  }

  size_t layer_named(std::string_view start) const {
    const auto& operators = sound_.layered.operators;
    return std::ranges::find_if(operators, [&](auto& op) { return op.name.starts_with(start); }) -
           operators.begin();
  }

  Comparison examine(size_t layer, const Fault& fault, bool also_in_layers = true) const {
    Programs programs = sound_;
    programs.whole = Program(
        std::make_shared<runtime::Program>(with_fault(sound_.whole.data(), job_of(layer), fault)));
    if (also_in_layers) programs.layered = with_fault(sound_.layered, job_of(layer), fault);
    Comparer comparer(model_.graph(), std::move(programs),
                      {.target = "a311d", .device = DeviceChoice::kSimulator, .threads = 1});
    comparer.add({&sample_, 1});
    return std::move(comparer).finish();
  }

 private:
  Model model_;
  Sample sample_;
  Programs sound_;
};

/// The job's factor is (2^15 + multiplier) / 2^shift.
Fault scale_by(double gain) {
  return [gain](NnDescriptor& job) {
    int exponent = 0;
    const double fraction =
        std::frexp(gain * static_cast<double>(32768 + job.multiplier), &exponent);
    job.multiplier = static_cast<int64_t>(fraction * 65536) - 32768;
    job.shift -= exponent - 16;
  };
}

void expect_blame(const Comparison& comparison, size_t layer, Cause::Kind kind) {
  ASSERT_EQ(comparison.first_wrong_layer, layer);
  const LayerComparison& wrong = comparison.layers[layer];
  EXPECT_EQ(name_of(wrong.cause->kind), name_of(kind)) << wrong.cause->explanation;
  EXPECT_THAT(verdict(comparison), HasSubstr(wrong.op.name));
  EXPECT_FALSE(comparison.whole_run_differs);
  for (const LayerComparison& other : comparison.layers) {
    EXPECT_EQ(other.cause.has_value(), &other == &wrong) << other.op.name;
    EXPECT_EQ(other.local_max_error > 1, &other == &wrong) << other.op.name;
  }
}

class MobileNet : public test::SharedDataTest {
 protected:
  static Patient patient(const std::string& name) {
    return {test::shared_path("models/" + name + ".tflite"),
            test::shared_path("models/images/cat.bmp")};
  }
};

TEST_F(MobileNet, AWrongMultiplierIsTracedToItsLayer) {
  const Patient v2 = patient("mobilenet_v2_1.0_224_quant");
  const size_t layer = v2.layer_named("MobilenetV2/expanded_conv_7/project");
  const Comparison comparison = v2.examine(layer, scale_by(1.25));
  expect_blame(comparison, layer, Cause::Kind::kMultiplier);
  EXPECT_THAT(comparison.layers.at(layer).cause->explanation, testing::ContainsRegex("1\\.2[45]"));
  // The next layer, an ADD, inherits the error and is not blamed for it.
  EXPECT_GT(comparison.layers.at(layer + 1).max_error, 10);
}

TEST_F(MobileNet, SoIsOneInAnyOtherLayer) {
  const Patient v1 = patient("mobilenet_v1_0.25_128_quant");
  const std::array gains{1.05, 0.9, 2.0, 0.5};
  // The 27 convolutions before the pooling.
  for (size_t layer = 0; layer < 27; ++layer) {
    SCOPED_TRACE(layer);
    expect_blame(v1.examine(layer, scale_by(gains[layer % gains.size()])), layer,
                 Cause::Kind::kMultiplier);
  }
}

class Digits : public testing::Test {
 protected:
  Patient digits_{test::source_path("examples/digits/digits.tflite"),
                  test::source_path("examples/digits/seven.png")};
  size_t logits_ = digits_.layer_named("logits");
};

TEST_F(Digits, ASoundProgramHasNoWrongLayer) {
  const Comparison comparison = digits_.examine(0, scale_by(1));
  EXPECT_EQ(comparison.first_wrong_layer, std::nullopt);
  EXPECT_FALSE(comparison.whole_run_differs);
  EXPECT_EQ(comparison.samples.at(0).target_class, 7);
}

TEST_F(Digits, AWrongMultiplierInAnAddition) {
  const size_t layer = digits_.layer_named("residual");
  expect_blame(digits_.examine(layer, scale_by(0.8)), layer, Cause::Kind::kMultiplier);
}

TEST_F(Digits, AWrongZeroPoint) {
  const Comparison comparison =
      digits_.examine(logits_, [](NnDescriptor& job) { job.output_zero_point -= 9; });
  expect_blame(comparison, logits_, Cause::Kind::kOffset);
  EXPECT_THAT(comparison.layers[logits_].cause->explanation, HasSubstr("9.0 steps below"));
}

TEST_F(Digits, AFaultThatOnlyTheWholeProgramHas) {
  const Comparison comparison = digits_.examine(logits_, scale_by(0.1), false);
  EXPECT_EQ(comparison.first_wrong_layer, std::nullopt);
  EXPECT_TRUE(comparison.whole_run_differs);
  EXPECT_GT(comparison.outputs[0].max_error, 1);
  EXPECT_THAT(verdict(comparison), HasSubstr("in one piece"));
}

TEST(Compare, BlamesNoLayerForATensorThatIsOverwritten) {
  test::Random random(1);
  test::GraphBuilder builder(random);
  std::vector<ir::TensorId> chain{builder.input({1, 16, 16, 8})};
  for (int i = 0; i < 4; ++i) chain.push_back(builder.convolution(chain.back(), {}));
  ir::Graph graph = builder.finish({chain[4]});
  // As the next turn of a loop would.
  graph.operators.push_back({"again", ir::Reshape{{1, 16, 16, 8}}, {chain[3]}, {chain[1]}});
  const Sample sample{"noise", {random.bytes(graph.tensors[chain[0]].bytes())}};

  const Comparison comparison = compare(Model("", std::make_shared<ir::Graph>(graph)), {&sample, 1},
                                        {.target = "a311d", .device = DeviceChoice::kSimulator});
  ASSERT_GT(comparison.layers[1].max_error, 0);
  EXPECT_EQ(comparison.layers[1].local_max_error, comparison.layers[1].max_error);
  EXPECT_FALSE(comparison.layers[1].cause);
}

TEST(Compare, RefusesSamplesThatDoNotFit) {
  const Model model = Model::load(test::source_path("examples/digits/digits.tflite"));
  const auto on = [&](const std::vector<Sample>& samples) {
    return [=] { compare(model, samples); };
  };
  EXPECT_THAT(on({}), test::rejects("at least one sample"));
  EXPECT_THAT(on({{"none"}}), test::rejects("'none' has 0 inputs"));
  EXPECT_THAT(on({{"short", {{1, 2, 3}}}}), test::rejects("64 bytes, not 3"));
}

TEST(Compare, ReportsProgressAndStopsWhenThatThrows) {
  const Model model = Model::load(test::source_path("examples/digits/digits.tflite"));
  const std::vector<Sample> samples(5, {"blank", {std::vector<uint8_t>(64)}});
  std::vector<size_t> seen;
  const auto progress = [&](size_t done, size_t total) {
    EXPECT_EQ(total, 5);
    seen.push_back(done);
    if (done == 3) throw Error(Error::Kind::kFailure, "interrupted");
  };
  EXPECT_THAT([&] { compare(model, samples, {.threads = 2, .progress = progress}); },
              test::fails("interrupted"));
  EXPECT_THAT(seen, testing::ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace npuforge::api
