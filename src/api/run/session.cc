#include "npuforge/session.h"

#include <algorithm>

#include "api/run/custom_host.h"
#include "api/run/descriptions.h"
#include "api/run/port_router.h"
#include "api/run/targets.h"
#include "base/error.h"
#include "kernels/instruction_set.h"
#include "runtime/session.h"

namespace npuforge {
namespace {

ir::TensorId select(const std::vector<ir::TensorId>& ids, size_t index, std::string_view what) {
  if (index >= ids.size())
    base::reject("there is no {} {}: the model has {}", what, index, ids.size());
  return ids[index];
}

void expect_size(const ir::Tensor& tensor, std::string_view what, size_t index, size_t bytes) {
  if (bytes != tensor.bytes()) {
    base::reject("{} {} is {}, which is {} bytes, not {}", what, index,
                 api::describe(tensor).type_and_shape(), tensor.bytes(), bytes);
  }
}

}  // namespace

struct Session::State {
  State(Program compiled, const SessionOptions& options, const State* sibling)
      : program(std::move(compiled)),
        workspace(base::thread_count(options.threads)),
        host(api::make_host(program.target(), program.data(), workspace), options.custom_operators),
        router(program.data(), host),
        device(sibling ? sibling->share_device(program, workspace)
                       : api::open_device(program.target(), options.device, workspace)),
        session(program.data(), router, device.get(), sibling ? &sibling->session : nullptr) {}

  std::unique_ptr<runtime::Device> share_device(const Program& other,
                                                kernels::Workspace& its_workspace) const {
    if (other.target() != program.target())
      base::reject("a Session for {} cannot share with one for {}", other.target(),
                   program.target());
    return device ? device->share(its_workspace) : nullptr;
  }

  Program program;
  kernels::Workspace workspace;
  api::CustomHost host;
  api::PortRouter router;
  std::unique_ptr<runtime::Device> device;
  runtime::Session session;
};

Session::Session(Program program, const SessionOptions& options)
    : state_(std::make_unique<State>(
          std::move(program), options,
          options.share_with ? options.share_with->state_.get() : nullptr)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const Program& Session::program() const { return state_->program; }

std::string_view Session::device() const {
  if (!state_->device) return "cpu";
  return state_->device->is_simulator() ? "sim" : "board";
}

int Session::threads() const { return state_->workspace.threads(); }

std::span<uint8_t> Session::input(size_t index) {
  return state_->session.writable(select(program().data().inputs, index, "input"));
}

void Session::set_input(size_t index, std::span<const uint8_t> bytes) {
  const std::span<uint8_t> destination = input(index);
  const runtime::Program& data = program().data();
  expect_size(data.tensors[data.inputs[index]], "input", index, bytes.size());
  std::copy(bytes.begin(), bytes.end(), destination.begin());
}

void Session::run() {
  state_->router.clear();
  state_->session.run();
}

std::vector<double> Session::run_timed() {
  const runtime::Program& data = program().data();
  std::vector<double> step_ms(data.steps.size());
  state_->router.clear();
  state_->session.run(false, step_ms);

  std::vector<double> operator_ms(data.operators.size());
  const auto weight = [&](uint32_t source) { return 1.0 + data.operators[source].multiply_adds; };
  for (size_t step = 0; step < step_ms.size(); ++step) {
    const std::vector<uint32_t>& sources = data.steps[step].sources;
    double total = 0;
    for (const uint32_t source : sources) total += weight(source);
    for (const uint32_t source : sources)
      operator_ms[source] += step_ms[step] * weight(source) / total;
  }
  return operator_ms;
}

void Session::run_on(std::span<const std::span<const uint8_t>> inputs,
                     std::span<const std::span<uint8_t>> outputs) {
  const runtime::Program& data = program().data();
  if (inputs.size() != data.inputs.size() || outputs.size() != data.outputs.size()) {
    base::reject("the model has {} inputs and {} outputs, not {} and {}", data.inputs.size(),
                 data.outputs.size(), inputs.size(), outputs.size());
  }
  api::PortRouter& router = state_->router;
  for (size_t i = 0; i < inputs.size(); ++i) {
    expect_size(data.tensors[data.inputs[i]], "input", i, inputs[i].size());
    router.route(i, const_cast<uint8_t*>(inputs[i].data()));
    if (!router.can_route(i)) set_input(i, inputs[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    expect_size(data.tensors[data.outputs[i]], "output", i, outputs[i].size());
    router.route(inputs.size() + i, outputs[i].data());
  }
  state_->session.run();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!router.can_route(inputs.size() + i))
      std::copy_n(output(i).data(), outputs[i].size(), outputs[i].data());
  }
}

std::span<const uint8_t> Session::output(size_t index) const {
  return state_->session.value(select(program().data().outputs, index, "output"));
}

std::string_view instruction_set() { return name_of(kernels::default_instruction_set()); }

}  // namespace npuforge
