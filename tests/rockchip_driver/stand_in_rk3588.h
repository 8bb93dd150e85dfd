#pragma once

#include <atomic>

#include "devices/stand_in_kernel.h"
#include "kernels/kernel.h"
#include "runtime/address_allocator.h"
#include "runtime/simulated_memory.h"
#include "targets/rockchip/sim/simulator.h"

namespace npuforge::rockchip {

/// What both kernels of an RK3588 have: an IOMMU, and three cores, which are the simulator's.
/// Subclasses read arguments by their documented offsets and know requests by their documented
/// numbers, so they share no declaration with the drivers.
class StandInRk3588 : public test::StandInKernel {
 public:
  static constexpr const char* kModalias = "/sys/bus/platform/devices/fdab0000.npu/modalias";

  StandInRk3588(std::string node, std::string driver, uint32_t free_request,
                uint64_t first_address);

  /// No job ever ends.
  bool hangs = false;
  /// By a register's offset: bits that mean the opposite of what the simulator takes them for.
  std::map<uint16_t, uint32_t> inverted_bits;

  /// Those of the driver: what the kernel and the simulator allocate is left out.
  size_t driver_allocations() const;

  int ioctl(int file, uint32_t request, void* argument) override;

 protected:
  struct Placement {
    uint64_t address;
    uint64_t size;
  };

  /// The trailer of a task that has run.
  struct Ending {
    uint64_t link;
    uint64_t amount;
    uint32_t units;
    bool loaded_table;
  };

  uint32_t create_buffer(uint64_t size);
  void freed(const uint8_t* argument) override;
  const std::map<uint32_t, Placement>& placements() const { return placements_; }
  runtime::Region region(uint32_t handle, bool writable);

  /// Both copy only what differs, so threads that read one buffer do not disturb each other.
  static void copy_to_processor(Object& object);
  static void copy_to_device(Object& object);

  /// Fetches `pairs` pairs of commands, as the NPU does, and runs them up to their start word.
  /// Nothing if there is none, which would hang the NPU.
  std::optional<Ending> run_task(int core, uint64_t address, uint64_t pairs,
                                 const runtime::SimulatedMemory& memory);

 private:
  runtime::AddressAllocator addresses_;
  std::map<uint32_t, Placement> placements_;
  kernels::Workspace workspace_{1};
  SimulatedNpu npu_{workspace_};
  std::atomic<size_t> own_allocations_ = 0;
};

}  // namespace npuforge::rockchip
