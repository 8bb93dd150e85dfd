#pragma once

#include <deque>

#include "stand_in_rk3588.h"

namespace npuforge::rockchip {

/// Mainline Linux. A job runs only once somebody waits for a buffer that it writes, and each on
/// another core than the one before.
class StandInRocket final : public StandInRk3588 {
 public:
  StandInRocket();

  /// A job is abandoned after this many tasks, and nobody is told, as after the kernel's time-out.
  size_t tasks_per_job = SIZE_MAX;
  /// Linux 6.18 waits for the DPU alone, so that, going by its source, a pooling task times out.
  bool notices_pooling = true;

 private:
  struct Pending {
    std::vector<std::pair<uint32_t, uint32_t>> tasks;  ///< address and words
    std::map<uint32_t, bool> is_written;               ///< by handle
  };

  int driver_ioctl(uint32_t request, uint8_t* argument) override;
  void freed(const uint8_t* argument) override;
  bool failed(uint32_t request, const uint8_t* argument) override;
  int create(uint8_t* argument);
  int submit(const uint8_t* argument);
  int queue(const uint8_t* job);
  int begin_access(const uint8_t* argument);
  int end_access(const uint8_t* argument);
  int run(const Pending& job);

  std::deque<Pending> queue_;
  std::multiset<uint32_t> held_;  ///< handles between PREP_BO and FINI_BO
  int next_core_ = 0;
};

}  // namespace npuforge::rockchip
