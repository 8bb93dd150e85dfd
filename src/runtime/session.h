#pragma once

#include <memory>
#include <vector>

#include "runtime/device.h"
#include "runtime/host.h"
#include "runtime/program.h"

namespace npuforge::runtime {

/// The memory of one Program on one Device. It allocates when it is made and never while it runs.
/// One thread at a time may use it.
class Session {
 public:
  /// `program` must be verified. It and `device`, which may be null for a Program without device
  /// buffers, must outlive the Session.
  ///
  /// A `sibling`, on a Device that shares memory with this one, lends the device buffers that never
  /// change and that both Programs have from the same source. It need not outlive this Session.
  Session(const Program& program, Host& host, Device* device, const Session* sibling = nullptr);

  /// The bytes of a tensor in host memory. Inputs and outputs keep their values between runs; other
  /// tensors only if the Program was compiled to keep them.
  base::ByteSpan writable(ir::TensorId id);
  base::ByteView value(ir::TensorId id);

  /// Both throw a Fault at the first one. With `outlast_undefined` the run goes on to its end first
  /// if it can, and the outputs are what it came to.
  /// If there are `step_ms`, one for each step, the time that it takes is added to its own.
  void run(bool outlast_undefined = false, std::span<double> step_ms = {});
  /// A jump is not made.
  void run_step(size_t index);

 private:
  struct Storage {
    base::PageBuffer host;
    std::shared_ptr<DeviceBuffer> device;

    base::ByteSpan bytes() const { return device ? device->bytes() : host.span(); }
  };

  /// A kernel with its operands, a submission, a jump, or for a label nothing.
  struct PreparedStep {
    HostKernel kernel;
    std::vector<const uint8_t*> inputs;
    std::vector<uint8_t*> outputs;
    std::vector<Device::Binding> device_operands;
    std::unique_ptr<Submission> submission;
    std::optional<size_t> destination;
  };

  void load_buffers(Device* device, const Session* sibling);
  PreparedStep prepare(const ir::Operator& op, Host& host);
  PreparedStep prepare(const DeviceJob& job, Device* device);
  void execute(const PreparedStep& step);
  /// Of the step that has just run, if it had one.
  std::optional<Fault> take_fault(size_t index);

  const Program& program_;
  std::vector<Storage> storage_;
  std::vector<PreparedStep> steps_;
  Faults faults_;
};

}  // namespace npuforge::runtime
