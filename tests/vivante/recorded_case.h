// What Mesa's compiler emitted for one operation: a folder of ../shared/data/vivante/mesa.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graphs/execution.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

struct RecordedCase {
  struct Buffer {
    uint64_t address;
    std::vector<uint8_t> bytes;
  };

  /// The cases of a folder whose names start with `prefix`.
  static std::vector<RecordedCase> load_all(const std::string& folder,
                                            const std::string& prefix = "");

  /// Executes the recorded bytes on the simulator.
  std::vector<uint8_t> simulate(const test::Tensors& inputs) const;

  /// The operation in real numbers, rounded once.
  std::vector<uint8_t> compute_exactly(const test::Tensors& inputs) const;

  std::string name;
  const Chip* chip = nullptr;
  ir::Graph graph;  ///< of one operator
  std::vector<uint8_t> commands;
  std::map<std::string, Buffer> job_buffers;  ///< such as "job1_coef"
  std::vector<Buffer> tensor_buffers;
  std::vector<uint64_t> input_addresses;
  uint64_t output_address = 0;
};

}  // namespace npuforge::vivante
