#include "apps/librknnrt/loaded_model.h"

#include <algorithm>

#include "apps/librknnrt/attributes.h"
#include "apps/librknnrt/core_assignment.h"
#include "apps/librknnrt/refusal.h"
#include "base/file.h"
#include "numeric/element_type.h"
#include "runtime/npuf.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rknnrt {
namespace {

constexpr int32_t kMostPictureChannels = 4;

void expect_runnable(const Program& program, const std::string& name) {
  const std::string& target = program.target();
  if (target == rockchip::kTarget || target == "cpu" || target == "reference") return;
  throw Refusal(RKNN_ERR_TARGET_PLATFORM_UNMATCH,
                "{}: this program is compiled for {}; compile its model with --target {}", name,
                target, rockchip::kTarget);
}

ModelPort port_of(TensorInfo tensor, const std::string& name) {
  tensor.type = tensor.value_type();
  if (!tensor_type(tensor.type)) {
    throw Refusal(RKNN_ERR_MODEL_INVALID,
                  "{}: '{}' is {}, for which the RKNN interface has no type", name, tensor.name,
                  tensor.type_and_shape());
  }
  ModelPort port{{std::move(tensor)}};
  port.is_affine = port.tensor.scale != 0 || port.tensor.type == ElementType::kFloat16;
  return port;
}

/// A model that was converted from ONNX to another format keeps its layout, which three colours
/// give away.
bool has_channels_first(const TensorInfo& input) {
  const std::vector<int32_t>& shape = input.shape;
  if (shape.size() != 4) return false;
  return input.channels_first ||
         (shape[1] == 3 && std::min(shape[2], shape[3]) > kMostPictureChannels);
}

/// A program has one mean and deviation, which are not meant for its token ids, masks or states.
void normalize_pictures(std::vector<ModelPort>& inputs, const Program& program) {
  const size_t given = std::max(program.image_mean().size(), program.image_deviation().size());
  if (given == 0) return;
  const bool any_has_channels = std::ranges::any_of(
      inputs, [](const ModelPort& port) { return port.tensor.shape.size() == 4; });
  for (ModelPort& port : inputs) {
    const TensorInfo& tensor = port.tensor;
    if (tensor.shape.size() != (any_has_channels ? 4 : 3) ||
        !(numeric::is_float(tensor.type) || numeric::is_8_bit(tensor.type) || tensor.scale != 0))
      continue;
    const size_t channels = any_has_channels ? tensor.shape[3] : 1;
    if (channels != given && (given != 1 || channels > kMostPictureChannels)) continue;
    const auto spread = [&](std::vector<float> values, float otherwise) {
      const float first = values.empty() ? otherwise : values[0];
      values.resize(channels, first);
      return values;
    };
    port.means = spread(program.image_mean(), 0);
    port.deviations = spread(program.image_deviation(), 1);
    port.spans_range = false;
  }
}

uint64_t arena_bytes_of(const runtime::Program& program) {
  uint64_t bytes = 0;
  for (const runtime::Buffer& buffer : program.buffers) {
    if (buffer.memory == runtime::Memory::kDevice && buffer.contents.empty()) bytes += buffer.size;
  }
  return bytes;
}

}  // namespace

LoadedModel::LoadedModel(base::ByteView file, const std::string& name) {
  runtime::is_npuf(file) ? adopt(Program::parse(file, name), name)
                         : adopt(RknnFile::parse(file, name));
}

LoadedModel::LoadedModel(const std::string& path) {
  runtime::is_npuf(base::map_file(path).view()) ? adopt(Program::load(path), path)
                                                : adopt(RknnFile::load(path));
}

void LoadedModel::adopt(const RknnFile& file) {
  const RknnInfo& info = file.info();
  for (const RknnPort& port : info.inputs) inputs.push_back({port});
  for (const RknnPort& port : info.outputs) outputs.push_back({port, true});
  for (const RknnNode& node : info.nodes) operator_types.push_back(node.type);
  custom_string = info.custom_string;
  arena_bytes = info.arena_bytes;
  vendors_ = file;
}

void LoadedModel::adopt(const Program& program, const std::string& name) {
  expect_runnable(program, name);
  const runtime::Program& data = program.data();
  for (const TensorInfo& tensor : program.inputs()) {
    ModelPort& port = inputs.emplace_back(port_of(tensor, name));
    std::vector<int32_t>& shape = port.tensor.shape;
    port.channels_first = !data.raw_inputs && has_channels_first(tensor);
    if (port.channels_first) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    port.spans_range = numeric::is_8_bit(port.tensor.type);
  }
  normalize_pictures(inputs, program);

  // Raw inputs mark a stored .rknn file, whose outputs are NCHW.
  const bool channels_first = data.raw_inputs || data.channels_first ||
                              std::ranges::any_of(inputs, &ModelPort::channels_first);
  for (const TensorInfo& tensor : program.outputs())
    outputs.emplace_back(port_of(tensor, name)).channels_first = channels_first;

  for (const runtime::SourceOperator& op : data.operators) operator_types.push_back(op.type);
  arena_bytes = arena_bytes_of(data);
  ours_ = program;
}

Program LoadedModel::program(uint32_t core_mask) const {
  if (ours_) {
    if (core_mask == RKNN_NPU_CORE_AUTO) return *ours_;
    return Program(std::make_shared<runtime::Program>(on_cores(ours_->data(), core_mask)));
  }
  const RknnInfo& info = vendors_->info();
  if (!info.refusal.empty()) {
    throw Refusal(
        info.chip == rockchip::kTarget ? RKNN_ERR_MODEL_INVALID : RKNN_ERR_TARGET_PLATFORM_UNMATCH,
        "the model cannot run: {}", info.refusal);
  }
  return vendors_->program({.core_mask = core_mask, .stored_types = true});
}

}  // namespace npuforge::rknnrt
