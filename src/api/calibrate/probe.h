// Runs a Graph on the CPU so that each of its tensors can be read and overwritten.
#pragma once

#include <functional>

#include "kernels/kernel.h"
#include "npuforge/calibrate.h"
#include "runtime/session.h"

namespace npuforge::calibration {

/// Samples are read again for each stage, so that memory does not grow with their number.
struct Samples {
  size_t count = 0;
  std::function<Sample(size_t)> read;  ///< which fits the model
};

class Probe {
 public:
  /// `workspace` must outlive it.
  Probe(const ir::Graph& graph, kernels::Workspace& workspace);

  void run(const Sample& sample);
  /// Runs one operator again. Only for a Graph without branches, loops and variables.
  void run_operator(size_t index) { session_.run_step(index); }

  /// Of a float32 activation.
  std::span<float> floats(ir::TensorId id);
  /// Of any tensor, dequantised.
  std::vector<float> real_values(ir::TensorId id);

 private:
  runtime::Program program_;
  std::unique_ptr<runtime::Host> host_;
  runtime::Session session_;
};

/// Tells the caller how far a stage has come.
class Stage {
 public:
  Stage(const CalibrationOptions& options, std::string_view name, size_t total)
      : options_(options), name_(name), total_(total) {}

  void advance() {
    if (options_.progress) options_.progress(name_, ++done_, total_);
  }

 private:
  const CalibrationOptions& options_;
  std::string_view name_;
  size_t total_;
  size_t done_ = 0;
};

}  // namespace npuforge::calibration
