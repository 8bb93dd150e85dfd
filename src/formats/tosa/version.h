#pragma once

#include <string>

#include "formats/tosa/fields.h"
#include "formats/tosa/old_numbers.h"

namespace npuforge::tosa {

struct FileVersion {
  std::string stamp;  ///< such as "0.80.1" or "1.1.0 draft"
  Layout layout;
};

/// Refuses a version that is too old or too new.
FileVersion version_of(const Fields& graph);

[[noreturn]] void reject_interim_layout();

}  // namespace npuforge::tosa
