#pragma once

#include <functional>

#include "devices/stand_in_kernel.h"
#include "kernels/kernel.h"
#include "runtime/simulated_memory.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

/// etnaviv on an A311D whose NPU is the simulator. It reads arguments by their documented offsets
/// and knows requests by their documented numbers, so it shares no declaration with the driver. A
/// job runs only once somebody waits for it.
class StandInEtnaviv final : public test::StandInKernel {
 public:
  StandInEtnaviv();

  /// Of pipe 1. Pipe 0 has a GPU.
  std::map<uint32_t, uint64_t> parameters;
  const Chip* simulated = find_chip("a311d");  ///< to be changed along with `parameters`
  bool hangs = false;
  /// If set, it runs each stream in the simulator's place.
  std::function<void(base::ByteView stream, const runtime::SimulatedMemory&)> other_npu;

 private:
  struct Pending {
    std::vector<uint8_t> stream;
    std::vector<runtime::Region> regions;
    std::set<uint32_t> handles;
    bool was_awaited = false;  ///< in vain
  };

  int driver_ioctl(uint32_t request, uint8_t* argument) override;
  void freed(const uint8_t* argument) override;
  bool failed(uint32_t request, const uint8_t* argument) override;
  int get_parameter(uint8_t* argument);
  int create(uint8_t* argument);
  int begin_access(const uint8_t* argument);
  int end_access(const uint8_t* argument);
  int submit(uint8_t* argument);
  int list_buffer(const uint8_t* entry, Pending& job);
  int wait(const uint8_t* argument);
  /// Runs the jobs up to that one, in their order.
  int run_until(uint32_t fence);

  kernels::Workspace workspace_{1};
  std::map<uint32_t, uint32_t> accesses_;  ///< by handle, between PREP and FINI
  std::map<uint32_t, uint64_t> pinned_;
  std::map<uint32_t, Pending> pending_;  ///< by fence
  uint32_t fence_ = 0;
};

}  // namespace npuforge::vivante
