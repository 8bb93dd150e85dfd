// Network binaries (.nb) that VeriSilicon's compiler made for a Vivante NPU. Link npuforge::run.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npuforge/program.h"

namespace npuforge {

struct NbLayer {
  std::string name;  ///< the vendor's, which many layers share
  uint32_t nn_jobs = 0;
  uint32_t tp_jobs = 0;
  uint32_t shader_jobs = 0;
  uint64_t weight_bytes = 0;
  /// Of its result as the chip holds it: [1, planes, rows, columns]. Empty if that is not known.
  std::vector<int32_t> shape;
  /// Why it cannot run; empty if it can.
  std::string refusal;
};

struct NbInfo {
  uint32_t version = 0;
  uint32_t chip_id = 0;
  std::string target;  ///< empty for a chip that npuforge does not model
  std::string name;
  /// Why the whole of it cannot run, and which part can; empty if it can.
  std::string refusal;

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<NbLayer> layers;
  uint64_t pool_bytes = 0;  ///< the memory for activations
};

/// Chooses layers by their number, or by their name. Empty is the network's start, or its end.
struct NbOptions {
  /// The first layer that runs. What it and later layers need of earlier ones become inputs.
  std::string start_at;
  /// The first layer that does not run. The outputs are then the results of all layers that do, and
  /// without `start_at` any shaders at the network's very start are left out.
  std::string stop_at;
};

/// Immutable, cheap to copy, and safe to share between threads.
class NbFile {
 public:
  static bool is_nb(const std::string& path);
  /// Reads the file of any chip, runnable or not. It stays mapped.
  static NbFile load(const std::string& path);
  /// Copies `bytes`. Errors call them `name`.
  static NbFile parse(std::span<const uint8_t> bytes, const std::string& name);

  const NbInfo& info() const;

  /// Every operation: NN and TP jobs by field name, shaders by name alone.
  std::string disassemble() const;

  /// An Error that names the first chosen layer that cannot run, such as a shader.
  Program program(const NbOptions& options = {}) const;
  /// The number of that program's first layer.
  size_t first_layer(const NbOptions& options) const;

 private:
  struct State;
  explicit NbFile(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace npuforge
