// Evaluating a TOSA graph as Arm's reference model does. Link npuforge::tosa_model.
// To compile one for a target, give it to `Model::load`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npuforge/error.h"
#include "npuforge/tensor_info.h"

namespace npuforge {

/// The numbers are the reference model's exit codes.
enum class GraphStatus {
  kValid = 0,
  kUnpredictable = 1,  ///< a REQUIRE or a level check failed
  kError = 2,          ///< the graph or an operand is illegal
};

struct TosaOptions {
  enum class Mode {
    kNormal,
    kPrecise,  ///< floats are computed, and come out, as float64
    kBounds,   ///< as kPrecise, but the outputs are those that errors are measured against
  };

  Mode mode = Mode::kNormal;
  bool level_8k = false;
  bool terminate_early = false;             ///< an unpredictable result ends the run
  bool keep_intermediates = false;          ///< for `TosaGraph::intermediates`
  int threads = 0;                          ///< 0 takes one for each processor, up to 8
  int32_t max_loop_iterations = 1'000'000;  ///< of all loops of one run together
};

/// One graph with the memory to run it. One thread at a time may use it.
///
/// What TOSA has a verdict on is a status. The rest is an Error: a damaged file, a graph past
/// npuforge's limits, a loop that reaches `max_loop_iterations`.
class TosaGraph {
 public:
  /// The bytes are valid as long as the TosaGraph, and each run overwrites them.
  struct Value {
    TensorInfo tensor;
    std::span<const uint8_t> bytes;
  };

  static TosaGraph load(const std::string& path, const TosaOptions& options = {});
  /// Copies the bytes of a .tosa file.
  static TosaGraph from_bytes(std::span<const uint8_t> bytes, const TosaOptions& options = {});
  TosaGraph(TosaGraph&& other) noexcept;
  TosaGraph& operator=(TosaGraph&& other) noexcept;
  ~TosaGraph();

  /// Of the last run, or before the first of the graph alone. If the graph alone is an error, it
  /// has no inputs, outputs or variables.
  GraphStatus status() const;
  /// Where and why the status is not kValid.
  const std::string& reason() const;

  /// With the types that the graph declares, which the two setters take in every mode.
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> variables() const;
  void set_input(size_t index, std::span<const uint8_t> bytes);
  void set_variable(size_t index, std::span<const uint8_t> bytes);

  GraphStatus run();

  std::vector<Value> outputs() const;
  std::vector<Value> variable_values() const;
  /// Every operator's last results. Empty without `keep_intermediates`.
  std::vector<Value> intermediates() const;
  /// One line for each step of a run.
  std::string listing() const;

 private:
  struct State;
  explicit TosaGraph(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace npuforge
