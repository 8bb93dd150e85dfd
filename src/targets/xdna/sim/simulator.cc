#include "targets/xdna/sim/simulator.h"

#include "base/error.h"
#include "targets/xdna/sim/machine.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge::xdna {
namespace {

/// The simulated DMAs use the host's own copy, so there is nothing to synchronise.
class SimulatedBuffer final : public DeviceBuffer {
 public:
  explicit SimulatedBuffer(size_t size) : pages_(size), size_(size) {}

  base::ByteSpan bytes() override { return pages_.span().first(size_); }
  void sync_to_device() override {}
  void sync_from_device() override {}

 private:
  base::PageBuffer pages_;
  size_t size_;
};

class Simulator final : public Device {
 public:
  Simulator(Configuration configuration, int columns, CoreFactory make_core)
      : configuration_(std::move(configuration)),
        columns_(columns),
        make_core_(std::move(make_core)),
        machine_(new_machine()) {}

  std::unique_ptr<DeviceBuffer> allocate(size_t size) override {
    return std::make_unique<SimulatedBuffer>(size);
  }

  void call(std::span<const uint32_t> sequence, std::span<DeviceBuffer* const> buffers) override {
    if (is_transaction(sequence) && !decode_transaction(sequence).header.is_for_phoenix())
      base::reject("the transaction is for another generation than Phoenix, which is simulated");
    const CommandList commands = decode_sequence(sequence);
    std::vector<base::ByteSpan> memory;
    for (DeviceBuffer* buffer : buffers) memory.push_back(buffer->bytes());

    // Whatever is thrown takes the machine with it.
    if (!machine_) machine_ = new_machine();
    std::unique_ptr<Machine> machine = std::move(machine_);
    machine->run(commands, memory);
    machine_ = std::move(machine);
  }

 private:
  std::unique_ptr<Machine> new_machine() const {
    return std::make_unique<Machine>(configuration_, columns_, make_core_);
  }

  Configuration configuration_;
  int columns_;
  CoreFactory make_core_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace

std::unique_ptr<Device> make_simulator(Configuration configuration, int columns,
                                       CoreFactory make_core) {
  return std::make_unique<Simulator>(std::move(configuration), columns, std::move(make_core));
}

}  // namespace npuforge::xdna
