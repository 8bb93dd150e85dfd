// What every fuzzer shares.
#pragma once

#include <functional>
#include <string>

#include "base/bytes.h"

namespace npuforge::fuzz {

/// Each fuzzer defines this. It may throw Error, which is how bad input is meant to end. Any other
/// exception, a crash, a leak, a sanitizer's report, or too much time or memory is a finding.
void try_input(const base::SharedBytes& input);

/// False if `stage` refuses the input, so that the caller can go on to another one.
bool accepts(const std::function<void()>& stage);

/// For readers that take a path: writes the file `name` in this process's scratch folder.
std::string scratch_file(const std::string& name, base::ByteView contents);

}  // namespace npuforge::fuzz
