// The text files of a model's folder.
#pragma once

#include <string>
#include <string_view>

namespace npuforge::llm {

/// Also true of a dangling link, so that reading it reports the fault.
bool file_exists(const std::string& path);

/// Refuses with the message of an exception of the JSON library, less its code.
[[noreturn]] void reject_json(std::string_view message);

}  // namespace npuforge::llm
