// Running a Program. Link npuforge::run.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "npuforge/finding.h"
#include "npuforge/program.h"

namespace npuforge {

enum class DeviceChoice {
  kAuto,  ///< the board if this machine has a usable one, else the simulator
  kSimulator,
  kBoard,
};

/// One use of an operator that npuforge does not know. Operands are dense float32, channels first.
struct CustomCall {
  struct Operand {
    TensorInfo tensor;
    std::span<float> values;
  };

  std::string layer;
  std::string type;
  std::string options;  ///< a JSON object
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

/// Fills the outputs. What it throws leaves `Session::run`.
using CustomOperator = std::function<void(const CustomCall&)>;

class Session;

struct SessionOptions {
  DeviceChoice device = DeviceChoice::kAuto;
  /// 0 takes one for each processor, up to 8. The count never changes a result.
  int threads = 0;
  std::map<std::string, CustomOperator> custom_operators;  ///< by type
  /// Use that Session's device instead of `device`, and the weights that it has there if they are
  /// this Program's too. It must have the same target, and need not outlive the new Session.
  const Session* share_with = nullptr;
};

/// The memory and threads to run one Program. It allocates when it is made, never while it runs.
/// One thread at a time may use it; several Sessions may share a Program.
class Session {
 public:
  explicit Session(Program program, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  const Program& program() const;
  /// "sim" or "board"; "cpu" for a target without an NPU.
  std::string_view device() const;
  int threads() const;

  /// Where an input's bytes go. The span is valid, and keeps its content, as long as the Session.
  std::span<uint8_t> input(size_t index);
  /// Copies `bytes` there. An Error unless they have the input's size.
  void set_input(size_t index, std::span<const uint8_t> bytes);

  void run();
  /// Runs, and returns the milliseconds of each of `Program::operators`. Those that became one step
  /// share its time, by their multiply-adds if they have any.
  std::vector<double> run_timed();

  /// Runs on the caller's memory, at any alignment: the operators read `inputs` and write `outputs`
  /// where they lie. Each has its tensor's size, and no output overlaps anything else. What `input`
  /// and `output` hold afterwards is unspecified.
  void run_on(std::span<const std::span<const uint8_t>> inputs,
              std::span<const std::span<uint8_t>> outputs);

  /// The span is valid as long as the Session. Each run overwrites its content.
  std::span<const uint8_t> output(size_t index) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For each NPU family: whether this machine has the NPU, its driver and the permission to use it.
std::vector<Finding> diagnose();

/// The instruction set of the tuned kernels, such as "avx2".
std::string_view instruction_set();

}  // namespace npuforge
