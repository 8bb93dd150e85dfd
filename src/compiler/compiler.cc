#include "compiler/compiler.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "compiler/flatten.h"
#include "compiler/host_memory.h"
#include "compiler/nesting.h"
#include "compiler/placement.h"
#include "compiler/step_fusion.h"

namespace npuforge::compiler {
namespace {

using runtime::Program;

void add_steps(const ir::Graph& graph, Backend* backend, const Options& options, Program& program) {
  const std::vector<Partition> partitions =
      find_partitions(graph, program.operators, options.keep_tensors);
  auto next = partitions.begin();
  for (const uint32_t index : order_operators(graph, program.operators, options.keep_tensors)) {
    if (!program.operators[index].on_npu) {
      program.steps.push_back({graph.operators[index], {index}});
    } else if (backend && next != partitions.end() && next->operators.front() == index) {
      backend->lower(graph, *next++, program);
    }
  }
}

void place_variables(const ir::Graph& graph, Program& program) {
  for (const auto& [id, initial] : graph.variables) {
    program.locations[id] = {static_cast<runtime::BufferId>(program.buffers.size())};
    program.buffers.push_back({fmt::format("variable_{}", id), runtime::Memory::kHost,
                               graph.tensors[id].bytes(), initial});
  }
}

/// A layer of a channels-first model comes with transpositions. Those that are left are part of its
/// transfers, and no fallback.
void count_layouts_as_transfers(const ir::Graph& graph, Program& program) {
  std::set<std::pair<std::string_view, std::string_view>> layers;
  for (const runtime::SourceOperator& op : program.operators) {
    if (op.on_npu) layers.emplace(op.type, op.name);
  }
  for (size_t index = 0; index < graph.operators.size(); ++index) {
    runtime::SourceOperator& op = program.operators[index];
    const ir::Operator& source = graph.operators[index];
    if (!std::holds_alternative<ir::Transpose>(source.operation) || source.source_type.empty() ||
        !layers.contains({op.type, op.name}))
      continue;
    op.on_npu = true;
    op.reason.clear();
  }
}

Program compile_flat(const ir::Graph& graph, std::string target, Backend* backend,
                     const Options& options) {
  Program program{.target = std::move(target),
                  .tensors = graph.tensors,
                  .locations = {graph.tensors.size(), std::nullopt},
                  .inputs = graph.inputs,
                  .outputs = graph.outputs,
                  .operators = place(graph, backend)};
  add_steps(graph, backend, options, program);
  place_variables(graph, program);
  const bool joins =
      options.evaluator && !options.keep_tensors && runtime::find_jumps(program).empty();
  if (joins) fuse_steps(program, options.evaluator);
  plan_host_memory(program, options.keep_tensors,
                   joins ? nest_tensors(program) : Nesting(program.tensors.size()));
  count_layouts_as_transfers(graph, program);
  runtime::verify(program);
  return program;
}

}  // namespace

Program compile(const ir::Graph& graph, std::string target, Backend* backend,
                const Options& options) {
  if (std::ranges::all_of(graph.operators, [](const auto& op) { return op.regions.empty(); }))
    return compile_flat(graph, std::move(target), backend, options);
  const ir::Graph flat{graph.tensors, flatten(graph, options.max_loop_iterations), graph.inputs,
                       graph.outputs, graph.variables};
  return compile_flat(flat, std::move(target), backend, options);
}

}  // namespace npuforge::compiler
