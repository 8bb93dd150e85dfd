#include <algorithm>

#include "api/dataflow/application.h"
#include "api/dataflow/devices.h"
#include "base/error.h"
#include "npuforge/dataflow.h"

namespace npuforge {
namespace {

constexpr size_t kMaxBufferBytes = size_t{1} << 32;

void check_size(size_t index, const AppArgument& argument, size_t bytes) {
  const TensorInfo& tensor = argument.tensor;
  if (argument.is_declared && bytes != tensor.bytes())
    base::reject("buffer {} has {} bytes, but '{}' is {}, which is {} bytes", index, bytes,
                 tensor.name, tensor.type_and_shape(), tensor.bytes());
  if (bytes < tensor.bytes())
    base::reject("buffer {} has {} bytes, but the sequence {} up to byte {} of it", index, bytes,
                 argument.is_output ? "writes" : "reads", tensor.bytes());
}

}  // namespace

struct AppBuffer::State {
  std::shared_ptr<xdna::Device> device;  // first, so that it is destroyed last
  std::unique_ptr<xdna::DeviceBuffer> buffer;
};

std::span<uint8_t> AppBuffer::bytes() const { return state_->buffer->bytes(); }
void AppBuffer::sync_to_npu() const { state_->buffer->sync_to_device(); }
void AppBuffer::sync_from_npu() const { state_->buffer->sync_from_device(); }

struct AppRunner::State : api::Application, api::AppDevice {
  std::string path;
};

AppRunner::AppRunner(const std::string& xclbin, const AppOptions& options)
    : AppRunner(xclbin, options, runtime::linux_system_calls()) {}

AppRunner::AppRunner(const std::string& xclbin, const AppOptions& options,
                     runtime::SystemCalls& system) {
  api::Application application = api::load_application(xclbin, options);
  api::AppDevice device =
      base::within(xclbin, [&] { return api::open_app_device(application, options, system); });
  state_ = std::make_unique<State>(State{std::move(application), std::move(device), xclbin});
}

AppRunner::AppRunner(AppRunner&& other) noexcept = default;
AppRunner& AppRunner::operator=(AppRunner&& other) noexcept = default;
AppRunner::~AppRunner() = default;

const std::string& AppRunner::name() const { return state_->overlay.name; }
std::string_view AppRunner::device() const { return state_->is_board ? "board" : "sim"; }
const std::string& AppRunner::notice() const { return state_->notice; }
const std::string& AppRunner::metadata() const { return state_->metadata; }

bool AppRunner::parameters_lag() const {
  return state_->binding && std::ranges::any_of(state_->binding->cores, xdna::loads_before_waiting);
}

std::vector<AppParameter> AppRunner::parameters() const {
  std::vector<AppParameter> all;
  for (const xdna::Parameter& parameter : state_->sequence.parameters())
    all.push_back({parameter.kernel, parameter.name, parameter.value.type()});
  return all;
}

void AppRunner::set(std::string_view parameter, double value) {
  state_->sequence.set(parameter, value);
}

void AppRunner::set_text(std::string_view parameter, std::string_view value) {
  state_->sequence.set_text(parameter, value);
}

void AppRunner::set_word(std::string_view parameter, uint32_t word) {
  state_->sequence.set_word(parameter, word);
}

void AppRunner::set_type(std::string_view parameter, ElementType type) {
  state_->sequence.set_type(parameter, type);
}

void AppRunner::assign(std::string_view assignment) { state_->sequence.assign(assignment); }

void AppRunner::assign_type(std::string_view assignment) {
  state_->sequence.assign_type(assignment);
}

double AppRunner::get(std::string_view parameter) const {
  const xdna::Parameter& found = state_->sequence.find(parameter);
  if (!found.problem.empty())
    base::reject("parameter {}: {}", base::printable(parameter), found.problem);
  return found.value.value();
}

uint32_t AppRunner::word(std::string_view parameter) const {
  get(parameter);  // refuses one that has no value yet
  return state_->sequence.find(parameter).value.word();
}

std::span<const uint32_t> AppRunner::sequence() const { return state_->sequence.words(); }

const std::vector<AppArgument>& AppRunner::arguments() const { return state_->arguments; }

AppBuffer AppRunner::allocate(size_t bytes) {
  if (bytes == 0 || bytes > kMaxBufferBytes)
    base::reject("a buffer has from 1 byte to 4 GiB, not {} bytes", bytes);
  return AppBuffer(std::make_shared<AppBuffer::State>(
      AppBuffer::State{state_->device, state_->device->allocate(bytes)}));
}

void AppRunner::call(const std::vector<AppBuffer>& buffers) {
  base::within(state_->path, [&] {
    const std::vector<AppArgument>& arguments = state_->arguments;
    if (buffers.size() != arguments.size()) {
      std::string wanted;
      for (const AppArgument& argument : arguments)
        wanted += fmt::format(" '{}' {};", argument.tensor.name, argument.tensor.type_and_shape());
      base::reject("a call takes {} buffers:{} you gave {}", arguments.size(), wanted,
                   buffers.size());
    }
    std::vector<xdna::DeviceBuffer*> memory;
    for (size_t index = 0; index < buffers.size(); ++index) {
      const AppBuffer::State& buffer = *buffers[index].state_;
      if (buffer.device != state_->device)
        base::reject("buffer {} was allocated by another AppRunner", index);
      check_size(index, arguments[index], buffer.buffer->bytes().size());
      memory.push_back(buffer.buffer.get());
    }
    state_->device->call(state_->sequence.words(), memory);
  });
}

}  // namespace npuforge
