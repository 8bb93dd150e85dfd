#pragma once

#include <map>
#include <optional>

#include "devices/stand_in_kernel.h"
#include "targets/xdna/sim/simulator.h"

namespace npuforge::xdna {

/// Linux's amdxdna with the simulator for an NPU. It reads requests by the numbers and offsets of
/// the kernel's header, and shares no declaration with the driver under test.
class StandInAmdxdna : public test::StandInKernel {
 public:
  static constexpr const char* kNode = "/dev/accel/accel0";

  /// `pci_id` is the device's: "1502" or "17F0".
  explicit StandInAmdxdna(const std::string& pci_id = "1502");
  ~StandInAmdxdna() override;

  /// Stands for the cores' programs.
  CoreFactory cores;
  /// Without shared virtual addressing, the kernel gives each buffer an address.
  bool translates_addresses = false;
  /// Commands neither end nor fail, and a wait times out.
  bool hangs = false;

  uint32_t last_header = 0;
  uint32_t last_functional = 0;
  int contexts_made = 0;

 private:
  struct Buffer {
    uint32_t type;
    uint64_t size;
    uint64_t heap_offset = 0;
  };

  struct Context {
    int columns;
    uint32_t pdi = 0;
    std::unique_ptr<Device> array;
    uint64_t submitted = 0;
    /// A command runs only when it is waited for, so results that are read sooner are wrong.
    std::function<void()> pending;
  };

  int driver_ioctl(uint32_t request, uint8_t* argument) override;
  void freed(const uint8_t* argument) override;
  bool failed(uint32_t request, const uint8_t* argument) override;

  int create_buffer(uint8_t* argument);
  int describe_buffer(uint8_t* argument);
  int sync_buffer(const uint8_t* argument);
  int create_context(uint8_t* argument);
  int configure_context(const uint8_t* argument);
  int execute(uint8_t* argument);
  int wait(const uint8_t* argument);
  void run(uint32_t command, const std::vector<uint32_t>& handles);

  bool has_type(uint32_t handle, uint32_t type) const;
  uint64_t address_of(uint32_t handle);
  /// As the NPU sees it.
  base::ByteSpan memory_of(uint32_t handle);

  std::map<uint32_t, Buffer> buffers_;
  uint32_t heap_ = 0;
  uint64_t heap_used_ = 0;
  std::optional<Context> context_;
  bool has_timeline_ = false;
  /// Each object as the processor last flushed it, to tell its dirty cache lines.
  std::map<uint32_t, std::vector<uint8_t>> flushed_;
};

}  // namespace npuforge::xdna
