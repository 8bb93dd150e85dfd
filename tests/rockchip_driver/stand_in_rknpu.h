#pragma once

#include "stand_in_rk3588.h"

namespace npuforge::rockchip {

/// The vendor's kernel. The cores of one SUBMIT run their whole ranges one after another, the
/// highest first, so a driver that expects them to keep in step gets wrong bytes.
class StandInRknpu final : public StandInRk3588 {
 public:
  StandInRknpu();

  /// One for each SUBMIT, such as "0:2 1:1" for two tasks on core 0 and one on core 1. Without
  /// ping-pong it ends in " unbanked".
  std::vector<std::string> submits;
  /// False keeps that list empty, for those who watch the heap.
  bool lists_submits = true;

 private:
  int driver_ioctl(uint32_t request, uint8_t* argument) override;
  void freed(const uint8_t* argument) override;
  int create(uint8_t* argument);
  int synchronize(const uint8_t* argument);
  int submit(uint8_t* argument);
  int run_range(int core, base::ByteView records, bool ping_pong);

  /// The handle behind an object's kernel address, if it was created with `flag`; else 0.
  uint32_t handle_with(uint64_t object_address, uint32_t flag);

  std::map<uint32_t, uint32_t> flags_;  ///< by handle
  int next_core_ = 1;                   ///< for a SUBMIT that leaves the choice
};

}  // namespace npuforge::rockchip
