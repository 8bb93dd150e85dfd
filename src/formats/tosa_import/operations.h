#pragma once

#include "formats/tosa_import/call.h"
#include "formats/tosa_import/importer.h"

namespace npuforge::tosa {

/// Notes the first value that is past a level's limit.
struct LevelCheck {
  Level limits;
  std::string violation;

  void at_most(int64_t value, int64_t limit, std::string_view what);
};

/// What a call with a checked signature computes, from those of its inputs that are tensors; CLAMP
/// also needs its two limits. An Error if it breaks a rule that TOSA has and the Graph has not.
ir::Operation operation_of(const Call& call, LevelCheck& level);

}  // namespace npuforge::tosa
