#include "npuforge/program.h"

#include <algorithm>

#include "api/run/compiled_formats.h"
#include "api/run/descriptions.h"
#include "api/run/targets.h"
#include "base/download.h"
#include "base/drafts.h"
#include "base/error.h"
#include "base/file.h"
#include "npuforge/nb.h"
#include "npuforge/rknn.h"
#include "runtime/memory_image.h"
#include "runtime/npuf.h"
#include "targets/rockchip/vendor/container.h"
#include "targets/vivante/hw/chip.h"
#include "targets/vivante/vendor/network.h"

namespace npuforge {
namespace {

Program read_stored(const base::SharedBytes& file, const std::string& name) {
  return base::within(name, [&] {
    base::refuse_failed_download(file.view());
    Program program(std::make_shared<runtime::Program>(runtime::read_npuf(file)));
    if (!vivante::find_chip(program.target())) api::expect_target(program.target());
    return program;
  });
}

}  // namespace

bool api::is_compiled(base::ByteView file) {
  return runtime::is_npuf(file) || rockchip::rknn::is_rknn(file) || vivante::nb::is_nb(file);
}

bool Program::is_compiled(const std::string& path) {
  return api::is_compiled(base::map_file(path).view());
}

Program Program::load(const std::string& path) {
  if (RknnFile::is_rknn(path)) return RknnFile::load(path).program();
  if (NbFile::is_nb(path)) return NbFile::load(path).program();
  return read_stored(base::map_file(path), path);
}

Program Program::parse(std::span<const uint8_t> bytes, const std::string& name) {
  return read_stored(base::SharedBytes::copy_of(bytes), name);
}

std::vector<uint8_t> Program::serialize() const {
  return base::values_of<uint8_t>(runtime::write_npuf(*data_).view());
}

void Program::save(const std::string& path) const {
  base::write_file(path, {base::within(path, [&] { return runtime::write_npuf(*data_); }).view()});
}

const std::string& Program::target() const { return data_->target; }
std::vector<TensorInfo> Program::inputs() const {
  std::vector<TensorInfo> inputs = api::describe_ports(*data_, data_->inputs);
  for (TensorInfo& input : inputs)
    input.raw = data_->raw_inputs && input.type == ElementType::kFloat32;
  return inputs;
}
std::vector<TensorInfo> Program::outputs() const {
  return api::describe_ports(*data_, data_->outputs);
}
const std::vector<float>& Program::image_mean() const { return data_->image_mean; }
const std::vector<float>& Program::image_deviation() const { return data_->image_deviation; }
std::vector<OperatorInfo> Program::operators() const { return api::describe(data_->operators); }

double Program::npu_mac_share() const {
  const bool has_work =
      std::ranges::any_of(data_->operators, [](const auto& op) { return op.multiply_adds != 0; });
  double on_npu = 0;
  double total = 0;
  for (const runtime::SourceOperator& op : data_->operators) {
    const double work = has_work ? static_cast<double>(op.multiply_adds) : 1;
    total += work;
    if (op.on_npu) on_npu += work;
  }
  return total == 0 ? 0 : on_npu / total;
}

std::vector<BufferInfo> Program::buffers() const {
  using enum BufferInfo::Kind;
  const runtime::MemoryImage image(*data_);
  std::vector<BufferInfo> infos;
  for (const runtime::Buffer& buffer : data_->buffers) {
    infos.push_back({buffer.name, buffer.memory == runtime::Memory::kDevice ? kDevice : kHost,
                     buffer.size, image.address(infos.size())});
  }
  for (const runtime::Step& step : data_->steps) {
    if (const auto* job = std::get_if<runtime::DeviceJob>(&step.work))
      infos[job->commands].kind = kCommands;
  }
  return infos;
}

void Program::dump(const std::string& folder) const {
  if (folder.empty()) base::reject("the folder for the buffers has no name");
  base::Drafts files;
  const runtime::MemoryImage image(*data_);
  std::vector<BufferInfo> infos = buffers();
  for (size_t id = 0; id < infos.size(); ++id) {
    if (infos[id].kind == BufferInfo::Kind::kHost) continue;
    // The name may come from a file, and must not lead out of the folder.
    std::ranges::replace(infos[id].name, '/', '_');
    files.add(fmt::format("{}/{}.bin", folder, infos[id].name), {image.bytes(id)});
  }
  base::make_folder(folder);
  files.publish();
}

}  // namespace npuforge
