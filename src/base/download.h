// Files as downloads and editors leave them. Errors name the path.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace npuforge::base {

/// Maps a file, unless it is what a failed download leaves: nothing, a Git LFS pointer, a web page
/// or a server's refusal.
SharedBytes map_download(const std::string& path);

/// `text` less any byte order mark. Refuses UTF-16.
std::string_view without_mark(std::string_view text);

/// Both of those.
SharedBytes map_text_download(const std::string& path);

/// Python writes Infinity and NaN into JSON, which lacks them. They become null.
std::string without_python_numbers(std::string_view json);

}  // namespace npuforge::base
