#pragma once

#include <optional>
#include <vector>

#include "apps/teflon/fragment.h"
#include "apps/teflon/interpreter_nodes.h"
#include "apps/teflon/interpreter_tensors.h"
#include "apps/teflon/settings.h"

namespace npuforge::teflon {

/// Claimed nodes that TFLite has made into one. It belongs to its interpreter and shares nothing
/// with the delegate or with other partitions.
class Partition {
 public:
  /// `sources` are those of `copy_foldable_sources`.
  Partition(Settings settings, std::vector<Node> sources, std::vector<Node> nodes,
            std::vector<int32_t> outputs);

  /// Compiles for the shapes that the inputs have now, unless it has, and sizes the outputs.
  void prepare(InterpreterTensors& tensors, int threads);

  /// Allocates nothing.
  void run(const InterpreterTensors& tensors);

 private:
  /// An input or output of the Session.
  struct Port {
    int32_t tensor;
    ir::Shape shape;
  };

  struct Compiled {
    Session session;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    /// The inputs, and tensors of which only the shape is read.
    std::vector<Port> premises;
  };

  bool is_current(const InterpreterTensors& tensors, int threads) const;
  Compiled compile(const InterpreterTensors& tensors, int threads) const;
  std::vector<Port> premises(const InterpreterTensors& tensors) const;
  void log_placement(const Session& session, std::span<const OperatorRange> ranges,
                     const InterpreterTensors& tensors) const;

  Settings settings_;
  std::vector<Node> sources_;
  std::vector<Node> nodes_;
  std::vector<int32_t> outputs_;
  std::optional<Compiled> compiled_;
};

}  // namespace npuforge::teflon
