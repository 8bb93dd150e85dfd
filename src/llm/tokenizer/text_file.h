// The text files of a model's folder.
#pragma once

#include <string>

namespace npuforge::llm {

/// Also true of a dangling link, so that reading it reports the fault.
bool file_exists(const std::string& path);

}  // namespace npuforge::llm
