#pragma once

#include <optional>

#include "runtime/program.h"
#include "targets/vivante/compile/job_list.h"
#include "targets/vivante/hw/commands.h"

namespace npuforge::vivante {

/// Writes job lists into one Program: a buffer for each descriptor and each set of coefficients,
/// command streams, relocations, and the host steps that move tensors in and out. Nothing stays on
/// the device between lists, so all of them share one arena.
class Emitter {
 public:
  void emit(const JobList& list, runtime::Program& program);

 private:
  class Stream;

  std::vector<runtime::Location> place_values(const JobList& list, runtime::Program& program);

  std::optional<runtime::BufferId> arena_;
  size_t jobs_ = 0;
  int streams_ = 0;
};

}  // namespace npuforge::vivante
