// Compiled models. Link npuforge::run.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npuforge/error.h"
#include "npuforge/stream_diff.h"
#include "npuforge/tensor_info.h"

namespace npuforge {

namespace runtime {
struct Program;
}

/// "reference", "cpu", and one name for each NPU.
std::vector<std::string> targets();

/// What became of one operator of the source model.
struct OperatorInfo {
  std::string name;
  std::string type;
  bool on_npu = false;
  std::string reason;  ///< why it fell back to the CPU; empty if it did not
  uint64_t multiply_adds = 0;
  uint32_t jobs = 0;
  uint64_t weight_bytes = 0;  ///< as the target stores them
};

struct BufferInfo {
  std::string name;
  enum class Kind { kHost, kDevice, kCommands } kind = Kind::kHost;
  uint64_t bytes = 0;
  uint64_t address = 0;  ///< of a device buffer, in the simulator
};

/// Immutable, cheap to copy, and safe to share between threads.
class Program {
 public:
  explicit Program(std::shared_ptr<const runtime::Program> data) : data_(std::move(data)) {}

  /// Whether the file is one for `load`, rather than a model to compile.
  static bool is_compiled(const std::string& path);
  /// Reads a .npuf, .rknn or .nb file. It stays mapped: replace it if you must, but do not write
  /// into it.
  static Program load(const std::string& path);
  /// Writes a .npuf file, whole or not at all.
  void save(const std::string& path) const;
  /// The bytes of a .npuf file.
  std::vector<uint8_t> serialize() const;
  /// Copies the bytes of a .npuf file. Errors call them `name`.
  static Program parse(std::span<const uint8_t> bytes, const std::string& name);

  const std::string& target() const;
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;
  /// What `CompileOptions` said of images; both are empty if it said nothing.
  const std::vector<float>& image_mean() const;
  const std::vector<float>& image_deviation() const;
  std::vector<OperatorInfo> operators() const;
  /// From 0 to 1. A model without multiply-adds counts its operators instead.
  double npu_mac_share() const;

  std::vector<BufferInfo> buffers() const;
  /// Writes each device buffer and command stream, as the simulator first sees it, to
  /// `folder`/NAME.bin.
  void dump(const std::string& folder) const;
  /// Every step, with the NPU's commands and descriptors by field name.
  std::string disassemble() const;
  /// Task by task and field by field. An Error unless both programs are for the RK3588.
  StreamDiff diff(const Program& other) const;

  /// For npuforge's own libraries.
  const runtime::Program& data() const { return *data_; }

 private:
  std::shared_ptr<const runtime::Program> data_;
};

}  // namespace npuforge
