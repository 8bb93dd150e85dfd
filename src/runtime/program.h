// A compiled model as plain data. Compilers and readers of vendor files make one; a Session runs
// it; a .npuf file stores it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "ir/graph.h"

namespace npuforge::runtime {

/// The most memory that a Program may ask for: what an NPU's 32-bit addresses reach.
constexpr uint64_t kMaxProgramBytes = uint64_t{1} << 32;

enum class Memory : uint8_t { kHost, kDevice };

struct Buffer {
  std::string name;
  Memory memory = Memory::kHost;
  uint64_t size = 0;
  base::SharedBytes contents;  ///< its first bytes when a Session starts; the rest is zero
};

using BufferId = uint32_t;

struct Location {
  BufferId buffer = 0;
  uint64_t offset = 0;
};

/// A device address that is known only once buffers are allocated. The address of `target`, shifted
/// right by `address_shift`, replaces `bits` bits from `low_bit` up in the 32-bit word at `site`.
struct Relocation {
  Location site;
  Location target;
  uint8_t address_shift = 0;
  uint8_t low_bit = 0;
  uint8_t bits = 32;
};

/// One submission to the device. It may touch only the buffers that it lists.
struct DeviceJob {
  BufferId commands = 0;  ///< a host buffer
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;  ///< which it may also read
};

struct Step {
  std::variant<ir::Operator, DeviceJob> work;
  std::vector<uint32_t> sources;  ///< the SourceOperators that it serves
};

/// What became of one operator of the user's model.
struct SourceOperator {
  std::string name;
  std::string type;
  bool on_npu = false;
  std::string reason;  ///< why it is not on the NPU, if the target has one
  uint64_t multiply_adds = 0;
  uint32_t jobs = 0;
  uint64_t weight_bytes = 0;  ///< as the target stores them
};

struct Program {
  std::string target;
  /// The source Graph's tensors keep their indices. Those that live only on the device have neither
  /// a location nor a constant value.
  std::vector<ir::Tensor> tensors;
  std::vector<std::optional<Location>> locations;  ///< one for each tensor
  std::vector<ir::TensorId> inputs;
  std::vector<ir::TensorId> outputs;
  bool raw_inputs = false;  ///< they are float32, and its first steps normalise them
  /// For callers who have images; no step reads these. A pixel p is to become (p - mean) /
  /// deviation, with one value, one for each channel, or none.
  std::vector<float> image_mean;
  std::vector<float> image_deviation;
  bool channels_first = false;  ///< the source format's images are NCHW
  /// Float convolutions on the host may use Winograd's method, whose errors are past TOSA's bounds.
  bool allows_winograd = false;

  std::vector<Buffer> buffers;
  std::vector<Relocation> relocations;
  std::vector<Step> steps;
  std::vector<SourceOperator> operators;
};

/// Checks every index and range, so that a Session need not. What the command streams hold is the
/// Device's to check.
void verify(const Program& program);

/// Steps by their index.
struct JumpStep {
  size_t jump;
  size_t label;
};

/// In the order of the jumps. An Error unless each one's label is there, once.
std::vector<JumpStep> find_jumps(const Program& program);

/// Copies a buffer's contents to `destination` and applies `relocations`, all of which have their
/// site in it. `addresses` has each device buffer's address.
void load_buffer(const Buffer& buffer, std::span<const Relocation> relocations,
                 std::span<const uint64_t> addresses, base::ByteSpan destination);

/// Appends a buffer that is just large enough for `contents`.
BufferId add_buffer(Program& program, std::string name, Memory memory, base::SharedBytes contents);

/// The program's relocations, sorted by the buffer that holds their site.
std::vector<std::vector<Relocation>> relocations_by_buffer(const Program& program);

}  // namespace npuforge::runtime
