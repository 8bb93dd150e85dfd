#include <algorithm>
#include <optional>

#include "api/run/descriptions.h"
#include "base/download.h"
#include "base/error.h"
#include "compiler/compiler.h"
#include "compiler/fusion.h"
#include "formats/tosa/reader.h"
#include "formats/tosa_import/importer.h"
#include "ir/printer.h"
#include "npuforge/tosa.h"
#include "numeric/values.h"
#include "runtime/session.h"
#include "targets/cpu/cpu_host.h"

namespace npuforge {
namespace {

tosa::ImportOptions import_options(const TosaOptions& options) {
  tosa::ImportOptions result{options.level_8k ? tosa::kLevel8k : tosa::kNoLevel};
  if (options.mode == TosaOptions::Mode::kPrecise) result.evaluation = tosa::Evaluation::kPrecise;
  if (options.mode == TosaOptions::Mode::kBounds) result.evaluation = tosa::Evaluation::kBounds;
  return result;
}

}  // namespace

struct TosaGraph::State {
  State(const tosa::Module& module, const TosaOptions& chosen)
      : options(chosen),
        workspace(base::thread_count(chosen.threads)),
        host(workspace, cpu::Runs::kFew) {
    tosa::Import imported;
    try {
      imported = tosa::import_module(module, import_options(options));
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::kBadInput) throw Error(Error::Kind::kBadInput, error.what());
      status = GraphStatus::kError;
      reason = error.what();
      return;
    }
    declared_types = std::move(imported.declared_types);
    beyond_level = std::move(imported.beyond_level);
    for (const ir::Variable& variable : imported.graph.variables)
      variables.push_back(variable.tensor);
    if (!options.keep_intermediates) imported.graph = compiler::fuse(std::move(imported.graph));
    program = compiler::compile(imported.graph, "cpu", nullptr,
                                {options.keep_intermediates, options.max_loop_iterations});
    session.emplace(program, host, nullptr);
    forget_last_run();
  }

  void forget_last_run() {
    reason = beyond_level;
    status = reason.empty() ? GraphStatus::kValid : GraphStatus::kUnpredictable;
  }

  std::vector<TensorInfo> declared(std::span<const ir::TensorId> ids) const {
    std::vector<TensorInfo> tensors;
    for (const ir::TensorId id : ids)
      tensors.emplace_back(api::describe(program.tensors[id])).type = declared_types.at(id);
    return tensors;
  }

  void set(std::span<const ir::TensorId> ids, size_t index, base::ByteView bytes) {
    if (index >= ids.size())
      base::reject("there is no tensor {} to set, only {}", index, ids.size());
    const ir::Tensor& tensor = program.tensors[ids[index]];
    const ElementType type = declared_types.at(ids[index]);
    if (bytes.size() != tensor.elements() * size_of(type)) {
      base::reject("'{}' is {}{}, which is {} bytes, not {}", tensor.name, name_of(type),
                   ir::to_string(tensor.shape), tensor.elements() * size_of(type), bytes.size());
    }
    std::vector<uint8_t> widened;
    if (type != tensor.type) bytes = widened = numeric::convert_values(type, bytes, tensor.type);
    std::memcpy(session->writable(ids[index]).data(), bytes.data(), bytes.size());
  }

  std::vector<Value> values(std::span<const ir::TensorId> ids) {
    std::vector<Value> result;
    for (const ir::TensorId id : ids)
      result.push_back({api::describe(program.tensors[id]), session->value(id)});
    return result;
  }

  TosaOptions options;
  GraphStatus status = GraphStatus::kValid;
  std::string reason;
  std::string beyond_level;
  std::map<ir::TensorId, ElementType> declared_types;
  std::vector<ir::TensorId> variables;
  runtime::Program program;
  kernels::Workspace workspace;
  cpu::CpuHost host;
  std::optional<runtime::Session> session;  ///< empty for an illegal graph
};

TosaGraph::TosaGraph(std::unique_ptr<State> state) : state_(std::move(state)) {}
TosaGraph::TosaGraph(TosaGraph&& other) noexcept = default;
TosaGraph& TosaGraph::operator=(TosaGraph&& other) noexcept = default;
TosaGraph::~TosaGraph() = default;

TosaGraph TosaGraph::load(const std::string& path, const TosaOptions& options) {
  const base::SharedBytes file = base::map_download(path);
  return base::within(
      path, [&] { return TosaGraph(std::make_unique<State>(tosa::read_module(file), options)); });
}

TosaGraph TosaGraph::from_bytes(std::span<const uint8_t> bytes, const TosaOptions& options) {
  base::refuse_failed_download(bytes);
  return TosaGraph(
      std::make_unique<State>(tosa::read_module(base::SharedBytes::copy_of(bytes)), options));
}

GraphStatus TosaGraph::status() const { return state_->status; }
const std::string& TosaGraph::reason() const { return state_->reason; }

std::vector<TensorInfo> TosaGraph::inputs() const {
  return state_->declared(state_->program.inputs);
}
std::vector<TensorInfo> TosaGraph::variables() const { return state_->declared(state_->variables); }

void TosaGraph::set_input(size_t index, std::span<const uint8_t> bytes) {
  state_->set(state_->program.inputs, index, bytes);
}
void TosaGraph::set_variable(size_t index, std::span<const uint8_t> bytes) {
  state_->set(state_->variables, index, bytes);
}

GraphStatus TosaGraph::run() {
  State& state = *state_;
  if (!state.session) return state.status;
  state.forget_last_run();
  if (state.status != GraphStatus::kValid && state.options.terminate_early) return state.status;
  try {
    state.session->run(!state.options.terminate_early);
  } catch (const runtime::Fault& fault) {
    using enum runtime::Fault::Cause;
    if (fault.cause() == kEndlessLoop) throw;
    state.status =
        fault.cause() == kIllegalOperand ? GraphStatus::kError : GraphStatus::kUnpredictable;
    state.reason = fault.what();
  }
  return state.status;
}

std::vector<TosaGraph::Value> TosaGraph::outputs() const {
  return state_->values(state_->program.outputs);
}
std::vector<TosaGraph::Value> TosaGraph::variable_values() const {
  return state_->values(state_->variables);
}

std::vector<TosaGraph::Value> TosaGraph::intermediates() const {
  if (!state_->options.keep_intermediates) return {};
  std::vector<ir::TensorId> ids;
  for (const runtime::Step& step : state_->program.steps)
    std::ranges::copy(std::get<ir::Operator>(step.work).outputs, std::back_inserter(ids));
  return state_->values(ids);
}

std::string TosaGraph::listing() const {
  std::string text;
  for (const runtime::Step& step : state_->program.steps) {
    const auto& op = std::get<ir::Operator>(step.work);
    text += fmt::format("{}: {}\n", op.name, ir::to_string(ir::Node(state_->program.tensors, op)));
  }
  return text;
}

}  // namespace npuforge
