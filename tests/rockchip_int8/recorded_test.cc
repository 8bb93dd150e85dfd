// Our registers against those that Mesa sent to a board, and those of the vendor's compiler.
#include <fstream>

#include "base/file.h"
#include "formats/onnx/importer.h"
#include "formats/tflite/importer.h"
#include "network.h"
#include "runtime/memory_image.h"
#include "targets/reference/evaluation.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/vendor/reader.h"

namespace npuforge::rockchip {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Writes = std::vector<Command>;

/// Of the program's first task, without its trailer.
Writes first_task(const runtime::Program& program) {
  const runtime::MemoryImage image(program);
  for (const runtime::Step& step : program.steps) {
    const auto* job = std::get_if<runtime::DeviceJob>(&step.work);
    if (!job) continue;
    const Task task = Job::decode(image.bytes(job->commands)).lists[0].at(0);
    const runtime::Location place = image.locate(task.address).value();
    Writes writes;
    for (const uint64_t word : base::values_of<uint64_t>(
             image.bytes(place.buffer).subspan(place.offset, task.commands * Command::kBytes))) {
      writes.push_back(Command::decode(word));
    }
    return writes;
  }
  return {};
}

/// "field ours theirs" for each that differs. Both must write the same registers in one order, and
/// an address only has to be there in both or in neither.
std::vector<std::string> differences(const Writes& ours, const Writes& theirs) {
  std::vector<std::string> lines;
  if (!std::ranges::equal(ours, theirs, {}, &Command::offset, &Command::offset))
    return {"the order of the registers"};
  for (size_t i = 0; i < ours.size(); ++i) {
    for (const Field& field : fields_of(ours[i].offset)) {
      const int64_t a = field.get(ours[i].value);
      const int64_t b = field.get(theirs[i].value);
      if (field.kind == FieldKind::kAddress ? (a == 0) != (b == 0) : a != b)
        lines.push_back(fmt::format("{} {} {}", name_of(field), a, b));
    }
  }
  return lines;
}

class Recorded : public test::SharedDataTest {
 protected:
  static Writes mesa() {
    Writes writes;
    std::ifstream file(test::shared_path("rockchip/teflon_conv/registers.txt"));
    for (std::string line; std::getline(file, line);) {
      if (line.empty() || line[0] == '#') continue;
      const auto offset = static_cast<uint16_t>(std::stoul(line, nullptr, 16));
      writes.push_back({offset, static_cast<uint32_t>(std::stoul(line.substr(5), nullptr, 16))});
      // The listing leaves out the two registers that no document names.
      if (offset == core::shift.offset) writes.push_back({core::undocumented.offset});
      if (offset == dpu::group_pitch.offset) writes.push_back({dpu::undocumented.offset});
    }
    return writes;
  }

  static ir::Graph mesas_model() {
    return tflite::import_model(
        base::map_file(test::shared_path("rockchip/teflon_conv/add_c8_4x4.tflite")));
  }
};

TEST_F(Recorded, MesasConvolutionDiffersInThreeFields) {
  EXPECT_THAT(differences(first_task(compile_for_the_npu(mesas_model())), mesa()),
              ElementsAre("CNA.pad_value 11 4294967168", "DPU.weight_offset 0 128",
                          "DPU.output_offset -12 116"));
}

/// Mesa took the model's int8 for uint8. The layer has no padding, so its value is never used.
TEST_F(Recorded, AsUint8ItDiffersOnlyInThePadValue) {
  ir::Graph graph = mesas_model();
  for (ir::Tensor& tensor : graph.tensors) {
    if (tensor.type != ElementType::kInt8) continue;
    tensor.type = ElementType::kUint8;
    for (int32_t& zero_point : tensor.quantization.zero_points) zero_point &= 0xFF;
  }
  for (ir::Operator& op : graph.operators) {
    ir::Epilogue& epilogue = std::holds_alternative<ir::Add>(op.operation)
                                 ? std::get<ir::Add>(op.operation).epilogue
                                 : std::get<ir::Conv2d>(op.operation).epilogue;
    epilogue.min = 0;
    epilogue.max = 255;
  }
  EXPECT_THAT(differences(first_task(compile_for_the_npu(graph)), mesa()),
              ElementsAre(testing::StartsWith("CNA.pad_value")));
}

/// The .rknn file does not keep them. Its compiler spreads each kernel's range over 255 steps.
std::vector<float> weight_scales_of_two_conv() {
  const ir::Graph source =
      onnx::import_model(base::map_file(test::shared_path("rockchip/two_conv/test.onnx")), {}, {},
                         reference::evaluate_constants);
  constexpr size_t kKernel = size_t{3} * 3 * 3;
  std::vector<float> weights;
  for (const ir::Tensor& tensor : source.tensors) {
    if (tensor.is_constant() && tensor.elements() == 8 * kKernel)
      weights = base::values_of<float>(tensor.constant.view());
  }
  std::vector<float> scales;
  for (size_t first = 0; first < weights.size(); first += kKernel) {
    const auto [least, most] = std::ranges::minmax(std::span(weights).subspan(first, kKernel));
    scales.push_back((most - least) / 255);
  }
  return scales;
}

TEST_F(Recorded, TheFirstLayerOfTwoConv) {
  const rknn::Container file =
      rknn::read_container(base::map_file(test::shared_path("rockchip/two_conv/two_conv_v6.rknn")));
  const rknn::Node& node = *std::ranges::find(file.nodes, "Conv:Conv_1", &rknn::Node::name);

  // The file's sizes and scales. No register depends on the values of the weights.
  test::Random random(1);
  Network network(random, ElementType::kInt8);
  const ir::TensorId image = network.input({1, 128, 128, 3});
  const ir::TensorId output = network.convolution(image, {.outputs = 8, .kernel = {3, 3}});
  network[image].quantization = file.tensors[node.inputs[0]].quantization;
  network[output].quantization = file.tensors[node.outputs[0]].quantization;
  network[output - 2].quantization = {weight_scales_of_two_conv(), std::vector<int32_t>(8)};
  EXPECT_THAT(differences(first_task(compile_for_the_npu(network.finish({output}))),
                          first_task(rknn::make_program(file, {}))),
              IsEmpty());
}

}  // namespace
}  // namespace npuforge::rockchip
