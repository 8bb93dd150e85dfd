// The text files of a model's folder.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace npuforge::llm {

/// Also true of a dangling link, so that reading it reports the fault.
bool file_exists(const std::string& path);

/// Maps a file, less any byte order mark. Refuses UTF-16 and a Git LFS pointer by name.
base::SharedBytes map_text_file(const std::string& path);

/// Refuses with the message of an exception of the JSON library, less its code.
[[noreturn]] void reject_json(std::string_view message);

}  // namespace npuforge::llm
