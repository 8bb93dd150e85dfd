// What an NPU family gives the compiler.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "runtime/program.h"

namespace npuforge::compiler {

/// Operators that run on the NPU with no host work between them, in the Graph's order.
struct Partition {
  std::vector<uint32_t> operators;
  std::vector<ir::TensorId> inputs;   ///< activations that come from the host
  std::vector<ir::TensorId> outputs;  ///< those that the host or a later partition needs
};

/// Why the NPU cannot run an operator.
struct Refusal {
  std::string_view sentence;  ///< for the user; a literal
  /// What breaks it. Nothing if that is the kind of operator itself.
  std::optional<std::string> value;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// Nothing if the NPU can run it.
  virtual std::optional<Refusal> refusal(const ir::Node& node) const = 0;

  /// Why one that it can run should still stay with its inputs, where those are all on the host.
  virtual std::optional<std::string> refusal_to_start_a_run(const ir::Node& /*node*/) const {
    return std::nullopt;
  }

  /// Appends the steps that take the partition's inputs from host memory and leave its outputs
  /// there, with the buffers, tensors and relocations that they need. The program starts with the
  /// graph's tensors and operators; those in host memory get their locations afterwards.
  virtual void lower(const ir::Graph& graph, const Partition& partition,
                     runtime::Program& program) = 0;
};

}  // namespace npuforge::compiler
