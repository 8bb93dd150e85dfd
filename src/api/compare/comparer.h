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
  /// `graph`, which `programs` were compiled from, must outlive it. `options.threads` is not 0.
  Comparer(const ir::Graph& graph, Programs programs, const CompareOptions& options);

  /// The reference, which takes nearly all the time, runs each sample on a thread of its own.
  void add(std::span<const Sample> samples);

  Comparison finish() &&;

 private:
  struct Layer {
    Hazards hazards;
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
  /// Gives a layer the reference's inputs. False if it had those already.
  bool correct_inputs(const ir::Operator& op, runtime::Session& reference,
                      const std::vector<bool>& differs);
  Values values(runtime::Session& session, ir::TensorId id) const {
    return {graph_.tensors[id], session.value(id)};
  }

  const ir::Graph& graph_;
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
