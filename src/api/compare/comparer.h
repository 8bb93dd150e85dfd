// Runs samples through the target and the reference, and keeps the sums.
#pragma once

#include <deque>

#include "api/compare/difference.h"
#include "api/compare/hazards.h"
#include "api/compare/programs.h"
#include "kernels/kernel.h"
#include "runtime/session.h"

namespace npuforge::api {

class Comparer {
 public:
  /// `programs` were compiled from `graph`. `options.threads` is not 0.
  Comparer(const ir::Graph& graph, Programs programs, const CompareOptions& options);

  /// The reference, which takes nearly all the time, runs each sample on a thread of its own.
  void add(std::span<const Sample> samples);

  Comparison finish() &&;

 private:
  struct Layer {
    Hazards hazards;
    double tolerance = 0;
    std::vector<size_t> steps;  ///< of the layered program
    Difference local;
    Difference accumulated;
  };

  struct Reference {
    Reference(const runtime::Program& program, std::string_view target);

    kernels::Workspace workspace{1};
    std::unique_ptr<runtime::Host> host;
    runtime::Session session;
  };

  void compare_outputs(const Sample& sample, runtime::Session& reference);
  void compare_layers(runtime::Session& reference);
  /// Runs a layer of the target again, on the reference's inputs.
  void repeat(size_t index, runtime::Session& reference);
  Values values(runtime::Session& session, ir::TensorId id) const {
    return {graph_.tensors[id], session.value(id)};
  }

  /// With the operators that a Program lists, which has branches and loops laid out flat.
  const ir::Graph graph_;
  /// No tensor is overwritten, as in a loop or a variable, so a layer can be run again.
  const bool can_repeat_layers_;
  Programs programs_;

  Session whole_;
  kernels::Workspace workspace_;
  std::unique_ptr<runtime::Host> host_;
  std::unique_ptr<runtime::Device> device_;
  runtime::Session layered_;
  std::deque<Reference> references_;

  std::vector<Layer> layers_;
  std::vector<Difference> outputs_;
  Comparison result_;
};

}  // namespace npuforge::api
