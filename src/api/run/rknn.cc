#include "npuforge/rknn.h"

#include <algorithm>
#include <mutex>

#include "api/run/descriptions.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file.h"
#include "targets/rockchip/vendor/reader.h"
#include "targets/rockchip/vendor/tensor_layout.h"

namespace npuforge {
namespace {

namespace rknn = rockchip::rknn;

RknnPort describe_port(const rknn::Container& file, uint32_t index, const ir::Tensor& dense) {
  RknnPort port{api::describe(rknn::batched(file, dense))};
  if (!file.refusal().empty()) return port;
  if (const auto layout = rknn::layout_of(file.tensors[rknn::layout_source(file, index)])) {
    const auto pixel_bytes = static_cast<int32_t>(layout->block_channels * size_of(dense.type));
    port.native = {layout->images * file.batch_size,
                   layout->channels,
                   layout->rows,
                   layout->columns,
                   layout->block_channels,
                   layout->row_bytes / pixel_bytes};
  }
  return port;
}

RknnInfo describe(const rknn::Container& file) {
  RknnInfo info{file.version,
                file.chip,
                file.compiler,
                file.framework,
                file.custom_string,
                file.refusal(),
                file.is_fp16_transformer()};
  for (const rknn::Input& input : file.inputs) {
    RknnPort& port = info.inputs.emplace_back(
        describe_port(file, input.tensor, rknn::input_tensor(file.tensors[input.tensor])));
    if (!info.refusal.empty()) continue;
    rknn::Normalization normalization = rknn::normalization_of(file, input);
    port.means = std::move(normalization.means);
    port.deviations = std::move(normalization.deviations);
  }
  for (const uint32_t output : file.outputs)
    info.outputs.push_back(describe_port(file, output, file.tensors[output].dense()));
  for (const rknn::Node& node : file.nodes)
    info.nodes.push_back({node.name, node.type, node.on_npu});
  for (const rknn::Tensor& tensor : file.tensors) {
    const uint64_t bytes = std::max<uint64_t>(tensor.bytes, tensor.blob.size());
    if (bytes != 0) info.bytes_by_kind[name_of(tensor.kind)] += bytes;
  }
  info.arena_bytes = file.arena_bytes;
  return info;
}

}  // namespace

struct RknnFile::State {
  State(std::string file_name, const base::SharedBytes& bytes)
      : name(std::move(file_name)),
        container(base::within(name,
                               [&] {
                                 base::refuse_failed_download(bytes.view());
                                 return rknn::read_container(bytes);
                               })),
        info(base::within(name, [&] { return describe(container); })) {}

  std::string name;
  rknn::Container container;
  RknnInfo info;

  std::mutex mutex;
  std::map<std::string, base::SharedBytes> device_contents;  ///< by buffer name
};

bool RknnFile::is_rknn(const std::string& path) {
  return rknn::is_rknn(base::map_file(path).view());
}

RknnFile RknnFile::load(const std::string& path) {
  return RknnFile(std::make_shared<State>(path, base::map_file(path)));
}

RknnFile RknnFile::parse(std::span<const uint8_t> bytes, const std::string& name) {
  return RknnFile(std::make_shared<State>(name, base::SharedBytes::copy_of(bytes)));
}

const RknnInfo& RknnFile::info() const { return state_->info; }

Program RknnFile::program(const RknnOptions& options) const {
  auto program = std::make_shared<runtime::Program>(base::within(state_->name, [&] {
    return rknn::make_program(state_->container, {options.core_mask, options.stored_types});
  }));
  // No option changes what the device buffers start with.
  const std::scoped_lock lock(state_->mutex);
  for (runtime::Buffer& buffer : program->buffers) {
    if (buffer.memory != runtime::Memory::kDevice) continue;
    buffer.contents =
        state_->device_contents.try_emplace(buffer.name, buffer.contents).first->second;
  }
  return Program(std::move(program));
}

}  // namespace npuforge
